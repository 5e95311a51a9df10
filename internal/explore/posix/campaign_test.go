package posix_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/testing/bed"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func TestACorpusKeepsFindingsAndSaysWhichAreGone(t *testing.T) {
	t.Parallel()
	const name = "EXPLORE-wrong-data"
	fs, corpus := mountWith(t, faulttest.Named(t, "corrupt-writes")), filepath.Join(t.TempDir(), "new")
	night := func() e2e.Result { return exploreOn(t, fs, "--corpus", corpus, "--programs", "3", "--seed", "1") }
	night().Expect(report.ExitFailed, "shrinking a finding").Spec(name, report.Fail)
	second := night().Expect(report.ExitFailed, "it still shows", "3 programs from earlier runs")
	if second.Spec(name, report.Fail); strings.Contains(second.Output, "shrinking a finding") {
		t.Errorf("a known finding was shrunk again:\n%s", second.Output)
	}
	exploreOn(t, fs, "--replay", corpus).Expect(report.ExitFailed).Spec(name, report.Fail)
	e2e.Must(t, fs.Set())
	if whole := night().Expect(report.ExitOK).Spec("EXPLORE", report.Pass); !strings.Contains(e2e.Fact(whole, "gone"), name) {
		t.Errorf("it does not say that the finding is gone: %v", whole.Facts)
	}
	e2e.Must(t, os.WriteFile(filepath.Join(corpus, "coverage.json.gz"), []byte("x"), 0o600))
	night().Expect(report.ExitNothingChecked, "is damaged")
	exploreOn(t, fs, "--replay", t.TempDir()).Expect(report.ExitNothingChecked, "holds no saved program")
}

// This runs the command for a pull request in the example workflow, on a quick mount and on a slow one.
func TestASeedFixesTheProgramsWhateverTheLoad(t *testing.T) {
	t.Parallel()
	workflow, err := os.ReadFile(filepath.Join(e2e.Root(t), "ci/examples/filesystem.yml"))
	e2e.Must(t, err)
	command := regexp.MustCompile(`pfstest explore .*--programs.*`).Find(workflow)
	var covered []string
	for _, delay := range []time.Duration{0, 5 * time.Millisecond} {
		fs, home := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Open), Do: faultfs.Delay(delay)}), t.TempDir()
		e2e.Must(t, os.CopyFS(filepath.Join(home, "ci"), os.DirFS(filepath.Join(e2e.Root(t), "ci/examples"))))
		env := []string{"PFSTEST_DIR=" + fs.Clients[0], "PFSTEST_PEER_DIR=" + fs.Clients[1], "PFSTEST_RANKS=4", "PROGRAMS=100", "PATH=" + filepath.Dir(e2e.Binary(t)) + ":" + os.Getenv("PATH")}
		result := e2e.Command{Program: "/bin/sh", Args: []string{"-c", string(command)}, Dir: home, Env: env}.Start(t).Wait().Expect(report.ExitOK, "100 generated programs")
		covered = append(covered, strings.Join(regexp.MustCompile(`(?m)^  (checked|covered|reached) .*`).FindAllString(result.Output, -1), "\n"))
	}
	if covered[0] == "" || covered[0] != covered[1] {
		t.Errorf("the runs differ:\n%s\n\n%s", covered[0], covered[1])
	}
}

const filling = opening + `, {"rank": 0, "call": "fill", "fd": 1, "length": 1048576, "count": 24, "stride": 1048576}, {"rank": 0, "call": "rename", "name": "a", "to": "b"}`

func TestOnlyAVolumeThatMayBeFilledIs(t *testing.T) {
	t.Parallel()
	fs := mountWith(t, faulttest.Named(t, "rename-after-full-disconnects"))
	exploreOn(t, fs, "--replay", saved(t, filling)).Expect(report.ExitNothingChecked, "needs --may-fill")
	exploreOn(t, fs, "--replay", saved(t, filling), "--may-fill", "--max-bytes", "8m").Expect(report.ExitNothingChecked, "--max-bytes")
	found := exploreOn(t, fs, "--replay", saved(t, filling), "--may-fill").Expect(report.ExitFailed, "ENOTCONN", "--may-fill --replay").Spec("SITE-1", report.Fail)
	expectExit(t, 1, compile(t, e2e.Fact(found, "C file")), fs.Clients...)
	e2e.Run(t, "explore", t.TempDir(), "--replay", saved(t, filling), "--may-fill", "--for", "2s").Expect(report.ExitNothingChecked, "not checked") // It is never refused there.

	small := bed.NewSized(t, bed.Tmpfs, 16<<20)
	e2e.Run(t, "explore", small.Dir, "--may-fill", "--programs", "90", "--ranks", "2", "--seed", "1").Expect(report.ExitOK, "the volume or the quota, in")
}

func TestAReplayCountsOnlyTheRunsThatWereJudged(t *testing.T) {
	t.Parallel()
	fullOnce := faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Under: programFolders, Nth: 1}
	fs := faulttest.With(t, faultfs.Fault{When: fullOnce, Do: faultfs.Fail(syscall.ENOSPC)})
	program := saved(t, opening+`, {"rank": 0, "call": "fill", "fd": 1, "length": 4096, "count": 2, "stride": 4096}`)
	exploreOn(t, fs, "--replay", program, "--may-fill").Expect(report.ExitNothingChecked, "not checked", "only 1 of")
}

func TestAFindingBeforeAHangIsKept(t *testing.T) {
	t.Parallel()
	hang, corrupt := faultfs.Fault{When: faultfs.On(faultfs.Setxattr), Do: faultfs.Block()}, faulttest.Named(t, "corrupt-reads")
	hang.When.Under, corrupt.When.Under = programFolders, programFolders
	fs := faulttest.With(t, hang, corrupt)
	exploreOn(t, fs, "--for", "4s", "--stall", "1s", "--seed", "1").Expect(report.ExitHung, "EXPLORE-wrong-data", "no return")
}

func TestACrowdKeepsWithinTheLimitOnOpenFiles(t *testing.T) {
	t.Parallel()
	crowd := saved(t, opening+`, {"rank": 63, "call": "open", "fd": 2, "name": "a"}`)
	explore := e2e.Command{Program: "/bin/sh", Args: []string{"-c", `ulimit -n 256 && exec "$@"`, "sh", e2e.Binary(t), "explore", t.TempDir(), "--replay", crowd}, Dir: t.TempDir()}
	explore.Start(t).Wait().Expect(report.ExitNothingChecked, "the last rank is 23")
}

func TestProgramsWithChildrenAndThreadsAreReproduced(t *testing.T) {
	t.Parallel()
	lock := func(who, call, lock string) string {
		return `, {` + who + `, "call": "` + call + `", "lock": "` + lock + `"}`
	}
	peer := opening + `, {"rank": 1, "call": "open", "fd": 2, "name": "a"}`
	for fault, steps := range map[string]string{
		"interrupted-waiter-gets-lock": peer + `, {"rank": 0, "call": "fork", "value": 1}` + lock(`"rank": 1, "fd": 2`, "setlk", "F_WRLCK") +
			lock(`"rank": 0, "child": 1, "fd": 1, "value": 50`, "setlkw-until-signal", "F_WRLCK") + lock(`"rank": 1, "fd": 2`, "setlk", "F_UNLCK") +
			`, {"rank": 1, "call": "pause", "value": 20}` + lock(`"rank": 1, "fd": 2`, "setlk", "F_WRLCK"),
		"corrupt-writes": opening + `, {"rank": 0, "call": "fork", "value": 1},
			{"rank": 0, "race": 1, "thread": 1, "call": "pwrite", "fd": 1, "length": 10}, {"rank": 0, "race": 1, "child": 1, "call": "fsync", "fd": 1},
			{"rank": 0, "race": 1, "call": "kill", "value": 1}, {"rank": 0, "call": "pread", "fd": 1, "length": 10}`,
	} {
		fs := mountWith(t, faulttest.Named(t, fault))
		checkFinding(t, fs, exploreOn(t, fs, "--replay", saved(t, steps)).Expect(report.ExitFailed).Spec("SITE-1", report.Fail))
	}
}
