package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/accept"
	"github.com/pfstest/pfstest/internal/bench"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/demo"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/dataset"
	"github.com/pfstest/pfstest/internal/explore/mpi"
	"github.com/pfstest/pfstest/internal/explore/outage"
	"github.com/pfstest/pfstest/internal/explore/posix"
	"github.com/pfstest/pfstest/internal/health"
	"github.com/pfstest/pfstest/internal/mount"
	"github.com/pfstest/pfstest/internal/nightly"
	"github.com/pfstest/pfstest/internal/nightly/bisect"
	"github.com/pfstest/pfstest/internal/nightly/matrix"
	"github.com/pfstest/pfstest/internal/nightly/soak"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/internal/specs/explain"
	"github.com/pfstest/pfstest/internal/triage"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// commands has a line for each feature. Each command also needs a place in Jobs.
func commands() []*cobra.Command {
	return []*cobra.Command{
		accept.Command(),
		specs.RunCommand(soak.Run), specs.DurabilityCommand(), explain.ListCommand(), explain.Command(),
		explore.Command(map[string]explore.Exploration{engine.OwnName: posix.Explore, engine.MPIName: mpi.Explore, engine.HDF5Name: dataset.Explore, engine.PnetCDFName: dataset.Explore}, outage.Explore),
		health.Command(),
		watch.Command(), watch.RankCommand(), watch.NeedsCommand(),
		bench.Command(), bench.PlanCommand(),
		mount.ProbeCommand(), mount.CleanCommand(),
		triage.Command(),
		matrix.Command(), nightly.ReportCommand(), nightly.DiffCommand(), nightly.BaselineCommand(), bisect.Command(),
		demo.Command(),
		versionCommand(),
	}
}

// Root is the whole command line, with its help.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "pfstest",
		Short: "Check that a mounted filesystem is fit for parallel I/O",
		Long: `Check that a mounted filesystem is fit for parallel I/O. No command needs root.

Most of run's flags are also variables, in each command that shares them: --time-scale is
PFSTEST_TIME_SCALE, and DIR is PFSTEST_DIR. The flag wins. A time needs a unit, as in 30s or 2h.
In a size, 1m, 1MB and 1MiB all mean 2^20 bytes.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(commands()...)
	addHelp(root)
	return root
}

// Main runs the command line with the specs that the executable holds, and exits.
func Main() {
	role.Enter()
	os.Exit(Run(os.Args[1:]))
}

// Run runs a command line in a coordinator, and returns the exit code.
func Run(args []string) int {
	root := Root()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	ending, hasCode := errors.AsType[command.Ending](err)
	if err != nil && !hasCode {
		ending = command.Ending{Code: report.ExitNothingChecked, Cause: err}
	}
	if ending.Cause != nil {
		replaceEarlierReports(cmd, args, ending.Cause)
		fmt.Fprintln(redact.Stderr, "pfstest:", ending.Cause)
	}
	return ending.Code
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("pfstest %s (%s, %s/%s)\n", provenance.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
