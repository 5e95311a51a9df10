package proof

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

// In each row the thing that a spec is about never happens, so it must not pass.
func TestNoPassWithoutEvidence(t *testing.T) {
	for _, r := range []row{
		ours("hints-not-reported", "", "HINT-09:skip"),
		ours("hints-dropped", "", "HINT-01:skip HINT-02:skip HINT-03:skip HINT-04:skip"),
		named("locks-always-granted", "LOCK-05:skip"),
	} {
		t.Run(r.name, r.check)
	}
}

func TestPatternsOfSeveralRanksNeedThem(t *testing.T) {
	t.Parallel()
	e2e.Run(t, "run", t.TempDir(), "--ranks", "1", "--focus", "^(COLL-05|COLL-14|HINT-01)$").Expect(report.ExitNothingChecked)
}

func TestLargeOffsetsThatWereAllRefusedAreNoPass(t *testing.T) {
	t.Parallel()
	small := faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Under: "BIG-01", From: 1<<31 - 1}, Do: faultfs.Fail(unix.EFBIG)}
	runOn(t, faulttest.With(t, small), nil, "run", "--ranks", "2", "--focus", "^BIG-01$").Spec("BIG-01", report.Skip)
}

func TestTheUsersFileSizeLimitIsNamed(t *testing.T) {
	t.Parallel()
	const threeGiB = `ulimit -f 6291456 && exec "$0" "$@"` // in blocks of 512 bytes
	got := e2e.Command{Program: "sh", Args: []string{"-c", threeGiB, e2e.Binary(t), "run", t.TempDir(), "--ranks", "2", "--focus", "^(BIG-01|COLL-17)$"}}.Start(t).Wait()
	for _, id := range []string{"BIG-01", "COLL-17"} {
		if s := got.Spec(id, report.Skip, report.Error); !strings.Contains(s.Summary, "ulimit -f") {
			t.Errorf("%s: %s", id, s.Summary)
		}
	}
}

func TestWatchersStayUntilASlowActionEnds(t *testing.T) {
	t.Parallel()
	slow := faultfs.Fault{When: faultfs.On(faultfs.Rename), Do: faultfs.Delay(100 * time.Millisecond)}
	got := runOn(t, faulttest.With(t, slow, inSpecs(t, "rename-not-atomic")), nil, "run", "--ranks", "2", "--focus", "^(META-04|FLUSH-08)$")
	got.Spec("META-04", report.Fail)
	got.Spec("FLUSH-08", report.Deviation)
}

// A pause before the victim's first write must not let it die without having written.
func TestTheKilledWriterHasWritten(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, inSpecs(t, "eviction-zeroes-page"))
	for _, seed := range []string{"1", "2", "3", "4", "5", "6"} {
		runOn(t, fs, nil, "run", "--ranks", "2", "--focus", "^FLUSH-11$", "--jitter", "20ms", "--seed", seed).Spec("FLUSH-11", report.Fail)
	}
}

// Linux cuts a write at the file size limit, and refuses a direct one that is then unaligned.
func TestAProvokedErrorIsTheSameUnderDirectIO(t *testing.T) {
	t.Parallel()
	e2e.Run(t, "run", t.TempDir(), "--ranks", "2", "--focus", "^COLL-23$", "--hint", "direct_write=true").Spec("COLL-23", report.Pass, report.Slow)
}
