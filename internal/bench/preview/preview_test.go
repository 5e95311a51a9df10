package preview

import (
	"io"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/bench/task"
)

func job(ranks, nodes int, hints map[string]string) Job {
	return Job{Pattern: task.Pattern{Kind: task.Interleaved, Piece: 4096}, Ranks: ranks, Nodes: nodes, Size: 64 << 20, BlockSize: 4096, Hints: hints}
}

func TestPreviews(t *testing.T) {
	gpfs, alone := job(4, 2, nil), job(2, 1, nil)
	gpfs.BlockSize, alone.Pattern = 4<<20, task.Pattern{Kind: task.Contiguous}
	for want, j := range map[string]Job{
		"2 1 5,7 128 × 1 MiB at 1 MiB, 2 MiB apart": job(4, 2, map[string]string{"striping_factor": "4", "start_iodevice": "4"}),
		"4, fewer than cb_nodes: each OST":          job(8, 8, map[string]string{"stripe_width": "4", "cb_nodes": "6"}),
		"2 1 - 8 × 16 MiB at 16 MiB, 32 MiB apart":  gpfs,
		"none: each rank writes its own pieces":     alone,
		"give striping_factor as a number":          job(2, 1, map[string]string{"striping_factor": "-1"}),
		"cannot spread 2 ranks over 3 nodes":        job(2, 3, nil),
		"too many to list":                          job(64, 1, map[string]string{"cb_buffer_size": "1"}),
	} {
		var text strings.Builder
		p, err := New(j)
		if err == nil {
			err = p.Print(&text)
		}
		if err != nil {
			text.WriteString(err.Error())
		}
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("want %q in:\n%s", want, &text)
		}
	}
}

// BenchmarkPlan65536RanksOn8192Nodes goes through every round of a 4 TiB write.
func BenchmarkPlan65536RanksOn8192Nodes(b *testing.B) {
	for name, hints := range map[string]map[string]string{"striped": {"striping_factor": "512", "romio_lustre_co_ratio": "16"}, "blocks": nil} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p, err := New(job(65536, 8192, hints))
				if err != nil || len(p.ranges) != 8192 || p.Print(io.Discard) != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
