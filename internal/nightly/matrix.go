package nightly

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/nightly/matrix"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/page"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

const pageFile = "report.html"

// Matrix is the matrix command.
type Matrix struct {
	File           string
	Settings       *settings.Settings // for the output folder, the baseline and the dialect
	Shard          matrix.Shard
	DryRun, Resume bool
	WatchFlags     func() *pflag.FlagSet
}

// Run runs the file's cells, and returns the exit code.
func (m *Matrix) Run(ctx context.Context) (int, error) {
	execution, err := m.loadUnlessInterrupted(ctx)
	if err != nil {
		return output.ExitCode(ctx, report.ExitNothingChecked), err
	}
	if m.DryRun {
		return report.ExitOK, nil
	}
	return run.Do(ctx, m.Settings, run.Options{Resumed: execution.Earlier}, func(r *run.Run) error {
		// A cell does not know its own name, so the baseline is applied here.
		execution.Runner = childrun.ChildWithReproducers(settings.EnvironmentWithout(func(name string) bool { return name == settings.Variable("baseline") }))
		execution.Progress = r.View
		execution.Save = func(whole *report.Run) { r.Results = *whole; r.Save() }
		execution.SaveCell = func(cell matrix.Cell, result childrun.Result) error { return saveCell(r, cell, result) }
		r.Files, r.Closing = func() []output.File { return pageOf(&r.Results) }, func() { showMatrix(r) }
		results, err := execution.Run(ctx)
		if err != nil {
			return err
		}
		if r.Results = *results; results.ExitCode == report.ExitFailed && !slices.ContainsFunc(results.Specs, func(s report.Spec) bool { return s.Verdict.Checked() }) {
			r.Results.ExitCode = report.ExitNothingChecked
		}
		return nil
	})
}

func showMatrix(r *run.Run) {
	results := &r.Results
	r.View.Line("\n%s, %s: %s", words.Count(len(results.Cells), "cell"), results.Tally(), results.Outcome())
	r.View.Line("Reports are in %s; start with %s.", r.OutFolder(), pageFile)
	if !results.Complete {
		r.View.Line("The same command with --resume runs the cells that are left.")
	}
	if alone := slices.DeleteFunc(results.Split(), func(cell *report.Run) bool { return cell.Clients != 1 }); len(alone) > 0 {
		r.View.Line("One client only in %s, which proves nothing across clients.", words.Count(len(alone), "cell"))
	}
	r.View.WarnOfCells(results)
}

// loadUnlessInterrupted abandons a load that is still going a moment after a
// signal, as when it waits for a dead mount, or for the reader of a dry run.
func (m *Matrix) loadUnlessInterrupted(ctx context.Context) (*matrix.Execution, error) {
	var execution *matrix.Execution
	loaded := make(chan error, 1)
	go func() {
		var err error
		execution, err = m.load()
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return execution, err
	case <-ctx.Done():
	}
	select {
	case err := <-loaded:
		return execution, err
	case <-time.After(time.Second):
		return nil, fmt.Errorf("%w before any cell ran", context.Cause(ctx))
	}
}

// load reads every file, so that a mistake in one is found before any cell runs.
// For a dry run it then lists the cells.
func (m *Matrix) load() (*matrix.Execution, error) {
	s := m.Settings
	text, err := output.ReadFile(s.Abs(m.File), output.AnswerLimit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the matrix %q: %w", m.File, err)
	}
	file, err := matrix.Parse(m.File, text, m.WatchFlags)
	if err != nil {
		return nil, err
	}
	if !s.Given("out") {
		s.Out = cmp.Or(file.Out, s.Out)
	}
	if !s.Given("junit-dialect") && file.CDash {
		s.Dialect = settings.CDash
	}
	execution := &matrix.Execution{Cells: m.Shard.Take(file.Cells), Baselines: map[string]baseline.Baseline{}}
	if len(execution.Cells) == 0 {
		return nil, fmt.Errorf("shard %s is empty: the matrix has %s", &m.Shard, words.Count(len(file.Cells), "cell"))
	}
	for i := range execution.Cells {
		cell := &execution.Cells[i]
		cell.Baseline = s.Abs(cmp.Or(s.Baseline, cell.Baseline))
		if _, loaded := execution.Baselines[cell.Baseline]; !loaded {
			if execution.Baselines[cell.Baseline], err = output.ReadBaseline(cell.Baseline); err != nil {
				return nil, err
			}
		}
	}
	for _, warning := range append(file.Warnings, m.warnings(execution, file)...) {
		fmt.Fprintln(redact.Stderr, "warning:", warning)
	}
	if m.Resume {
		if execution.Earlier, err = output.ReadEarlierResults(s.Abs(s.Out), output.AnswerLimit); err != nil {
			return nil, fmt.Errorf("cannot resume: %w", err)
		}
	}
	if m.DryRun {
		listCells(file.Shared, execution.Cells)
	}
	return execution, nil
}

// listCells prints each cell's command. A long environment that they all share is printed once.
func listCells(shared runconfig.Config, cells []matrix.Cell) {
	const longEnvironment = 1000
	configOf := matrix.Cell.Config
	if assignments := strings.Join(shared.Assignments(), " "); len(assignments) > longEnvironment {
		fmt.Fprintf(redact.Stdout, "For every cell:\n    export %s\n", assignments)
		configOf = matrix.Cell.OwnConfig
	}
	for _, cell := range cells {
		fmt.Fprintf(redact.Stdout, "%s\n    %s\n", cell.Name, configOf(cell).Shell())
	}
	fmt.Fprintf(redact.Stdout, "%s; nothing was run\n", words.Count(len(cells), "cell"))
}

func (m *Matrix) warnings(execution *matrix.Execution, file *matrix.Matrix) (warnings []string) {
	hasNoFolder := func(c matrix.Cell) bool {
		return !c.Has(runconfig.Dir, runconfig.Wrapper, runconfig.Command)
	}
	if m.Settings.Dir == "" && slices.ContainsFunc(execution.Cells, hasNoFolder) {
		warnings = append(warnings, "cells with no dir use a temporary folder")
	}
	named := map[string]bool{}
	for _, cell := range file.Cells {
		named[runconfig.CellKey(cell.Name)] = true
	}
	for path, known := range execution.Baselines {
		for _, entry := range known {
			if entry.Cell != "" && !named[runconfig.CellKey(entry.Cell)] {
				warnings = append(warnings, fmt.Sprintf("%s: no cell is named %q; --dry-run lists the names", path, entry.Cell))
			}
		}
	}
	return slices.Compact(warnings)
}

// pageOf makes the page of a matrix. If that fails, the page holds the reason.
func pageOf(results *report.Run) []output.File {
	var html bytes.Buffer
	if err := page.WriteRun(&html, output.Redacted(results)); err != nil {
		return []output.File{{Name: pageFile, Data: []byte(err.Error())}}
	}
	return []output.File{{Name: pageFile, Data: html.Bytes()}}
}

func saveCell(r *run.Run, cell matrix.Cell, result childrun.Result) error {
	var results bytes.Buffer
	if err := result.Run.WriteJSON(&results); err != nil {
		return err
	}
	files := append([]output.File{{Name: output.ResultsFile, Data: results.Bytes()}, {Name: "log.txt", Data: result.Log}}, result.Reproducers...)
	for i := range files {
		files[i].Name = filepath.Join(cell.Folder(), files[i].Name)
	}
	return r.Keep(files...)
}
