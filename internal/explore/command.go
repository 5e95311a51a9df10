package explore

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// An Exploration is Explore for one language.
type Exploration func(ctx context.Context, s *settings.Settings, replay []string) (int, error)

// Command is pfstest explore. It takes the exploration for each value of --engine, and that for outages under any.
func Command(byEngine map[string]Exploration, acrossOutages Exploration) *cobra.Command {
	s := settings.New()
	var replay []string
	cmd := &cobra.Command{
		Use:   "explore DIR",
		Short: "Look for bugs with generated programs, and write a C file for each",
		Long: `Run generated programs in a scratch folder under DIR, and check every result against a
model. Each finding is shrunk, and each cause is reported once, with a C file and a saved
program in the folder "reproducers" under --out. With --engine mpi the programs are MPI-IO
calls. With --engine hdf5 or pnetcdf each is the life of one file, with its datasets and
attributes.

With --server-outage or --client-outage, your command is run again and again while programs
are in flight, and pfstest checks what must survive it. That disturbs everyone who uses the
filesystem, so choose a test system or a maintenance window.

The exit code is 0 if nothing was wrong, 1 for a finding, 2 if nothing was checked, and 3
for a hang.`,
		Example: `  pfstest explore /lustre/t --hosts 'n[01-04]' --for 30m
  pfstest explore /tmp --engine mpi --allow-stock
  pfstest explore /lustre/t --hosts 'n[01-04]' --for 2h --server-outage ./failover.sh
  pfstest explore /lustre/t --hosts 'n[01-04]' --replay pfstest-out/reproducers`,
		Args: cobra.MaximumNArgs(1),
		RunE: command.OnFolder(s, func(ctx context.Context) (int, error) {
			explore := byEngine[cmp.Or(s.EngineName, engine.OwnName)]
			if s.Disturbs() {
				explore = acrossOutages
			}
			if s.Dir == "" {
				return report.ExitNothingChecked, errors.New("explore takes a folder: pfstest explore DIR")
			} else if replay != nil && (s.Corpus != "" || s.Programs > 0) {
				return report.ExitNothingChecked, errors.New("--replay runs no new programs, so it goes with neither --corpus nor --programs")
			} else if s.Outages > 0 && !s.Disturbs() {
				return report.ExitNothingChecked, errors.New("--outages needs --server-outage or --client-outage")
			} else if s.MayFill && s.Disturbs() {
				return report.ExitNothingChecked, errors.New("no program fills a volume across an outage, so --may-fill goes with neither --server-outage nor --client-outage")
			} else if s.MayFill && cmp.Or(s.EngineName, engine.OwnName) != engine.OwnName {
				return report.ExitNothingChecked, errors.New("no program of --engine " + s.EngineName + " fills a volume, so it does not take --may-fill")
			} else if s.Disturbs() && s.EngineName == engine.PnetCDFName {
				return report.ExitNothingChecked, errors.New("no program of --engine pnetcdf runs across an outage")
			}
			return explore(ctx, s, replay)
		}),
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&replay, "replay", nil, "run this saved program, a `file` such as reproducers/NAME.json, or all in a folder and its variants, and no new ones; may be repeated")
	f.AddFlagSet(s.ExploreFlags())
	return cmd
}
