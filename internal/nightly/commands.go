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
		Long: `Show the verdicts and times that changed from A to B, and what changed around them.
Each is a results.json, or the folder of one. The exit code is 1 if something broke.`,
		Args: command.Takes(2, "two results"),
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
