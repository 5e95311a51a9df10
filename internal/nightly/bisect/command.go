package bisect

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// Command is pfstest bisect.
func Command() *cobra.Command {
	b := Bisection{Rate: 0.25, Confidence: 0.99, Progress: redact.Stdout}
	cmd := &cobra.Command{
		Use:   "bisect GOOD BAD",
		Short: "Find the fewest hints, settings and variables that turn a good run bad",
		Long: `Find the fewest hints, settings and variables that turn a good run bad, by running mixtures of
the two with BAD's seed. GOOD and BAD are each a results.json, or the folder of one. They name the
programs and variables to run with, so use only results that you trust.

The exit code is 0 if a cause was found, 1 if none was, and 2 if nothing could be tried.`,
		Example: `  pfstest bisect nights/monday nights/tuesday --spec COLL-04`,
		Args:    command.Takes(2, "two results"),
		RunE: func(_ *cobra.Command, args []string) error {
			var err error
			if b.Good, b.Bad, err = output.ReadTwo(args, output.ReadUnredacted); err != nil {
				return err
			}
			// The two results say what these variables are, and our own must not get in the way.
			b.Runner = childrun.Child(settings.EnvironmentWithout(func(name string) bool { return settings.StandsForFlag(name) || provenance.Allowed(name) }))
			return command.Exit(b.runAndPrint(output.Interruptible()))
		},
	}
	cmd.Flags().StringVar(&b.Spec, "spec", "", "follow the spec with this `id` (default the first that broke)")
	cmd.Flags().Var(settings.Number(&b.Rate, 0.001, 0.99), "rate", "assume that the fault shows in at least this share of runs, or in the share that a soak in BAD measured if that is lower")
	cmd.Flags().Var(settings.Number(&b.Confidence, 0.5, 0.99999), "confidence", "be this sure that nothing in the answer is needless")
	return cmd
}

// runAndPrint returns the exit code.
func (b *Bisection) runAndPrint(ctx context.Context) (int, error) {
	answer, err := b.Run(ctx)
	if answer == nil {
		return output.ExitCode(ctx, report.ExitNothingChecked), err
	}
	if err != nil {
		fmt.Fprintln(b.Progress, "\nStopped early. So far:")
	}
	answer.Write(b.Progress)
	if err != nil || len(answer.Keys) == 0 {
		return output.ExitCode(ctx, report.ExitFailed), err
	}
	return report.ExitOK, nil
}
