package specs

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// RunCommand is pfstest run. It hands a run that is to be repeated to soak.
func RunCommand(soak func(context.Context, *settings.Settings) (int, error)) *cobra.Command {
	s := settings.New()
	var resume bool
	cmd := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Run the specs in a scratch folder under DIR",
		Long: `Run the specs in a scratch folder under DIR, which needs 32 MiB free, and then remove that
folder. Without DIR, they run in $PFSTEST_DIR, or else in a temporary folder. Use several
nodes or --peer-dir, since a run on one client proves nothing across clients.

With --engine, the site's MPI library, HDF5 or PnetCDF does the collective I/O, and the run
ends by comparing that build with its stock release. With --repeat, --for or --until-failure,
the specs run in rounds, and each gets the verdict of its worst round.

The exit code is 0 if nothing was wrong, 1 for a failure, 2 if nothing was checked, and 3
for a hang or a timeout. After SIGINT, SIGTERM or SIGHUP, the run writes its reports and
exits with 128 plus the signal's number.`,
		Example: `  pfstest run /lustre/t --fstype lustre --hosts 'n[01-04]'
  pfstest run /tmp --engine mpi --allow-stock
  pfstest run /lustre/t --focus COLL-04 --repeat 40 --load 8 --jitter 2ms`,
		Args: cobra.MaximumNArgs(1),
		RunE: command.OnFolder(s, func(ctx context.Context) (int, error) {
			var earlier *report.Run
			var err error
			switch {
			case s.Soaking() && resume:
				err = errors.New("--resume finishes one run, and cannot go with --repeat, --for or --until-failure")
			case s.Soaking():
				return soak(ctx, s)
			case resume:
				earlier, err = readEarlier(s)
			}
			if err != nil {
				return report.ExitNothingChecked, err
			}
			return runFrom(ctx, s, settings.Invocation{Words: []string{os.Args[0], "run"}}, earlier)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(s.Flags)
	cmd.Flags().BoolVar(&resume, "resume", false, "keep the results in --out, and run only the specs that they did not reach, with the same seed and contract")
	return cmd
}

// DurabilityCommand is pfstest durability.
func DurabilityCommand() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "durability write|verify DIR",
		Short: "Check that flushed data survives an outage that you bring about",
		Long: `Check that flushed data survives one outage. The step "write" leaves flushed files in a
folder under DIR. Once it has ended with code 0, cut the power or fail a server over, and
mount again. The step "verify" then checks every byte, and removes the folder if all is well.

The exit codes are those of run.`,
		Example: `  pfstest durability write /lustre/t --hosts 'n[01-04]'
  pfstest durability verify /lustre/t --hosts 'n[01-04]'`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] != settings.DurabilityWrite && args[0] != settings.DurabilityVerify {
				return errors.New("durability takes write or verify, and then a folder")
			}
			if err := s.Complete(args[1:]); err != nil {
				return err
			}
			s.ChooseDurabilityStep(args[0])
			return command.Exit(Run(output.Interruptible(), s, settings.Invocation{Words: []string{os.Args[0], "durability", args[0]}}))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(s.Flags)
	return cmd
}
