package bench

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/bench/preview"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// PlanCommand is pfstest plan.
func PlanCommand() *cobra.Command {
	s, job := settings.New(), preview.Job{Nodes: 1, Size: 64 << 20, BlockSize: 4096}
	var kind string
	var piece int64
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show which aggregator would write which range and OST, with no I/O",
		Long: `Show which aggregator would write which range and OST, with no I/O.
The hints striping_factor, striping_unit and start_iodevice describe a Lustre file.`,
		Example: `  pfstest plan --ranks 64 --nodes 4 --hint striping_factor=8 --hint striping_unit=1m`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := s.Complete(nil); err != nil {
				return err
			}
			warnings, err := s.ReadHintsFile()
			for _, warning := range warnings {
				fmt.Fprintln(redact.Stderr, "warning:", warning)
			}
			if err != nil {
				return err
			}
			patterns, err := task.Patterns([]string{kind}, piece)
			if err != nil {
				return err
			}
			job.Pattern, job.Ranks, job.Hints = patterns[0], s.Ranks, s.Hints
			planned, err := preview.New(job)
			if err != nil {
				return err
			}
			return planned.Print(os.Stdout)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	s.Lend(cmd.Flags(), "ranks", "hint")
	f.Var(settings.Number(&job.Nodes, 1, transport.MaxRanks), "nodes", "plan for this many nodes, which the ranks fill in order")
	f.StringVar(&kind, "pattern", task.Interleaved, "plan this pattern of bench: "+strings.Join(task.Kinds(), ", "))
	f.Var(settings.Size(&piece), "piece", "use interleaved pieces of this size (default 64)")
	f.Var(settings.Size(&job.Size), "size", "have each rank write this much")
	f.Var(settings.Size(&job.BlockSize), "block-size", "the filesystem's block size, such as GPFS's")
	return cmd
}
