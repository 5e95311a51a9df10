package matrix

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// linesPerCell keeps a cell in which everything fails from filling the screen.
const linesPerCell = 5

// Execution is one run of a matrix. Cells run one at a time, so that none
// disturbs another's times.
type Execution struct {
	Cells     []Cell
	Baselines map[string]baseline.Baseline // by the path that a cell gives
	// Earlier is an interrupted execution, whose finished cells are kept. It may be nil.
	Earlier  *report.Run
	Runner   childrun.Runner
	Progress io.Writer
	// OutFolder is where the reports go now, which changes if that folder stops working.
	OutFolder func() string
	// Save gets the whole before each cell runs, so that a kill loses only that cell.
	Save func(whole *report.Run)
	// SaveCell gets each cell's own result.
	SaveCell func(cell Cell, result childrun.Result) error
}

// Run returns every cell in one result. Those that did not run say so.
func (e *Execution) Run(ctx context.Context) (*report.Run, error) {
	runs, left := make([]*report.Run, len(e.Cells)), 0
	earlier := e.earlier()
	for i, cell := range e.Cells {
		if e.Earlier != nil && ctx.Err() != nil { // To go on would save fewer cells than there are.
			return nil, context.Cause(ctx)
		}
		if runs[i] = earlier[runconfig.CellKey(cell.Name)]; runs[i] != nil && runs[i].Digest == cell.digest() {
			childrun.HidePrivate(cell.Config(), runs[i]) // They may have been public when it ran.
		} else {
			runs[i] = pending(cell)
		}
		if !runs[i].Complete {
			left++
		}
		e.assign(cell, runs[i])
	}
	started, ran := time.Now(), 0
	for i, cell := range e.Cells {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(e.Progress, "[%d/%d] %s\n", i+1, len(e.Cells), cell.Name)
		if runs[i].Complete {
			e.show(runs[i], "kept from "+runs[i].Started.Local().Format("2006-01-02 15:04"))
			continue
		}
		e.Save(merge(runs))
		result := e.Runner(ctx, cell.Config())
		result.Log = locateReproducersInLog(result.Log, e.folderOf(cell))
		keepFailures(runs[i], result.Run)
		runs[i] = result.Run
		runs[i].Complete, runs[i].Digest = runs[i].Complete && ctx.Err() == nil, cell.digest()
		e.assign(cell, runs[i])
		ran++
		e.show(runs[i], timing(runs[i], time.Since(started)/time.Duration(ran)*time.Duration(left-ran)))
		if err := e.SaveCell(cell, result); err != nil {
			return nil, err
		}
	}
	return merge(runs), nil
}

// pending is the result of a cell that has not run yet. It has no command to repeat it:
// with a large environment, thousands of those would fill the reports.
func pending(cell Cell) *report.Run {
	run := childrun.Unchecked(runconfig.Config{runconfig.Dir: cell.layers.get(runconfig.Dir)}, judge.Unfinished, "the matrix ended before this cell was done")
	run.Complete, run.Problems[0].Repeat = false, ""
	return run
}

func merge(runs []*report.Run) *report.Run {
	whole := report.Merge(runs)
	whole.Version, whole.Started = provenance.Version(), cmp.Or(whole.Started, time.Now())
	return whole
}

// earlier returns the cells to keep. It leaves out refused ones, as the cause may have been put right.
func (e *Execution) earlier() map[string]*report.Run {
	byName := map[string]*report.Run{}
	if e.Earlier != nil {
		for _, run := range e.Earlier.Split() {
			if run.Judge() == report.ExitHung || slices.ContainsFunc(run.Specs, func(s report.Spec) bool { return s.Verdict.Checked() }) {
				byName[runconfig.CellKey(run.Cell)] = run
			}
		}
	}
	return byName
}

// keepFailures stops a second attempt at a cell from hiding what the first found.
func keepFailures(first, second *report.Run) {
	for _, failed := range first.Specs {
		if failed.Verdict.ExitCode(first.Strict) == report.ExitOK {
			continue
		}
		i := slices.IndexFunc(second.Specs, func(s report.Spec) bool { return s.ID == failed.ID })
		if i < 0 {
			second.Specs = append(second.Specs, failed)
		} else if again := second.Specs[i].Verdict; again.ExitCode(first.Strict) == report.ExitOK {
			failed.Add("resumed", "this is from before the interruption; after it, the verdict was %s", again)
			second.Specs[i] = failed
		}
	}
}

func (e *Execution) folderOf(cell Cell) string { return filepath.Join(e.OutFolder(), cell.Folder()) }

// assign gives a run its cell's name, variables and folder, and applies the cell's baseline.
func (e *Execution) assign(cell Cell, run *report.Run) {
	run.Cell, run.Environment = cell.Name, runconfig.Config(run.Environment).With(nil)
	shown := cell.varied.Published()
	for key := range cell.varied {
		// Recording these lets diff, baselines and bisect see them.
		if name, ok := strings.CutPrefix(runconfig.PublicKey(key), runconfig.Env); ok && !isPrivateSecret(key) {
			run.Environment[name] = shown[runconfig.Env+name]
		}
	}
	locateReproducers(run, e.folderOf(cell))
	e.Baselines[cell.Baseline].Apply(run)
	run.ExitCode = run.Judge()
}

func timing(run *report.Run, remaining time.Duration) string {
	text := words.Seconds(time.Duration(run.Seconds * float64(time.Second)))
	if remaining >= time.Minute {
		text += fmt.Sprintf(", about %.0f min to go", remaining.Minutes())
	}
	return text
}

func (e *Execution) show(run *report.Run, note string) {
	if run.Warning != "" {
		fmt.Fprintf(e.Progress, "      warning: %s\n", run.Warning)
	}
	fmt.Fprintf(e.Progress, "      %s (%s)\n", run.Tally(), note)
	var notable []report.Spec
	var known []string
	for _, s := range slices.Concat(run.Problems, run.Specs) {
		if s.KnownFailure() {
			known = append(known, s.ID)
		} else if s.UnexpectedPass() || s.ExitCode(run.Strict) != report.ExitOK {
			notable = append(notable, s)
		}
	}
	slices.SortStableFunc(notable, func(a, b report.Spec) int { return b.ExitCode(run.Strict) - a.ExitCode(run.Strict) })
	for _, spec := range notable[:min(len(notable), linesPerCell)] {
		fmt.Fprintf(e.Progress, "      %s %s\n", spec.ID, words.Cut(spec.Headline(), 160))
		if source := cFileOf(&spec); source != nil {
			fmt.Fprintf(e.Progress, "        C file  %s\n        repeat  %s\n", source.Text, spec.Repeat)
		}
	}
	if more := len(notable) - linesPerCell; more > 0 {
		fmt.Fprintf(e.Progress, "      and %d more\n", more)
	}
	if known != nil {
		fmt.Fprintf(e.Progress, "      %d known: %s\n", len(known), words.Cut(strings.Join(known, " "), 160))
	}
}
