package nightly

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

// DiffCommand is pfstest diff.
func DiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A B",
		Short: "Show the verdicts and times that changed, and what changed around them",
		Long: `Show the verdicts and times that changed from A to B, and how the set-up differs: the kernel,
mount options, hints, settings, libraries and variables. A and B are each a results.json, or the
folder of one. A time is listed if it changed by both a factor of 2 and 0.5 s.

The exit code is 1 if something broke, and 2 if the two cannot be compared.`,
		Example: `  pfstest diff nights/monday nights/tuesday`,
		Args:    command.Takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) error {
			before, after, err := output.ReadTwo(args, output.ReadResults)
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

// BaselineCommand is pfstest baseline.
func BaselineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "baseline RESULTS",
		Short: "Print a baseline that lists what went wrong in a run or a matrix as known",
		Long: `Print a baseline that lists what went wrong in RESULTS, which is a results.json or the folder of
one. Edit its reasons, and give it as --baseline. A known failure keeps its verdict and evidence
in the reports, and does not count towards the exit code.`,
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
