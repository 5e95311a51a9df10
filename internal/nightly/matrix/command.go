package matrix

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/page"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const pageFile = "report.html"

// options are the command's argument and flags.
type options struct {
	file           string
	settings       *settings.Settings // for the output folder, the baseline and the dialect
	shard          Shard
	dryRun, resume bool
}

// Command is pfstest matrix.
func Command() *cobra.Command {
	o := options{settings: settings.New()}
	cmd := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Run every combination of the settings in a YAML file",
		Long: `Run every combination of the settings in a YAML file, one cell at a time, and write one
results.json, junit.xml and report.html. Keys at the top are fixed, and those under "matrix" vary:

  focus: COLL
  matrix:
    dir: [/lustre/scratch, /gpfs/work]
    ranks: [2, 6]
    hint: [{}, {cb_nodes: 1}]
    exclude:
      - {dir: /gpfs/work, ranks: 2}

The keys are run's flags, and a few more. "dir" is the folder under test. "env" sets variables,
whose values stay out of reports unless "public" lists them. "binary" is another build of pfstest,
and "wrapper" is a command to run it under. In place of the specs, "command" runs a program under
pfstest watch, and "bench" names patterns to measure. "exclude" drops cells. "include" adds keys
to the cells that agree with it, or adds a cell, which may have a "name".

The exit code is that of the worst cell.`,
		Example: `  pfstest matrix site.yaml --baseline known.yaml
  pfstest matrix site.yaml --shard 2/4 --out shard2`,
		Args:        command.Takes(1, "one file"),
		Annotations: map[string]string{command.OtherReport: pageFile},
		RunE: func(_ *cobra.Command, args []string) error {
			if err := o.settings.Complete(nil); err != nil {
				return err
			}
			o.file = args[0]
			return command.Exit(o.run(output.Interruptible()))
		},
	}
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "list the cells and their commands, and run nothing")
	cmd.Flags().Var(&o.shard, "shard", "run only this share of the cells: 2/4 is every fourth cell, from the second; pfstest report merges the shards")
	cmd.Flags().BoolVar(&o.resume, "resume", false, "keep the finished cells in --out whose settings are unchanged, and run the others")
	o.settings.Lend(cmd.Flags(), "out", "baseline", "junit-dialect")
	return cmd
}

// run runs the file's cells, and returns the exit code.
func (o *options) run(ctx context.Context) (int, error) {
	execution, err := o.loadUnlessInterrupted(ctx)
	if err != nil {
		return output.ExitCode(ctx, report.ExitNothingChecked), err
	}
	if o.dryRun {
		return report.ExitOK, nil
	}
	return run.Do(ctx, o.settings, run.Options{Resumed: execution.Earlier}, func(r *run.Run) error {
		// A cell does not know its own name, so the baseline is applied here.
		execution.Runner = childrun.ChildWithReproducers(settings.EnvironmentWithout(func(name string) bool { return name == settings.Variable("baseline") }))
		execution.Progress, execution.OutFolder = r.View, r.OutFolder
		execution.Save = func(whole *report.Run) { r.Results = *whole; r.Save() }
		execution.SaveCell = func(cell Cell, result childrun.Result) error { return saveCell(r, cell, result) }
		r.Files, r.Closing = func() []output.File { return pageOf(&r.Results) }, func() { showTotals(r) }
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

func showTotals(r *run.Run) {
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

// pageOf makes the page of a matrix. If that fails, the page holds the reason.
func pageOf(results *report.Run) []output.File {
	var html bytes.Buffer
	if err := page.WriteRun(&html, output.Redacted(results)); err != nil {
		return []output.File{{Name: pageFile, Data: []byte(err.Error())}}
	}
	return []output.File{{Name: pageFile, Data: html.Bytes()}}
}

func saveCell(r *run.Run, cell Cell, result childrun.Result) error {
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
