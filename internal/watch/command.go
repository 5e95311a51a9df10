package watch

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/watch/observe"
)

// Command is pfstest watch.
func Command() *cobra.Command {
	s := NewSettings()
	var options Options
	cmd := &cobra.Command{
		Use:   "watch [flags] -- COMMAND...",
		Short: "Run any MPI program or test suite under the watchdog, and name the rank if it hangs",
		Long: `Run any MPI program under the watchdog, and name the rank if it hangs.
A program that may still go on is reported, and ended only by a limit that you set.
Under ctest or make, each test is its own result: a hung one is ended, and the suite goes on.
With --trace, also name the calls that race, and the guarantees that the program needs of a mount.

Exit codes: 0 it succeeded, 1 it failed, races or is unsafe, 2 it could not be started
or is not known to be safe, 3 a hang or timeout.`,
		Example: `  pfstest watch -- mpiexec -n 6 ./app
  pfstest watch --trace . -- mpiexec -n 6 ./app
  pfstest watch --timeout 4h -- ctest -j4
  pfstest watch -- srun -N 4 -n 64 pfstest watch-rank ./app`,
		Args: command.TakesCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(s.Complete(nil), options.Tracing.check(cmd.Flags().Changed)); err != nil {
				return err
			}
			return command.Exit(Run(output.Interruptible(), s, options, args))
		},
	}
	s.Lend(cmd.Flags(), Flags...)
	cmd.Flags().Var(settings.Duration(&options.TestTimeout, time.Second/2), "test-timeout", "in a test suite, end a test or an MPI job after this long, and go on")
	cmd.Flags().BoolVar(&options.KillBackground, "kill-background", false, "kill the processes that a finished command leaves running")
	cmd.Flags().StringVar(&options.Tracing.Folder, "trace", "", "record the calls on files under this `folder`, and say what the program relies on")
	cmd.Flags().StringVar(&options.Tracing.PeerFolder, "peer-dir", "", "the traced `folder` through a second mount, if the command uses that too")
	cmd.Flags().Var(settings.Size(&options.Tracing.Limit), "trace-limit", "cut the trace off when it takes this much memory (default 512MiB)")
	cmd.Flags().StringVar(&options.Tracing.Against, "against", "", againstUsage)
	cmd.Flags().SetInterspersed(false)
	cmd.Flag("stall").Usage = "judge the command after this long with no progress; if given, also end one that waits for something outside"
	cmd.Flag("failover-wait").Usage = "give a filesystem call this long before calling a hang"
	cmd.Flag("timeout").Usage = "end the command after this long, whatever it is doing"
	return cmd
}

// RankCommand is pfstest watch-rank.
func RankCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   observe.RankCommand + " PROGRAM...",
		Short: "Run one rank of a watched job, on any node",
		Args:  command.TakesCommand,
		RunE: func(_ *cobra.Command, args []string) error {
			return command.Exit(observe.Rank(args))
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
