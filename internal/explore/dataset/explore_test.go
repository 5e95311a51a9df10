package dataset_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// saved writes a program whose steps are given as JSON.
func saved(t *testing.T, engine, steps string) string {
	t.Helper()
	text, err := json.Marshal(map[string]any{"format": 1, "engine": engine, "name": "case", "program": json.RawMessage(`{"steps":[` + steps + `]}`)})
	e2e.Must(t, err)
	path := filepath.Join(t.TempDir(), "case.json")
	e2e.Must(t, os.WriteFile(path, text, 0o600))
	return path
}

// halves has two ranks write a half each.
const halves = `{"op":"open","ranks":2},{"op":"create","dataset":1,"dims":[4]},{"op":"write","parts":[
	{"rank":0,"dataset":1,"slabs":[{"start":[0],"stride":[1],"count":[2],"block":[1]}]},
	{"rank":1,"dataset":1,"slabs":[{"start":[2],"stride":[1],"count":[2],"block":[1]}]}]}`

func explore(t *testing.T, env []string, args ...string) e2e.Result {
	t.Helper()
	return e2e.Command{Args: append([]string{"explore", t.TempDir(), "--ranks=2"}, args...), Env: env}.Start(t).Wait()
}

// reproduce builds a finding's C file, and returns a function that runs it and gives the exit code.
func reproduce(t *testing.T, found report.Spec, mpi string, libraries ...string) func(env []string) int {
	t.Helper()
	source, built := e2e.Fact(found, "C file"), filepath.Join(t.TempDir(), "a.out")
	_, command, _ := strings.Cut(found.Reproducer.C, "mpiexec -n ")
	if said, err := exec.Command("mpicc."+mpi, append([]string{"-Wall", "-Werror", "-o", built, source}, libraries...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return func(env []string) int {
		offline := mpitest.Offline(t, "mpiexec."+mpi, "-n", strings.Fields(command)[0], built, t.TempDir())
		run := exec.Command(offline.Program, offline.Args...)
		run.Env = slices.Concat(os.Environ(), offline.Env, env)
		said, err := run.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		t.Logf("the reproducer said: %.500s", said)
		return run.ProcessState.ExitCode()
	}
}

var withHDF5 = []string{"-I/usr/include/hdf5/mpich", "-lhdf5_mpich"}

func TestAFaultIsBlamedOnItsOwnLayerAndShownByItsCFile(t *testing.T) {
	h5cc, inHDF5 := mpitest.HDF5Shim(t, "hdf5-corrupt")
	for layer, c := range map[blame.Layer]struct {
		engine, flag, mpi string
		fault, libraries  []string
	}{
		blame.HDF5:    {"hdf5", "--h5cc=" + h5cc, "mpich", inHDF5, withHDF5},
		blame.Library: {"hdf5", "--h5cc=" + h5cc, "mpich", mpitest.Shim(t, "corrupt"), withHDF5},
		blame.PnetCDF: {"pnetcdf", "--mpicc=" + mpitest.PnetCDF(t), "openmpi", mpitest.PnetCDFShim(t), []string{"-lpnetcdf"}},
	} {
		t.Run(string(layer), func(t *testing.T) {
			found := explore(t, c.fault, "--engine="+c.engine, c.flag, "--replay", saved(t, c.engine, halves)).Expect(report.ExitFailed).Spec("case", report.Fail)
			if blame.Of(&found) != layer || !strings.HasPrefix(found.Summary, "d1[0] in the closed file: expected 1, and got junk") {
				t.Errorf("got %q, blamed on %s", found.Summary, found.AtFault)
			}
			run := reproduce(t, found, c.mpi, c.libraries...)
			if with, without := run(c.fault), run(nil); with != 1 || without != 0 {
				t.Errorf("the C file exits with %d on the fault and %d without it", with, without)
			}
		})
	}
}

func TestAFaultOfMPIOutsideItsIOIsNotLaidOnTheLibraryAbove(t *testing.T) {
	h5cc := "--h5cc=" + mpitest.HDF5(t, "mpich")
	filtered := strings.Replace(halves, `"dims":[4]`, `"dims":[4],"chunk":[4],"options":{"deflate":1}`, 1)
	strided := halves + `,{"op":"open","ranks":1},{"op":"read","options":{"strided-memory":1},"parts":[{"rank":0,"dataset":1,"slabs":[{"start":[0],"stride":[1],"count":[2],"block":[1]}]}]}`
	for name, c := range map[string]struct {
		engine, flag, steps string
		fault               []string
	}{
		"message":    {"hdf5", h5cc, filtered, mpitest.Shim(t, "corrupt-message")},
		"collective": {"hdf5", h5cc, halves + `,{"op":"open","ranks":2,"options":{"collective-metadata-reads":1}}`, mpitest.Shim(t, "hang-bcast")},
		"unpacking":  {"pnetcdf", "--mpicc=" + mpitest.PnetCDF(t), strided, mpitest.OpenMPIShim(t, "corrupt-unpack")},
	} {
		t.Run(name, func(t *testing.T) {
			got := explore(t, c.fault, "--engine="+c.engine, c.flag, "--stall=3s", "--replay", saved(t, c.engine, c.steps)).Report().Specs[0]
			if blame.Of(&got) != blame.Library {
				t.Errorf("got %s, %q, %q", got.Verdict, got.Summary, e2e.Fact(got, "at fault"))
			}
		})
	}
}

// Debian's releases have the faults that the saved programs show, but for those that came later.
func TestRealFaults(t *testing.T) {
	for engine, flag := range map[string]string{"hdf5": "--h5cc=" + mpitest.HDF5(t, "mpich"), "pnetcdf": "--mpicc=" + mpitest.PnetCDF(t)} {
		wanted := map[string][]string{
			"hdf5":    {"serial-then-parallel pass ", "first-chunk-serially fail hdf5", "write-after-cut fail hdf5", "deferred-open pass "},
			"pnetcdf": {"records-shift pass ", "strided-records pass "},
		}[engine]
		args := []string{"--engine=" + engine, flag}
		for _, want := range wanted {
			args = append(args, "--replay", filepath.Join(e2e.Root(t), "ci", "findings", engine, strings.Fields(want)[0]+".json"))
		}
		var verdicts []string
		for _, s := range explore(t, nil, args...).Report().Specs {
			verdicts = append(verdicts, fmt.Sprint(s.ID, " ", s.Verdict, " ", s.AtFault))
		}
		for _, want := range wanted {
			if !slices.Contains(verdicts, want) {
				t.Errorf("want %q among %q", want, verdicts)
			}
		}
	}
}

func TestAPlantedFaultIsFoundShrunkAndCalledNew(t *testing.T) {
	h5cc, fault := mpitest.HDF5Shim(t, "hdf5-corrupt")
	got := explore(t, fault, "--engine=hdf5", "--h5cc="+h5cc, "--until-failure", "--seed=1", "--allow-stock").Expect(report.ExitFailed, "New in this build: 1 fault, with data lost in 1")
	if found := got.Spec("EXPLORE-wrong-data-write", report.Fail); strings.Count(e2e.Fact(found, "steps"), "\n") != 2 {
		t.Errorf("want three steps, got %q", e2e.Fact(found, "steps"))
	}
	variants := filepath.Join(got.Out, "reproducers", "variants")
	e2e.Must(t, os.Mkdir(variants, 0o700))
	e2e.Must(t, os.Rename(saved(t, "hdf5", halves), filepath.Join(variants, "case.json")))
	stock := explore(t, nil, "--engine=hdf5", "--h5cc="+h5cc, "--replay", filepath.Dir(variants)).Expect(report.ExitOK)
	stock.Spec("case", report.Pass)
	e2e.Run(t, "diff", stock.Out, got.Out).Expect(report.ExitFailed, "pass → fail")
}

func TestTwoMPILibrariesInOneProgramAreRefused(t *testing.T) {
	mpitest.PnetCDF(t)
	explore(t, nil, "--engine=pnetcdf", "--mpicc="+mpitest.MPICH(t)).Expect(report.ExitNothingChecked, "both Open MPI and MPICH")
}

func TestABuildWithNoWrapper(t *testing.T) {
	mpitest.HDF5(t, "mpich")
	compiler := mpitest.MPICH(t) + " " + strings.Join(withHDF5, " ")
	explore(t, nil, "--engine=hdf5", "--h5cc="+compiler, "--replay", saved(t, "hdf5", halves)).Expect(report.ExitOK).Spec("case", report.Pass)
}
