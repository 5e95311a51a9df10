package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi"
	"github.com/pfstest/pfstest/internal/explore/posix"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
)

func exploreCommand() *cobra.Command {
	s := settings.New()
	var replay []string
	cmd := &cobra.Command{
		Use:   "explore DIR",
		Short: "Look for bugs with generated programs, and write a C file for each",
		Long: `Run generated programs in a scratch folder under DIR, and check every result
against a model. Each finding is shrunk, and each cause is reported once, with a
C file and a saved program in the folder "reproducers" under --out.
With --engine mpi the programs are MPI-IO calls, by up to 20 ranks unless --ranks is given.

Exit codes: 0 nothing wrong, 1 a finding, 2 nothing checked, 3 a hang.`,
		Args:    cobra.MaximumNArgs(1),
		PreRunE: completing(s),
		RunE: func(*cobra.Command, []string) (err error) {
			switch ctx := output.Interruptible(); {
			case s.Dir == "":
				return errors.New("explore takes a folder: pfstest explore DIR")
			case s.Engine == "" || s.Engine == settings.OwnEngine:
				exitCode, err = explore.Run[program.Program](ctx, s, explore.Options{Engine: posix.Name, Replay: replay}, posix.New)
			case s.Engine == settings.MPIEngine:
				exitCode, err = mpi.Explore(ctx, s, replay)
			default:
				return errors.New("explore has no programs for --engine " + s.Engine)
			}
			return err
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&replay, "replay", nil, "run this saved program, a `file` such as reproducers/NAME.json, and no new ones; may be repeated")
	f.AddFlagSet(s.ExploreFlags())
	return cmd
}
