// Package mount is the commands that look at a mount, or tidy it, and check nothing.
package mount

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// ProbeCommand is pfstest probe.
func ProbeCommand() *cobra.Command {
	s := settings.New()
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "probe DIR",
		Short: "Show what a mount is and what it can do, by trying",
		Long: `Show the type, options and layout of the mount under DIR, and which calls work there. This tries
each in a scratch folder, on this node alone, and gives no verdict.`,
		Example: `  pfstest probe /lustre/t`,
		Args:    command.Takes(1, "one folder"),
		RunE: onSite(s, func(ctx context.Context, site *run.Site) error {
			if err := site.Prepare(ctx); err != nil {
				return err
			}
			if site.View.Flush(); asJSON {
				return command.PrintJSON(site.Mount)
			}
			_, err := fmt.Fprint(redact.Stdout, site.Mount.Table())
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	s.Lend(cmd.Flags(), "fstype", "driver", "stall", "failover-wait")
	return cmd
}

// onSite does its work on this node, with no reports.
func onSite(s *settings.Settings, work func(context.Context, *run.Site) error) func(*cobra.Command, []string) error {
	return command.OnFolder(s, func(ctx context.Context) (int, error) {
		s.StayLocal()
		return run.Do(ctx, s, run.Options{NoReports: true, Aside: true}, func(r *run.Run) error {
			if err := r.StartSite(); err != nil {
				return err
			}
			r.Closing = func() { r.View.Warn(r.Site.Warning) }
			return work(ctx, r.Site)
		})
	})
}
