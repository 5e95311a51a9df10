package nightly

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

var trials = flag.Int("trials", 1, "how many seeds to try soak and bisect with")

// flakyMount hangs one run of COLL-01 in four, if its files are made under the hint file_perm=0600.
func flakyMount(t *testing.T, seed uint64) (dir string, seen func() (runs, hangs int)) {
	var mu sync.Mutex
	var fs *faultfs.FS
	var runs, hangs int
	random := rand.New(rand.NewPCG(seed, 7))
	hook := func(op *faultfs.Op, next faultfs.Next) syscall.Errno {
		errno := next(op)
		if op.Call == faultfs.Create && strings.HasSuffix(op.Path, "/COLL-01/data1") && op.Attr.Mode&0o777 == 0o600 {
			mu.Lock()
			defer mu.Unlock()
			if runs++; random.IntN(4) == 0 {
				hangs++
				thisRun := path.Base(path.Dir(path.Dir(op.Path)))
				_ = fs.Set(faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Under: thisRun, File: "data1"}, Do: faultfs.Block()})
			}
		}
		return errno
	}
	mu.Lock()
	defer mu.Unlock()
	fs = faulttest.Mount(t, faultfs.Options{Hook: hook})
	return fs.Dir(), func() (int, int) {
		mu.Lock()
		defer mu.Unlock()
		return runs, hangs
	}
}

func TestSoakMeasuresAndBisectNamesAHangOfOneRunInFour(t *testing.T) {
	var held, named atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(*trials) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel() // much of a trial is waiting for the stall time
				soak, answer := soakAndBisect(t, seed)
				if soak.Low <= 0.25 && 0.25 <= soak.High {
					held.Add(1)
				}
				if culprits, _, _ := strings.Cut(answer, "\n\n"); strings.HasPrefix(culprits, "  hint.file_perm:") && !strings.Contains(culprits, "\n") {
					named.Add(1)
				}
				t.Logf("seed %d: %s\n%s", seed, soak, answer)
			})
		}
	})
	t.Logf("of %d trials, the interval held the rate in %d, and bisect named the hint in %d", *trials, held.Load(), named.Load())
	if 10*min(held.Load(), named.Load()) < 9*int64(*trials) {
		t.Fail()
	}
}

func soakAndBisect(t *testing.T, seed uint64) (soak *report.Soak, answer string) {
	const hints = "--hint=cb_nodes=1 cb_buffer_size=2m romio_cb_read=enable file_perm=0600 romio_ds_read=disable " +
		"romio_ds_write=disable ind_rd_buffer_size=1m ind_wr_buffer_size=1m"
	dir, seen := flakyMount(t, seed)
	run := []string{"run", dir, "--focus=COLL-01", "--ranks=2", "--stall=2s", "--time-scale=100"}
	good := e2e.Run(t, run...).Expect(report.ExitOK)
	bad := e2e.Run(t, append(run, hints, "--repeat=16", "--jitter=1ms")...).Expect(report.ExitHung)
	soak = bad.Spec("COLL-01", report.Hang).Soak
	if runs, hangs := seen(); soak.Rounds != runs || soak.Bad != hangs || soak.Groups[0].First.Diagnosis == nil {
		t.Errorf("%d of %d runs hung, and the soak says:\n%s", hangs, runs, bad.Output)
	}
	_, answer, _ = strings.Cut(e2e.Run(t, "bisect", good.Out, bad.Out).Output, "needs:\n")
	return soak, answer
}
