// Package accept is the command that decides whether a mount meets a contract. It
// shares out a fixed time among the other features, and writes a report that stands alone.
package accept

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// Command is pfstest accept.
func Command() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "accept DIR",
		Short: "Decide whether a mount meets a contract, and write a report that can be signed",
		Long: `Decide whether the mount under DIR keeps its contract. This checks the nodes' health,
measures staleness, runs the specs, measures rates, and explores with the time that is
left. Give it several nodes or --peer-dir, since most of a contract is about what another
client sees. With --server-outage or --client-outage, the last two fifths of the time go
to outages, which disturb everyone who uses the filesystem.

The answer is accept, reject or undecided. It is undecided if nothing is known against the
mount, but specs were left out or time ran short. Beside results.json and junit.xml, --out
gets report.html, report.md, and under "vendor" a folder for each cause with all that a
ticket needs. Without --expect it also gets contract.yaml, the strongest contract that the
mount kept.

The exit code is 0 for accept, 1 for reject, 2 for undecided, and 3 for reject with a hang.`,
		Example: `  pfstest accept /lustre/t --fstype lustre --hosts 'n[01-04]'
  pfstest accept /mnt/a/t --peer-dir /mnt/b/t --expect site.yaml --for 30m`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{command.OtherReport: pageFile + " " + markdownFile},
		RunE: command.OnFolder(s, func(ctx context.Context) (int, error) {
			if s.Dir == "" {
				return report.ExitNothingChecked, errors.New("accept takes a folder: pfstest accept DIR")
			}
			if s.Outages > 0 && !s.Disturbs() {
				return report.ExitNothingChecked, errors.New("--outages needs --server-outage or --client-outage")
			}
			// Variables that are meant for run must not change what is accepted.
			s.Options, s.Baseline, s.UntilFailure, s.JudgeStaleness = engine.Options{}, "", false, true
			return accept(ctx, s)
		}),
	}
	f := cmd.Flags()
	f.SortFlags = false
	s.Lend(f,
		"expect", "for", "recover", "peer-dir", "ranks", "fstype", "driver", "max-bytes", "strict", "focus", "skip", "seed", "watch-stale", "stall", "timeout", "time-scale", "failover-wait",
		"hosts", "hostfile", "ranks-per-node", "launcher", "launcher-args", "launch-timeout", "interface", "ports", "min-nodes", "transport", "wait", "junit-dialect", "out",
	)
	s.AddOutageFlags(f)
	f.Lookup("for").Usage = "end within this time; removing the scratch folder may take 6% and 10s more (default 10m)"
	f.Lookup("watch-stale").Usage = "give up on a stale cache after this long, or after the contract's bound if that is longer (default a sixteenth of --for, from 5s to 70s)"
	return cmd
}
