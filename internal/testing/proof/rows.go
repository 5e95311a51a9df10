package proof

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/planted"
	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// Where a fault lies, which is its section of the manual's table.
const (
	inFilesystem = "In the filesystem"
	reported     = "Models of reported bugs"
	inLustre     = "In the Lustre personality"
	inOurs       = "In pfstest's own layers"
	inLibrary    = "In the MPI library"
	inHDF5       = "In HDF5 and PnetCDF"
)

// A row is a fault, the specs that catch it, and the way to bring them together.
type row struct {
	place, name, story string
	source             string
	specs              string
	run                func(t *testing.T, flags ...string) e2e.Result
}

// Places lists where a fault can lie.
var Places = []string{inFilesystem, reported, inLustre, inOurs, inLibrary, inHDF5}

// Fault is a row as the manual shows it. Source is the public report that it models, if any.
type Fault struct {
	Place, Name, Story, Source string
	CaughtBy                   []string
}

// Faults lists the rows of the table.
func Faults() (faults []Fault) {
	for _, r := range table() {
		fault := Fault{Place: r.place, Name: r.name, Story: r.story, Source: r.source}
		for _, c := range r.catches() {
			if c.verdict == report.Hang {
				c.id += " (hang)"
			}
			fault.CaughtBy = append(fault.CaughtBy, c.id)
		}
		faults = append(faults, fault)
	}
	return faults
}

type catch struct {
	id      string
	verdict report.Verdict // empty for that of the spec's level
}

func (r row) catches() (catches []catch) {
	for _, word := range strings.Fields(r.specs) {
		id, verdict, _ := strings.Cut(word, ":")
		catches = append(catches, catch{id, report.Verdict(verdict)})
	}
	return catches
}

// control is the plainest collective spec.
const control = "COLL-01"

// needsControl reports whether a row proves a spec of one access pattern or hint.
// The control must then pass, which shows that the fault does not break just any write.
func (r row) needsControl() bool {
	return slices.ContainsFunc(r.catches(), func(c catch) bool {
		const random = "COLL-24"
		return c.id != control && c.id != random && (strings.HasPrefix(c.id, "COLL") || strings.HasPrefix(c.id, "HINT"))
	})
}

// runOn runs a command of pfstest on both clients.
func runOn(t testing.TB, fs *faultfs.FS, env []string, args ...string) e2e.Result {
	t.Helper()
	return e2e.Command{Args: append(args, fs.Dir(), "--peer-dir", fs.Clients[1]), Env: env}.Start(t).Wait()
}

// inSpecs confines a fault to the specs' own folders, so that the probe finds a sound mount.
func inSpecs(t testing.TB, name string) faultfs.Fault {
	fault := faulttest.Named(t, name)
	fault.When.Under = "*[A-Z]-[0-9][0-9]*"
	return fault
}

// named is a fault of faultfs.Catalogue. A model of a reported bug may have no specs, and is then left to explore.
func named(name, specs string) row {
	fault, _ := faultfs.Named(name)
	place := inFilesystem
	if fault.Source != "" {
		place = reported
	}
	return row{place, name, fault.Story, fault.Source, specs, func(t *testing.T, flags ...string) e2e.Result {
		return runOn(t, faulttest.With(t, inSpecs(t, name)), nil, append([]string{"run"}, flags...)...)
	}}
}

// bounded is a named fault under a contract that bounds staleness.
func bounded(name, specs string) row {
	r := named(name, specs)
	r.name, r.run = name+"-past-a-bound", func(t *testing.T, flags ...string) e2e.Result {
		contract := filepath.Join(t.TempDir(), "contract.yaml")
		e2e.Must(t, os.WriteFile(contract, []byte("stale: 100ms\n"), 0o600))
		return runOn(t, faulttest.With(t, inSpecs(t, name)), nil, append([]string{"run", "--expect", contract, "--watch-stale", "1s"}, flags...)...)
	}
	return r
}

// acrossOutage is a named fault whose clients lose their memory between the two steps of durability.
func acrossOutage(name, specs string) row {
	r := named(name, specs)
	r.run = func(t *testing.T, flags ...string) e2e.Result {
		fs := faulttest.With(t, inSpecs(t, name))
		runOn(t, fs, nil, "durability", "write").Expect(report.ExitOK)
		e2e.Must(t, fs.Set())
		return runOn(t, fs, nil, append([]string{"durability", "verify"}, flags...)...)
	}
	return r
}

func runOnLustre(t *testing.T, faults []faultfs.Fault, flags ...string) e2e.Result {
	var env []string
	for name, value := range faulttest.LustreEnv(t) {
		env = append(env, name+"="+value)
	}
	return runOn(t, faulttest.With(t, faults...), env, append([]string{"run"}, flags...)...)
}

// lustre is a mode of the Lustre personality.
func lustre(mode faultfs.LustreMode, name, story, specs string) row {
	return row{inLustre, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		return runOnLustre(t, []faultfs.Fault{faultfs.Lustre(mode)}, flags...)
	}}
}

// namedOnLustre is a named fault over a sound Lustre personality, for specs that need striping.
func namedOnLustre(name, specs string) row {
	return row{inLustre, name, named(name, specs).story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		return runOnLustre(t, []faultfs.Fault{inSpecs(t, name), faultfs.Lustre(faultfs.LustreHealthy)}, flags...)
	}}
}

// ours is a bug that planted.Bug switches on.
func ours(name, story, specs string) row {
	return row{inOurs, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		return e2e.Command{
			Program: e2e.Binary(t, planted.Tag), Args: append([]string{"run", t.TempDir()}, flags...), Env: []string{planted.Variable + "=" + name},
		}.Start(t).Wait()
	}}
}

// pattern is a bug of collective/planted.go. The audit of wrong data traces it to pfstest, so the verdict is error.
func pattern(name, call, specs string) row {
	return ours(name, call+" loses a byte", strings.ReplaceAll(specs, " ", ":error ")+":error")
}

func oursOnTwoNodes(name, story, specs string) row {
	return row{inOurs, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		testenv.NeedRoot(t)
		testenv.NeedProgram(t, "mpiexec.mpich", "mpich")
		return e2e.Command{
			Program: filepath.Join(e2e.Root(t), "ci", "nodes"),
			Args:    slices.Concat([]string{"mpich", "2", e2e.Binary(t, planted.Tag), "run", t.TempDir()}, flags),
			Env:     []string{planted.Variable + "=" + name},
		}.Start(t).Wait()
	}}
}

// noControls saves time, since a row asks only for the verdict.
const noControls = specs.NoControls + "=1"

// inMPICH is a fault of ci/mpi/shim.c.
func inMPICH(name, story, specs string) row {
	return row{inLibrary, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		return e2e.Command{
			Args: append([]string{"run", t.TempDir(), "--engine", "mpi", "--mpicc", mpitest.MPICH(t), "--ranks", "2"}, flags...),
			Env:  append(mpitest.Shim(t, name), noControls),
		}.Start(t).Wait()
	}}
}

// inPnetCDF is the fault of ci/mpi/pnetcdf_shim.c.
func inPnetCDF(name, story, specs string) row {
	return row{inHDF5, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		args := []string{"run", t.TempDir(), "--engine", "pnetcdf", "--mpicc", mpitest.PnetCDF(t), "--ranks", "2"}
		return e2e.Command{Args: append(args, flags...), Env: append(mpitest.PnetCDFShim(t), noControls)}.Start(t).Wait()
	}}
}

// inHDF5Library is a fault of ci/mpi/hdf5_shim.c.
func inHDF5Library(name, story, specs string) row {
	return row{inHDF5, name, story, "", specs, func(t *testing.T, flags ...string) e2e.Result {
		compiler, env := mpitest.HDF5Shim(t, name)
		return e2e.Command{Args: append([]string{"run", t.TempDir(), "--engine", "hdf5", "--h5cc", compiler, "--ranks", "2"}, flags...), Env: append(env, noControls)}.Start(t).Wait()
	}}
}
