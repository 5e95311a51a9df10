// Package bench measures bandwidth, and shows how a collective write would be planned.
package bench

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// Flags is the flags that shape a benchmark, and the options that they set.
func Flags(s *settings.Settings) (*pflag.FlagSet, *task.Options) {
	f, o := pflag.NewFlagSet("bench", pflag.ContinueOnError), &task.Options{Size: 64 << 20, Repeat: 3}
	f.SortFlags = false
	f.StringSliceVar(&o.Kinds, "pattern", nil, "measure this `list` of patterns, from "+strings.Join(task.Kinds(), ", ")+" (default all)")
	f.Var(settings.Size(&o.Piece), "piece", "use interleaved pieces of this size (default 64, 4KiB and 1MiB)")
	f.Var(settings.Size(&o.Size), "size", "have each rank move this much, rounded down to fit the pattern")
	f.StringSliceVar(&o.Modes, "mode", []string{task.Collective}, "measure this `list` of modes, from collective, independent")
	f.Var(settings.Number(&o.Repeat, 1, 1000), "trials", "measure each case this many times")
	f.BoolVar(&o.Sync, "sync", false, "time a sync with each write")
	s.Lend(f,
		"ranks", "hint", "expect", "fstype", "driver", "stall", "timeout", "failover-wait", "transport", "wait",
		"hosts", "hostfile", "ranks-per-node", "launcher", "launcher-args", "launch-timeout", "interface", "ports",
	)
	return f, o
}

// Command is pfstest bench.
func Command() *cobra.Command {
	b := benchmark{settings: settings.New()}
	flags, options := Flags(b.settings)
	var out string
	cmd := &cobra.Command{
		Use:   "bench DIR",
		Short: "Measure the bandwidth of collective and independent I/O",
		Long: `Measure bandwidth under DIR. Each trial writes a new file, reads it back at once, and checks the
data. Opening and closing are not timed. Reads come from the client's cache unless you give
--hint direct_read=true. A run is refused if it would take over half of the free space, or of a
node's memory, where each rank holds twice its --size.

In the pattern "contiguous" each rank has one block, and in "interleaved" every Nth piece. In
"tiles" it has a near cube of a 3-D array of doubles. In "chunked" it has every Nth block of 96
columns of a 2-D dataset of doubles, which is stored in chunks of 256 by 256.

The exit code is 1 for wrong data, an I/O error or a rate below the contract's, 2 for bad input,
and 3 for a hang.`,
		Example: `  pfstest bench /lustre/t --mode collective,independent --sync --hosts 'n[01-04]'
  pfstest bench /lustre/t --piece 4KiB --sweep striping_factor=1,4,16`,
	}
	cmd.RunE = command.OnFolder(b.settings, func(ctx context.Context) (int, error) {
		if args := cmd.Flags().Args(); len(args) > 1 || b.settings.Dir == "" && out == "" { // A matrix's cell may leave the folder to its wrapper.
			return report.ExitNothingChecked, command.Takes(1, "one folder")(cmd, args)
		} else if b.asJSON && out != "" {
			return report.ExitNothingChecked, errors.New("give --json or --out, not both")
		}
		b.settings.MinNodes = 0 // Bandwidths of fewer nodes would not compare.
		b.flags, b.options, b.settings.Out = flags, options, out
		return run.Do(ctx, b.settings, run.Options{NoReports: out == "", Aside: out == ""}, func(r *run.Run) error { return b.run(ctx, r) })
	})
	f := cmd.Flags()
	f.SortFlags = false
	f.AddFlagSet(flags)
	f.StringArrayVar(&options.Sweeps, "sweep", nil, "try each value of a hint, as `key=v1,v2`, and print the fastest as a ROMIO_HINTS file; may be repeated")
	f.BoolVar(&b.asJSON, "json", false, "print JSON")
	f.StringVar(&out, "out", "", "write results.json and junit.xml to this `folder` (default none)")
	return cmd
}
