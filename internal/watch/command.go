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
		Long: `Run any MPI program under the watchdog, and name the rank if it hangs. This needs no root and
no change to the program, but stacks need eu-stack or gdb. A program that may still go on is
reported, and ended only by a limit that you set. Under ctest or make, each test is its own
result: a hung one is ended, and the suite goes on. On several nodes, put "pfstest watch-rank"
between the launcher and the program.

With --trace, it also names the calls that race, and the guarantees that the program needs of
a mount. That takes a C compiler named cc.

The exit code is 0 if the command succeeded, and 1 if it failed, races or is unsafe. It is 2 if
the command could not be started or is not known to be safe, and 3 for a hang or a timeout.`,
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
	cmd.Flags().Var(settings.Size(&options.Tracing.Limit), "trace-limit", "cut the trace off when it takes this much memory, and let the program go on (default 512MiB)")
	cmd.Flags().StringVar(&options.Tracing.Against, "against", "", againstUsage)
	cmd.Flags().SetInterspersed(false)
	cmd.Flag("stall").Usage = "judge the command after this long with no progress; if given, also end one that waits for something outside"
	cmd.Flag("failover-wait").Usage = "give a filesystem call this long before calling a hang, as a server may be failing over"
	cmd.Flag("timeout").Usage = "end the command after this long, whatever it is doing"
	return cmd
}

// RankCommand is pfstest watch-rank.
func RankCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   observe.RankCommand + " PROGRAM...",
		Short: "Run one rank of a watched job, on any node",
		Long: `Start one rank of a job that pfstest watch runs, and report on it from its own node. Without
this, ranks on other nodes are not seen, and the job is never called hung. The same pfstest
must be on every node, and the launcher must pass on $OMPI_PFSTEST_WATCH, as srun and mpiexec do.`,
		Example: `  pfstest watch -- srun -N 4 -n 64 pfstest watch-rank ./app`,
		Args:    command.TakesCommand,
		RunE: func(_ *cobra.Command, args []string) error {
			return command.Exit(observe.Rank(args))
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
