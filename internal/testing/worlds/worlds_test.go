package worlds

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// trouble is a set of the things that may be broken.
type trouble int

const (
	data trouble = 1 << iota
	names
	locks
	library
	// Every command must notice a call that fails or hangs, and the loss of a node.
	call
	node
)

type world struct {
	name   string
	broken trouble
	fault  faultfs.Fault
	// confined keeps the fault to a command's real work, so that it is not spent on the probe.
	confined bool
	// guilty is the one layer that may be named.
	guilty blame.Layer
	// breaks lists the guarantees that must not be safe. No other may be unsafe.
	breaks    string
	oneClient bool
}

const dataRows = "write-at-once write-after-close new-file shared-page shared-file direct-io mapped-io mpi-io hdf5 hdf5-swmr pnetcdf checkpoint"

func worlds(t *testing.T) []world {
	once := faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Nth: 1}
	return []world{
		{name: "corrupts", broken: data, fault: faultfs.Fault{When: faultfs.On(faultfs.Read), Do: faultfs.Corrupt()}, guilty: blame.Filesystem, breaks: dataRows},
		{name: "hides new files", broken: names, fault: faulttest.Named(t, "new-file-hidden"), guilty: blame.Filesystem, breaks: "name-at-once exclusive-create"},
		{
			name: "locks locally", broken: locks, fault: faulttest.Named(t, "locks-local"), guilty: blame.Filesystem,
			breaks: "range-locks flock mpi-io hdf5 hdf5-locking pnetcdf",
		},
		{name: "fails once", broken: call, fault: faultfs.Fault{When: once, Do: faultfs.Fail(syscall.EIO)}, confined: true, guilty: blame.Filesystem, breaks: "mpi-io hdf5 pnetcdf"},
		{name: "hangs once", broken: call, fault: faultfs.Fault{When: once, Do: faultfs.Block()}, confined: true, guilty: blame.Filesystem, breaks: "mpi-io hdf5 pnetcdf"},
		{name: "is full", broken: call, fault: faultfs.Fault{When: faultfs.On(faultfs.Write), Do: faultfs.Fail(syscall.ENOSPC)}, confined: true, guilty: blame.Environment},
		// The delay keeps the command at its work until the node is lost.
		{name: "loses a node", broken: node, fault: faultfs.Fault{When: once, Do: faultfs.Delay(2 * time.Second)}, confined: true, guilty: blame.Environment},
		{name: "has a faulty library", broken: library, guilty: blame.Library},
		{name: "has one client", oneClient: true},
	}
}

func TestNoCommandMisleadsInABrokenWorld(t *testing.T) {
	mpitest.HDF5(t, "mpich")
	shim := mpitest.Shim(t, "corrupt")
	for _, w := range worlds(t) {
		for _, c := range commands {
			if w.broken == node && !strings.Contains(c.line, "$nodes") {
				continue
			}
			// The nightly matrix sets the variable. Without it, a slow command meets only wrong data, from the mount or from a library.
			if c.slow() && w.broken&c.checks&(data|library) == 0 && !testenv.Nightly {
				continue
			}
			t.Run(w.name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				result := w.run(t, c, shim)
				if w.verify(t, c, result.Code, result.Report()); t.Failed() {
					t.Log(result.Output)
				}
			})
		}
	}
}

func (w world) faults(c command) []faultfs.Fault {
	if w.fault.Do.Kind == "" {
		return nil
	}
	fault := w.fault
	if file, isFile := strings.CutPrefix(c.work, "file:"); w.confined && isFile {
		fault.When.File = file
	} else if w.confined {
		fault.When.Under = c.work
	}
	if w.guilty != blame.Environment || w.broken == node {
		return []faultfs.Fault{fault}
	}
	probe := w.fault // of the room that is left
	probe.When.File = "probe-pfstest-*"
	return []faultfs.Fault{fault, probe}
}

// loseN2 kills that node's agent once the command's work shows in the backing folder.
const loseN2 = `(until [[ $(find "$backing" -name "${work#file:}") ]]; do sleep 0.05; done
	kill -KILL $(pgrep --ns "$(</run/nodes/n2)" --nslist net -f role=agent)) &>/dev/null &
	`

func (w world) run(t *testing.T, c command, shim []string) e2e.Result {
	fs, home := faulttest.With(t, w.faults(c)...), t.TempDir()
	peer, stall, timeout, explore := fs.Clients[1], "60s", "60s", "1s"
	if w.oneClient || w.broken == node {
		peer = ""
	}
	if w.fault.Do == faultfs.Block() {
		stall, timeout = "2s", "5s"
	}
	if w.fault.When.Nth == 1 && w.broken == call {
		explore = "15s" // It spends all its time on trying to repeat the finding.
	} else if w.meets(c) {
		explore = "1m" // It ends at its first finding.
	}
	matrix := fmt.Sprintf("dir: %s\npeer-dir: '%s'\nranks: 2\nstall: %s\nmatrix: {focus: [^COLL-01$]}\n", fs.Dir(), peer, stall)
	e2e.Must(t, os.WriteFile(filepath.Join(home, "matrix.yaml"), []byte(matrix), 0o600))
	env := []string{
		"pfstest=" + e2e.Binary(t), "dir=" + fs.Dir(), "backing=" + fs.Backing, "work=" + c.work, "stall=--stall=" + stall, "timeout=" + timeout, "time=" + explore,
		"findings=" + filepath.Join(e2e.Root(t), "ci", "findings"), "matrix=" + filepath.Join(home, "matrix.yaml"), "saved=" + filepath.Join(e2e.Root(t), "internal/testing/worlds/testdata/two-writers"),
	}
	if peer != "" {
		env = append(env, "peer=--peer-dir="+peer)
	}
	if w.broken == library {
		env = append(env, shim...)
	}
	line := mpitest.Offline(t, "bash", "-c", "$pfstest "+c.line)
	if w.broken == node {
		testenv.NeedProgram(t, "pgrep", "procps")
		line.Program, line.Args = filepath.Join(e2e.Root(t), "ci", "nodes"), []string{"mpich", "2", "bash", "-c", loseN2 + "$pfstest " + c.line}
		line.Env = []string{"PFSTEST_DIR=" + fs.Dir(), "PFSTEST_PEER_DIR=" + fs.Clients[1]} // so that the nodes take turns at the clients
	}
	line.Env = append(line.Env, env...)
	return line.Start(t).Wait()
}

// meets reports whether the command is meant to notice what is broken.
func (w world) meets(c command) bool { return w.broken&(c.checks|call|node) != 0 }

func (w world) verify(t *testing.T, c command, code int, whole *report.Run) {
	sound := w.broken == 0 || w.broken == library && !w.meets(c)
	// In a sound world, only what could not be checked may keep the code from 0.
	if w.meets(c) && code == report.ExitOK || sound && code != report.ExitOK && whole.Count(report.Skip) == 0 {
		t.Errorf("the exit code is %d", code)
	}
	for _, b := range whole.Blame {
		if layer := blame.Layer(b.Layer); layer != w.guilty && layer != blame.Undecided && (layer != blame.Nobody || w.meets(c)) {
			t.Errorf("the answer is %s: %s", b.Text, b.Reason)
		}
	}
	for _, run := range whole.Split() {
		for _, result := range slices.Concat(run.Specs, run.Problems) {
			w.verifyResult(t, result)
		}
		for _, g := range run.Guarantees {
			if broken := slices.Contains(strings.Fields(w.breaks), g.ID); g.Safety == report.Safe && (broken || w.oneClient) || g.Safety == report.Unsafe && !broken {
				t.Errorf("%s is %s: %s", g.ID, g.Safety, g.Reason)
			}
		}
		named := slices.Clone(run.InCommon)
		if h := run.Health; h != nil {
			named = slices.Concat(named, h.BadNodes, h.BadTargets)
		}
		if slices.ContainsFunc(named, func(name string) bool { return w.broken != node || !strings.Contains(name, "n2") }) {
			t.Errorf("%q is named", named)
		}
	}
}

func (w world) verifyResult(t *testing.T, r report.Spec) {
	switch layer := blame.Of(&r); {
	case r.Verdict.Passed() && (r.Checked == nil || r.Checked.Times == 0):
		t.Errorf("%s passes with no evidence", r.ID)
	case r.Verdict.Passed() && w.oneClient && (r.CrossedClients || r.Checked.Clients > 1):
		t.Errorf("%s passes across clients", r.ID)
	case r.Verdict.Passed() && (w.oneClient || w.broken == locks) && slices.Contains([]string{"HEALTH-07", "HEALTH-08", "lock_does_not_exclude"}, r.ID):
		t.Errorf("%s passes", r.ID)
	case r.Verdict.ExitCode(true) == report.ExitOK:
	case r.Signature == "":
		t.Errorf("%s has no signature", r.ID)
	case layer != w.guilty && layer != blame.Undecided:
		t.Errorf("%s is laid on %q: %s", r.ID, cmp.Or(layer, "nothing"), r.Summary)
	case r.ServerSilent:
		t.Errorf("%s blames a server that was never asked", r.ID)
	}
}
