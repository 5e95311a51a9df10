package outage_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// outageOf is the command that brings one about on the fault filesystem.
func outageOf(t *testing.T, side string) string {
	return fmt.Sprintf(`%s -n user.%s-outage "$PFSTEST_OUTAGE_DIR" >/dev/null 2>&1`, testenv.NeedProgram(t, "getfattr", "attr"), side)
}

func across(t *testing.T, fs *faultfs.FS, args ...string) e2e.Result {
	t.Helper()
	return e2e.Command{Args: append([]string{
		"explore", fs.Clients[0], "--peer-dir", fs.Clients[1], "--ranks", "2", "--stall", "10s",
		"--server-outage", outageOf(t, "server"), "--client-outage", outageOf(t, "client"),
	}, args...)}.Start(t).WaitLong()
}

// runC compiles a finding's C file as a strict vendor would, and returns its exit code.
func runC(t *testing.T, found report.Spec, fs *faultfs.FS) int {
	t.Helper()
	executable, args := filepath.Join(t.TempDir(), "a.out"), fs.Clients[:2:2]
	if out, err := exec.Command(testenv.NeedProgram(t, "cc", "gcc"), "-Wall", "-Werror", "-o", executable, e2e.Fact(found, "C file")).CombinedOutput(); err != nil {
		t.Fatalf("the C file of %s does not compile: %v\n%s", found.ID, err, out)
	}
	for _, side := range []string{"server", "client"} {
		if strings.HasPrefix(e2e.Fact(found, "outage"), "--"+side) {
			args = append(args, outageOf(t, side))
		}
	}
	err := exec.Command(executable, args...).Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return exit.ExitCode()
	}
	e2e.Must(t, err)
	return 0
}

func TestACorrectRecoveryPasses(t *testing.T) {
	t.Parallel()
	outages := map[bool]int{false: 2, true: 200}[testenv.Nightly]
	fs := faulttest.With(t, faultfs.Recovery())
	across(t, fs, "--outages", fmt.Sprint(outages)).Expect(report.ExitOK, fmt.Sprint(outages/2, " by --client-outage"), "so flushing was put to the test").Spec("OUTAGES", report.Pass)
	NewWithT(t).Expect(os.ReadDir(fs.Dir())).To(BeEmpty())
}

// A fault's C file and its saved program must show it, and neither may on a correct filesystem.
func TestTheFaultsOfRecoveryAreFound(t *testing.T) {
	faults := faultfs.RecoveryFaults()
	if !testenv.Nightly {
		faults = []faultfs.Fault{faulttest.Named(t, "flock-not-reclaimed")}
	}
	for _, fault := range faults {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			g, fs, correct := NewWithT(t), faulttest.With(t, fault), faulttest.With(t, faultfs.Recovery())
			specs := across(t, fs, "--for", "3m", "--until-failure", "--seed", "1").Report().Specs
			g.Expect(len(specs)).To(BeNumerically(">", 1), "it was not found")
			g.Expect(e2e.Fact(specs[0], "control")).To(HavePrefix("without the outage it was right"))
			g.Expect(runC(t, specs[0], fs)).To(Equal(1))
			g.Expect(runC(t, specs[0], correct)).To(Equal(0))
			if saved := strings.TrimSuffix(e2e.Fact(specs[0], "C file"), "c") + "json"; testenv.Nightly {
				across(t, fs, "--replay", saved).Spec(specs[0].ID, report.Fail, report.Hang)
				across(t, correct, "--replay", saved).Expect(report.ExitOK)
			}
		})
	}
}

func TestALayerThatDropsFsyncFails(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Fsync), Do: faultfs.Drop()}, faultfs.Recovery())
	across(t, fs, "--outages", "2").Expect(report.ExitFailed, "after an outage", "it had been flushed")
}

func TestAFaultThatNeedsNoOutageIsNotBlamedOnOne(t *testing.T) {
	t.Parallel()
	fault := faulttest.Named(t, "punch-ignored")
	fault.When.Under = "*[er]-[0-9]*" // so that the probe finds a sound mount
	g, fs := NewWithT(t), faulttest.With(t, fault, faultfs.Recovery())
	found := across(t, fs, "--outages", "1", "--until-failure", "--seed", "1").Expect(report.ExitFailed, "1 by --server-outage").Report().Specs[0]
	g.Expect(found.ID).To(HavePrefix("EXPLORE-lost-data-no-outage"))
	g.Expect(runC(t, found, fs)).To(Equal(1))
}

func TestACommandThatDoesNothingChecksNothing(t *testing.T) {
	t.Parallel()
	e2e.Run(t, "explore", t.TempDir(), "--ranks", "2", "--server-outage", "sleep 0.1", "--outages", "1").Expect(report.ExitNothingChecked, "not checked: in 1 run").Spec("OUTAGES", report.Skip)
}

func TestACommandThatFailsOrNeverEndsStopsTheOutages(t *testing.T) {
	t.Parallel()
	for then, want := range map[string]string{"echo no quorum; exit 3": `exit status 3, and printed "no quorum"`, "sleep 600": "longer than --timeout"} {
		runs := filepath.Join(t.TempDir(), "runs")
		e2e.Run(t, "explore", t.TempDir(), "--ranks", "2", "--client-outage", "echo run >>"+runs+"; "+then, "--outages", "5", "--timeout", map[bool]string{true: "5s", false: "1m"}[then == "sleep 600"]).
			Expect(report.ExitNothingChecked, "--client-outage 'echo run", want)
		NewWithT(t).Expect(os.ReadFile(runs)).To(BeEquivalentTo("run\n"))
	}
}

func TestAContractBoundsThePause(t *testing.T) {
	t.Parallel()
	contract := filepath.Join(t.TempDir(), "site.yaml")
	e2e.Must(t, os.WriteFile(contract, []byte("Pause: 10 MS\r\n"), 0o600))
	across(t, faulttest.With(t, faultfs.Recovery()), "--outages", "2", "--expect", contract).Expect(report.ExitFailed, "and the contract allows").Spec("OUTAGES", report.Fail)
}

// The beds' own outages must be able to show a filesystem that breaks its word.
func TestRealFilesystemsThatBreakTheirWordFail(t *testing.T) {
	testenv.NeedRoot(t)
	beds := [][]string{{"BED_FAULT=lost-journal", "ext4", "--client-outage=cut-power"}, {"BED_EXPORT=async", "nfs4", "--server-outage=restart-server"}}
	for _, bed := range beds[:map[bool]int{false: 1, true: 2}[testenv.Nightly]] {
		t.Run(bed[0], func(t *testing.T) {
			t.Parallel()
			e2e.Command{
				Program: filepath.Join(e2e.Root(t), "ci", "bed"), Env: bed[:1],
				Args: []string{bed[1], e2e.Binary(t), "explore", bed[2], "--outages=4", "--until-failure", "--ranks=2", "--stall=3m", "--out", e2e.OpenDir(t)},
			}.Start(t).WaitLong().Expect(report.ExitFailed, "after an outage")
		})
	}
}

// The command waits until the dead mount has no open file, as an umount must. The second time it fails, and leaves the mount down.
func TestADeadMountIsLetGoOfAndNotBlamed(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	const command = `if test -e "$MARK"; then
		losetup -nO BACK-FILE "$(findmnt -nvo SOURCE --mountpoint "$PFSTEST_OUTAGE_DIR")" | grep -q pfstest-bed && xfs_io -x -c shutdown "$PFSTEST_OUTAGE_DIR" || exit 4
		while ls -l /proc/[0-9]*/fd 2>/dev/null | grep -q "$PFSTEST_OUTAGE_DIR"; do sleep 0.2; done
		exit 3
	fi; touch "$MARK"; cut-power`
	result := e2e.Command{
		Program: filepath.Join(e2e.Root(t), "ci", "bed"), Env: []string{"MARK=" + filepath.Join(t.TempDir(), "mark")},
		Args: []string{"xfs", e2e.Binary(t), "explore", "--client-outage", command, "--outages=3", "--ranks=2", "--timeout=30s", "--out", e2e.OpenDir(t)},
	}.Start(t).WaitLong().Expect(report.ExitFailed, "STOPPED", "exit status 3")
	NewWithT(t).Expect(result.Output).NotTo(ContainSubstring("SET-UP"))
}

func TestARaceMustBeRightInManyOutagesToPass(t *testing.T) {
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "race.json")
	e2e.Must(t, os.WriteFile(saved, []byte(`{"format": 1, "engine": "outage", "name": "race", "tries": 16, "program": {"outage": {"of": "client"}, "before": 2, "steps": [
		{"rank": 0, "call": "open", "fd": 1, "name": "a1", "flags": "O_RDWR | O_CREAT | O_EXCL | O_SYNC"}, {"rank": 0, "call": "pwrite", "fd": 1, "length": 4096}]}}`), 0o600))
	fs := faulttest.With(t, faultfs.Recovery())
	across(t, fs, "--replay", saved, "--outages", "7").Spec("race", report.Skip)
	across(t, fs, "--replay", saved).Spec("race", report.Pass)
}
