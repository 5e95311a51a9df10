package mount

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
)

// CleanCommand is pfstest clean.
func CleanCommand() *cobra.Command {
	var olderThan time.Duration
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "clean DIR",
		Short: "Remove the scratch folders that dead runs left in DIR, and only those",
		Long: `Remove the scratch folders that stay in DIR when a run gets SIGKILL or its mount dies. A folder
is removed if it is empty, or if its run was on this machine and is gone. The folder of a run on
another machine or in another container is kept, unless you give --older-than. No other mount is
ever entered.`,
		Example: `  pfstest clean /lustre/t --older-than 48h`,
		Args:    command.Takes(1, "one folder"),
		RunE:    onSite(s, func(ctx context.Context, site *run.Site) error { return clean(ctx, site, olderThan) }),
	}
	cmd.Flags().Var(settings.Duration(&olderThan, time.Hour), "older-than", "take a run on another machine for dead if its folder is unchanged for this long")
	s.Lend(cmd.Flags(), "fstype", "stall")
	return cmd
}

// clean says what it did with each folder.
func clean(ctx context.Context, site *run.Site, olderThan time.Duration) error {
	if err := site.Locate(ctx); err != nil {
		return err
	}
	const what = "remove the scratch folders of dead runs"
	results, err := run.Task(ctx, site, what, scratch.Sweep, scratch.SweepOrder{Dir: site.Folder(), OlderThan: olderThan}, site.OneRank())
	if err != nil {
		return err
	}
	swept, failed := results[0], 0
	if err := swept.Problem.Err(); err != nil {
		return err
	}
	for _, folder := range swept.Folders {
		did := "kept"
		switch {
		case folder.Failed:
			did, failed = "could not remove", failed+1
		case folder.Removed:
			did = "removed"
		}
		fmt.Printf("%s %s: %s\n", did, folder.Path, folder.Reason)
	}
	if len(swept.Folders) == 0 {
		fmt.Printf("no scratch folders of yours in %s\n", site.Folder())
	}
	if failed > 0 {
		return run.NewTaskError(what, judge.Unfinished, words.Count(failed, "folder")+" could not be removed")
	}
	return nil
}
