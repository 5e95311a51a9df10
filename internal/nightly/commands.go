package nightly

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/pfstest/pfstest/internal/nightly/bisect"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/report"
)

// MatrixCommand is pfstest matrix.
func MatrixCommand() *cobra.Command {
	m := Matrix{Settings: settings.New(), WatchFlags: func() *pflag.FlagSet { return watch.Command().Flags() }}
	cmd := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Run every combination of the settings in a YAML file",
		Long: `Run every combination of the settings in a YAML file, and write one results.json,
junit.xml and report.html. Keys are run's flags, and dir, env, binary, wrapper and command:

  focus: COLL
  matrix:
    dir: [/lustre/scratch, /gpfs/work]
    ranks: [2, 6]
    hint: [{}, {cb_nodes: 1}]
    exclude:
      - {dir: /gpfs/work, ranks: 2}

The exit code is that of the worst cell.`,
		Args:        command.Takes(1, "one file"),
		Annotations: map[string]string{command.OtherReport: pageFile},
		RunE: func(_ *cobra.Command, args []string) error {
			if err := m.Settings.Complete(nil); err != nil {
				return err
			}
			m.File = args[0]
			return command.Exit(m.Run(output.Interruptible()))
		},
	}
	cmd.Flags().BoolVar(&m.DryRun, "dry-run", false, "list the cells and their commands, and run nothing")
	cmd.Flags().Var(&m.Shard, "shard", "run only this share of the cells, such as 2/4")
	cmd.Flags().BoolVar(&m.Resume, "resume", false, "keep the cells that the output folder holds finished")
	m.Settings.Lend(cmd.Flags(), "out", "baseline", "junit-dialect")
	return cmd
}

// ReportCommand is pfstest report.
func ReportCommand() *cobra.Command {
	format := HTML
	var out string
	cmd := &cobra.Command{
		Use:   "report [RESULTS...]",
		Short: "Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights",
		Long: `Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights.
Each of RESULTS is a results.json, the folder of one, or a folder of such folders; the
default is pfstest-out. Shards of one night are merged. The page shows every night,
Markdown the last and what changed in it, and the other formats the last.`,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" && format == HTML && term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("the page is HTML: add --out report.html, or --format markdown to read it here")
			}
			if len(args) == 0 {
				args = []string{settings.New().Out}
			}
			return Report(args, format, out)
		},
	}
	cmd.Flags().Var(settings.Choice(&format, Formats...), "format", "what to write")
	cmd.Flags().StringVar(&out, "out", "", "`file` to write (default standard output)")
	return cmd
}

// DiffCommand is pfstest diff.
func DiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show the verdicts and times that changed, and what changed around them",
		Long: `Show the verdicts and times that changed from A to B, and what changed around them.
Each is a results.json, or the folder of one. The exit code is 1 if something broke.`,
		Args: command.Takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) error {
			before, after, err := readTwo(args, output.ReadResults)
			if err != nil {
				return err
			}
			changes := diff.Compare(before, after)
			if changes.Compared == 0 {
				return diff.ErrNoPairs
			}
			if err := changes.Write(os.Stdout); err != nil || !changes.Broke() {
				return err
			}
			return command.Exit(report.ExitFailed, nil)
		},
	}
}

func readTwo(paths []string, read func(string) (*report.Run, error)) (first, second *report.Run, err error) {
	if first, err = read(paths[0]); err == nil {
		second, err = read(paths[1])
	}
	return first, second, err
}

// BaselineCommand is pfstest baseline.
func BaselineCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "baseline RESULTS",
		Short:   "Print a baseline that lists what went wrong in a run or a matrix as known",
		Example: "  pfstest baseline pfstest-out > known.yaml\n  pfstest run /lustre/scratch --baseline known.yaml",
		Args:    command.Takes(1, "one results.json, or the folder of one"),
		RunE: func(_ *cobra.Command, args []string) error {
			results, err := output.ReadResults(args[0])
			if err != nil {
				return err
			}
			return baseline.From(results).Write(os.Stdout)
		},
	}
}

// BisectCommand is pfstest bisect.
func BisectCommand() *cobra.Command {
	b := bisect.Bisection{Rate: 0.25, Confidence: 0.99}
	cmd := &cobra.Command{
		Use:   "bisect GOOD BAD",
		Short: "Find the fewest hints, settings and variables that turn a good run bad",
		Long: `Find the fewest hints, settings and variables that turn a good run bad, by running
mixtures of the two. GOOD and BAD are each a results.json, or the folder of one. They
name the programs and variables to run with, so use only results that you trust.

Exit codes: 0 a cause was found, 1 none was, 2 nothing could be tried.`,
		Args: command.Takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) error {
			var err error
			if b.Good, b.Bad, err = readTwo(args, output.ReadUnredacted); err != nil {
				return err
			}
			return command.Exit(Bisect(output.Interruptible(), b))
		},
	}
	cmd.Flags().StringVar(&b.Spec, "spec", "", "`id` of the spec to follow (default the first that broke)")
	cmd.Flags().Var(settings.Number(&b.Rate, 0.001, 0.99), "rate", "the least share of runs in which the fault shows")
	cmd.Flags().Var(settings.Number(&b.Confidence, 0.5, 0.99999), "confidence", "how sure to be that nothing in the answer is needless")
	return cmd
}
