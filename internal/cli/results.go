package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pfstest/pfstest/internal/nightly"
	"github.com/pfstest/pfstest/internal/nightly/bisect"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

func reportCommand() *cobra.Command {
	format := nightly.HTML
	var out string
	cmd := &cobra.Command{
		Use:   "report [RESULTS...]",
		Short: "Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights",
		Long: `Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights.
Each of RESULTS is a results.json, the folder of one, or a folder of such folders; the
default is pfstest-out. Shards of one night are merged. The page shows every night,
Markdown the last and what changed in it, and the other formats the last.`,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" && format == nightly.HTML && term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("the page is HTML: add --out report.html, or --format markdown to read it here")
			}
			if len(args) == 0 {
				args = []string{settings.New().Out}
			}
			return nightly.Report(args, format, out)
		},
	}
	cmd.Flags().Var(settings.Choice(&format, nightly.Formats...), "format", "what to write")
	cmd.Flags().StringVar(&out, "out", "", "`file` to write (default standard output)")
	return cmd
}

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show the verdicts and times that changed, and what changed around them",
		Long: `Show the verdicts and times that changed from A to B, and what changed around them.
Each is a results.json, or the folder of one. The exit code is 1 if something broke.`,
		Args: takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) error {
			before, after, err := readTwo(args, output.ReadResults)
			if err != nil {
				return err
			}
			changes := diff.Compare(before, after)
			if changes.Compared == 0 {
				return diff.ErrNoPairs
			}
			if changes.Broke() {
				exitCode = report.ExitFailed
			}
			return changes.Write(os.Stdout)
		},
	}
}

func readTwo(paths []string, read func(string) (*report.Run, error)) (first, second *report.Run, err error) {
	if first, err = read(paths[0]); err == nil {
		second, err = read(paths[1])
	}
	return first, second, err
}

func baselineCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "baseline RESULTS",
		Short:   "Print a baseline that lists what went wrong in a run or a matrix as known",
		Example: "  pfstest baseline pfstest-out > known.yaml\n  pfstest run /lustre/scratch --baseline known.yaml",
		Args:    takes(1, "one results.json, or the folder of one"),
		RunE: func(_ *cobra.Command, args []string) error {
			results, err := output.ReadResults(args[0])
			if err != nil {
				return err
			}
			return baseline.From(results).Write(os.Stdout)
		},
	}
}

func bisectCommand() *cobra.Command {
	b := bisect.Bisection{Rate: 0.25, Confidence: 0.99}
	cmd := &cobra.Command{
		Use:   "bisect GOOD BAD",
		Short: "Find the fewest hints, settings and variables that turn a good run bad",
		Long: `Find the fewest hints, settings and variables that turn a good run bad, by running
mixtures of the two. GOOD and BAD are each a results.json, or the folder of one. They
name the programs and variables to run with, so use only results that you trust.

Exit codes: 0 a cause was found, 1 none was, 2 nothing could be tried.`,
		Args: takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if b.Good, b.Bad, err = readTwo(args, output.ReadUnredacted); err == nil {
				exitCode, err = nightly.Bisect(output.Interruptible(), b)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&b.Spec, "spec", "", "`id` of the spec to follow (default the first that broke)")
	cmd.Flags().Var(settings.Number(&b.Rate, 0.001, 0.99), "rate", "the least share of runs in which the fault shows")
	cmd.Flags().Var(settings.Number(&b.Confidence, 0.5, 0.99999), "confidence", "how sure to be that nothing in the answer is needless")
	return cmd
}
