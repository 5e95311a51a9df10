package collective_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
)

func TestSmallPiecesBecomeFewLargeAlignedWrites(t *testing.T) {
	const buffer = 64 << 10
	var lock sync.Mutex
	var writes []collective.Piece
	mount := faulttest.Mount(t, faultfs.Options{Hook: func(op *faultfs.Op, next faultfs.Next) syscall.Errno {
		if op.Call == faultfs.Write {
			lock.Lock()
			writes = append(writes, collective.Piece{Offset: op.Offset, Length: int64(len(op.Data))})
			lock.Unlock()
		}
		return next(op)
	}})
	hints := collective.Hints{"cb_buffer_size": fmt.Sprint(buffer), "cb_nodes": "2"}
	err := onFile(oneNode(6), filepath.Join(mount.Dir(), "data"), create, hints, func(c *comm.Comm, f *collective.File) error {
		_, err := f.WriteAll(collective.Strided(int64(64*c.Rank()), 64, 6*64, buffer/64), make([]byte, buffer))
		return err
	})
	lock.Lock()
	defer lock.Unlock()
	if err != nil || len(writes) != 6 || slices.ContainsFunc(writes, func(p collective.Piece) bool { return p.Offset%buffer != 0 || p.Length != buffer }) {
		t.Fatalf("error %v, writes %v", err, writes)
	}
}

// cost writes and reads interleaved pieces. Its memory is all that was allocated
// during the calls, freed or not.
func cost(job transport.Config, dir string, hints collective.Hints, size, piece int64) (took time.Duration, allocated uint64, err error) {
	path := filepath.Join(dir, "data")
	err = onFile(job, path, create, hints, func(c *comm.Comm, f *collective.File) error {
		view, data := collective.Strided(int64(c.Rank())*piece, piece, int64(c.Size())*piece, size/piece), slices.Repeat([]byte{1}, int(size))
		var before, after runtime.MemStats
		ready := c.Barrier()
		runtime.ReadMemStats(&before)
		started, start := c.Barrier(), time.Now()
		_, written := f.WriteAll(view, data)
		_, read := f.ReadAll(view, data)
		if c.Rank() == 0 {
			took = time.Since(start)
			runtime.ReadMemStats(&after)
			allocated = after.TotalAlloc - before.TotalAlloc
		}
		return errors.Join(ready, started, written, read)
	})
	return took, allocated, errors.Join(err, os.Remove(path))
}

func TestRoundsAllocateNothing(t *testing.T) {
	const rounds = 2000
	hints := collective.Hints{"cb_buffer_size": "4k", "cb_nodes": "2"}
	_, few, err := cost(oneNode(2), t.TempDir(), hints, 100*4096, 64)
	_, many, errMany := cost(oneNode(2), t.TempDir(), hints, rounds*4096, 64)
	if err != nil || errMany != nil || many > few+8*rounds {
		t.Fatalf("100 rounds allocated %d bytes, and %d rounds %d; errors %v, %v", few, rounds, many, err, errMany)
	}
}

// BenchmarkTenTimes reports time and extra memory as multiples of those for
// 16 MiB a rank in pieces of 640 bytes.
func BenchmarkTenTimes(b *testing.B) {
	const size, piece, buffers = 16 << 20, 640, 2 * 2 * 512 << 10
	hints := collective.Hints{"cb_buffer_size": "512k", "cb_nodes": "2"}
	for name, larger := range map[string][2]int64{"data": {10 * size, piece}, "pieces": {size, piece / 10}} {
		b.Run(name, func(b *testing.B) {
			var times, memory []float64
			for b.Loop() {
				took, allocated, err := cost(oneNode(2), b.TempDir(), hints, size, piece)
				tookMore, allocatedMore, errMore := cost(oneNode(2), b.TempDir(), hints, larger[0], larger[1])
				if err := errors.Join(err, errMore); err != nil {
					b.Fatal(err)
				}
				times = append(times, float64(tookMore)/float64(took))
				memory = append(memory, float64(buffers+allocatedMore)/float64(buffers+allocated))
			}
			b.ReportMetric(task.Median(times), "x-time")
			b.ReportMetric(task.Median(memory), "x-memory")
		})
	}
}
