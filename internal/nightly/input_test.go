package nightly

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func TestADamagedNightCostsOnlyItself(t *testing.T) {
	good := file(t, `{"format": 1, "started": "2026-03-01T02:00:00Z", "complete": true, "specs": [{"id": "A", "verdict": "pass"}]}`)
	cut, bench := file(t, `{"format": 1, "started": "2026-03-02T02:00:00Z", "comp`), file(t, `{"format": 1, "results": []}`)
	e2e.Run(t, "report", good, cut).Expect(0, "unreadable: "+cut+": truncated", "<title>pfstest: the results cannot be read")
	e2e.Run(t, "report", good, cut, "--format=markdown").Expect(0, "# pfstest: the results cannot be read", "| 2026-03-02 02:00 UTC |")
	e2e.Run(t, "report", good, cut, "--format=junit").Expect(report.ExitNothingChecked, cut+": truncated")
	e2e.Run(t, "report", bench).Expect(report.ExitNothingChecked, bench, "pfstest bench")
	e2e.Run(t, "diff", bench, good).Expect(report.ExitNothingChecked, bench, "pfstest bench")
}

func TestNoFileOfAMatrixHoldsAPrivateValue(t *testing.T) {
	result := e2e.Run(t, "matrix", file(t, `
env: {DB_PASS: hunter2 a}
command: sh -c 'echo "got $1, $MYSQL_PWD"; test "$1" != "$DB_PASS"' sh ${{ env.DB_PASS }}
matrix: {env.MYSQL_PWD: [hunter2 b]}`)).Expect(report.ExitFailed)
	if printed := result.Report().Specs[0].Output[0].Text; printed != "got ${DB_PASS}, ${MYSQL_PWD}\n" || strings.Contains(result.Output, "hunter2") {
		t.Errorf("the command printed %q, and the matrix:\n%s", printed, result.Output)
	}
	e2e.Must(t, filepath.WalkDir(result.Out, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(path+string(text), "hunter2") {
			t.Errorf("a private value is in %s", path)
		}
		return err
	}))
}

func TestResumingOnADeadMountYieldsToASignal(t *testing.T) {
	mount := faulttest.With(t)
	e2e.Must(t, os.WriteFile(filepath.Join(mount.Dir(), "results.json"), []byte("{}"), 0o666))
	e2e.Must(t, mount.Set(faultfs.Fault{When: faultfs.On(faultfs.Open), Do: faultfs.Block()}))
	p := e2e.Command{Args: []string{"matrix", file(t, "focus: COLL-01"), "--resume", "--out", mount.Dir()}}.Start(t)
	p.Until("the read is stuck", func() bool { fired, _ := mount.Fired(); return fired > 0 })
	e2e.Must(t, p.Process.Signal(syscall.SIGTERM))
	p.Wait().Expect(143, "before any cell ran")
}

func TestSaysWhenAPatternMatchedText(t *testing.T) {
	e2e.Run(t, "run", t.TempDir(), "--ranks=2", "--focus=^COLL-0[12]$|^LOCK-01$", "--skip=LOCK").
		Expect(0, "note: --skip LOCK left out 1 spec by text, and not by id: COLL-01\n")
}
