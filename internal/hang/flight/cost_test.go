package flight_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/hang/flight"
)

// BenchmarkRecorderCost alternates a collective write with the recorder on and
// off, and reports the median of the ratios. The two ranks are goroutines that
// contend for one slot, which processes never do.
func BenchmarkRecorderCost(b *testing.B) {
	const piece, each = 4 << 10, 16 << 20
	path, slot, data := filepath.Join(b.TempDir(), "data"), new(flight.Slot), make([]byte, each)
	write := func(into *flight.Slot) (took time.Duration) {
		flight.Attach(into)
		defer flight.Attach(nil)
		err := comm.RunInProcess(2, func(c *comm.Comm) error {
			f, err := collective.Open(c, path, os.O_RDWR|os.O_CREATE, collective.Hints{"romio_cb_write": "enable"})
			if err != nil {
				return err
			}
			start := time.Now()
			if _, err = f.WriteAll(collective.Strided(int64(c.Rank())*piece, piece, 2*piece, each/piece), data); err != nil {
				return err
			}
			if c.Rank() == 0 {
				took = time.Since(start)
			}
			return f.Close()
		})
		if err != nil {
			b.Fatal(err)
		}
		return took
	}
	var ratios []float64
	for b.Loop() {
		on, off := write(slot), write(nil)
		off, on = off+write(nil), on+write(slot)
		ratios = append(ratios, float64(on)/float64(off))
	}
	if slot.Progress() == 0 {
		b.Fatal("nothing was recorded")
	}
	slices.Sort(ratios)
	b.ReportMetric(100*(ratios[len(ratios)/2]-1), "%cost")
	b.ReportMetric(0, "ns/op")
}
