package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// loadUnlessInterrupted abandons a load that is still going a moment after a
// signal, as when it waits for a dead mount, or for the reader of a dry run.
func (o *options) loadUnlessInterrupted(ctx context.Context) (*Execution, error) {
	var execution *Execution
	loaded, abandoned := make(chan error, 1), make(chan struct{})
	go func() {
		var err error
		execution, err = o.load()
		loaded <- err
	}()
	context.AfterFunc(ctx, func() {
		time.Sleep(time.Second)
		close(abandoned)
	})
	select {
	case err := <-loaded:
		return execution, err
	case <-abandoned:
		return nil, fmt.Errorf("%w before any cell ran", context.Cause(ctx))
	}
}

// load reads every file, so that a mistake in one is found before any cell runs.
// For a dry run it then lists the cells.
func (o *options) load() (*Execution, error) {
	s := o.settings
	text, err := output.ReadFile(s.Abs(o.file), output.AnswerLimit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the matrix %q: %w", o.file, err)
	}
	file, err := Parse(o.file, text)
	if err != nil {
		return nil, err
	}
	if !s.Given("out") {
		s.Out = cmp.Or(file.Out, s.Out)
	}
	if !s.Given("junit-dialect") && file.CDash {
		s.Dialect = settings.CDash
	}
	execution := &Execution{Cells: o.shard.Take(file.Cells), Baselines: map[string]baseline.Baseline{}}
	if len(execution.Cells) == 0 {
		return nil, fmt.Errorf("shard %s is empty: the matrix has %s", &o.shard, words.Count(len(file.Cells), "cell"))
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
	for _, warning := range append(file.Warnings, o.warnings(execution, file)...) {
		fmt.Fprintln(redact.Stderr, "warning:", warning)
	}
	if o.resume {
		if execution.Earlier, err = output.ReadEarlierResults(s.Abs(s.Out)); err != nil {
			return nil, fmt.Errorf("cannot resume: %w", err)
		}
	}
	if o.dryRun {
		listCells(file.Shared, execution.Cells)
	}
	return execution, nil
}

// listCells prints each cell's command. A long environment that they all share is printed once.
func listCells(shared runconfig.Config, cells []Cell) {
	const longEnvironment = 1000
	configOf := Cell.Config
	if assignments := strings.Join(shared.Assignments(), " "); len(assignments) > longEnvironment {
		fmt.Fprintf(redact.Stdout, "For every cell:\n    export %s\n", assignments)
		configOf = Cell.OwnConfig
	}
	for _, cell := range cells {
		fmt.Fprintf(redact.Stdout, "%s\n    %s\n", cell.Name, configOf(cell).Shell())
	}
	fmt.Fprintf(redact.Stdout, "%s; nothing was run\n", words.Count(len(cells), "cell"))
}

func (o *options) warnings(execution *Execution, file *Matrix) (warnings []string) {
	hasNoFolder := func(c Cell) bool {
		return !c.Has(runconfig.Dir, runconfig.Wrapper, runconfig.Command)
	}
	if o.settings.Dir == "" && slices.ContainsFunc(execution.Cells, hasNoFolder) {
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
