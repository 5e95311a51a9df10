package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
)

func probeCommand() *cobra.Command {
	s := settings.New()
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "probe DIR",
		Short:   "Show what a mount is and what it can do, by trying",
		Args:    takes(1, "one folder"),
		PreRunE: completing(s),
		RunE: func(*cobra.Command, []string) (err error) {
			s.StayLocal()
			var mount *fsprobe.Result
			exitCode, err = run.WithSite(s, func(ctx context.Context, site *run.Site) error {
				err := site.Prepare(ctx)
				mount = site.Mount
				return err
			}, func() error {
				if asJSON {
					return printJSON(mount)
				}
				_, err := fmt.Fprint(redact.Stdout, mount.Table())
				return err
			})
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	borrowFlags(cmd, s, "fstype", "driver", "stall", "failover-wait")
	return cmd
}

func cleanCommand() *cobra.Command {
	var olderThan time.Duration
	s := settings.New()
	cmd := &cobra.Command{
		Use:     "clean DIR",
		Short:   "Remove the scratch folders that dead runs left in DIR, and only those",
		Args:    takes(1, "one folder"),
		PreRunE: completing(s),
		RunE: func(*cobra.Command, []string) (err error) {
			s.StayLocal()
			exitCode, err = run.WithSite(s, func(ctx context.Context, site *run.Site) error {
				return site.Clean(ctx, olderThan, os.Stdout)
			}, func() error { return nil })
			return err
		},
	}
	cmd.Flags().Var(settings.Duration(&olderThan, time.Hour), "older-than", "take a run on another machine for dead if its folder is unchanged for this long")
	borrowFlags(cmd, s, "fstype", "stall")
	return cmd
}
