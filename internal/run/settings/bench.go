package settings

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/bench/task"
)

// BenchFlags is the flags that shape a benchmark, and the options that they set.
func (s *Settings) BenchFlags() (*pflag.FlagSet, *task.Options) {
	f, o := pflag.NewFlagSet("bench", pflag.ContinueOnError), &task.Options{Size: 64 << 20, Repeat: 3}
	f.SortFlags = false
	f.StringSliceVar(&o.Kinds, "pattern", nil, "`list` of "+strings.Join(task.Kinds(), ", ")+" (default all)")
	f.Var(Size(&o.Piece), "piece", "size of an interleaved piece (default 64, 4KiB and 1MiB)")
	f.Var(Size(&o.Size), "size", "data for each rank")
	f.StringSliceVar(&o.Modes, "mode", []string{task.Collective}, "`list` of collective, independent")
	f.Var(Number(&o.Repeat, 1, 1000), "trials", "times to measure each case")
	f.BoolVar(&o.Sync, "sync", false, "time a sync with each write")
	for _, name := range []string{
		"ranks", "hint", "fstype", "driver", "stall", "timeout", "failover-wait", "transport", "wait",
		"hosts", "hostfile", "ranks-per-node", "launcher", "launcher-args", "launch-timeout", "interface", "ports",
	} {
		f.AddFlag(s.Flags.Lookup(name))
	}
	return f, o
}
