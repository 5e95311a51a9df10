package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/hdf5"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/report"
)

// NoHDF5 is the value of --h5cc that leaves HDF5 out.
const NoHDF5 = "none"

func (t *Table) add(e Stack) *Stack {
	if slices.ContainsFunc(t.Engines, func(other *Stack) bool { return other.Name == e.Name }) {
		e.Name = fmt.Sprintf("%s (%d)", e.Name, len(t.Engines)) // another build of the same release
	}
	e.runs = map[Place][]*report.Run{}
	t.Engines = append(t.Engines, &e)
	return &e
}

// chosen lists the specs that the user's flags choose for an engine.
func (t *Triage) chosen(name string) (ids []string, err error) {
	s, config := *t.Settings, types.NewDefaultSuiteConfig()
	s.EngineName, s.MPI, s.H5CC = name, engine.MPI{}, ""
	specs, err := specs.Choose(&s, &config)
	for _, d := range specs {
		ids = append(ids, d.ID)
	}
	return ids, err
}

// findEngines starts each library once, so that one which does not work is refused before anything has run.
func (t *Triage) findEngines(ctx context.Context) error {
	s := t.Settings
	switch {
	case s.MPI.Launcher != "" && max(len(t.Compilers), len(t.HDF5Compilers)) > 1:
		return errors.New("--mpiexec goes with one --mpicc and one --h5cc: of several, each is started by the mpiexec beside it")
	case s.MPI.Component == engine.NoMPIIO:
		return errors.New("triage runs HDF5 with --mpi-io none by itself: leave the flag out")
	}
	mpiSpecs, noMPISpecs := t.chosen(engine.MPIName)
	hdf5Specs, _ := t.chosen(engine.HDF5Name)
	if len(t.HDF5Compilers) == 0 && s.H5CC != "" {
		t.HDF5Compilers = []string{s.H5CC}
	}
	if slices.ContainsFunc(t.HDF5Compilers, func(name string) bool { return strings.EqualFold(name, NoHDF5) }) {
		t.HDF5Compilers, hdf5Specs = nil, nil
	}
	if mpiSpecs == nil && hdf5Specs == nil {
		return noMPISpecs
	}
	if len(t.Compilers) == 0 && (s.MPI.Compiler != "" || len(t.HDF5Compilers) == 0) {
		t.Compilers = []string{cmp.Or(s.MPI.Compiler, "mpicc")}
	}
	ours := t.table.add(Stack{Name: engine.OwnName, specs: mpiSpecs})
	versions := map[string]bool{}
	addMPI := func(compiler string) error {
		library, err := t.identifyOnBoth(ctx, compiler)
		if err != nil {
			return err
		}
		versions[library.Version] = true
		return t.addComponents(library, library.Version, Stack{config: runconfig.Config{"engine": engine.MPIName, "mpicc": compiler}, baseline: ours, specs: mpiSpecs})
	}
	for _, compiler := range t.Compilers {
		if err := addMPI(compiler); err != nil {
			return err
		}
	}
	if len(t.HDF5Compilers) == 0 && hdf5Specs != nil {
		return t.addDefaultHDF5(ctx, versions, hdf5Specs, mpiSpecs == nil)
	}
	for _, compiler := range t.HDF5Compilers {
		library, err := t.identifyHDF5(ctx, compiler)
		if err == nil && !versions[library.Version] {
			err = addMPI(compiler) // HDF5's compiler wrapper builds plain MPI programs too, with the very library under HDF5
		}
		if err == nil {
			err = t.addHDF5(library, compiler, hdf5Specs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addDefaultHDF5 adds h5pcc if it works, and is built on one of the MPI libraries under test.
func (t *Triage) addDefaultHDF5(ctx context.Context, versions map[string]bool, specs []string, required bool) error {
	library, err := t.identifyHDF5(ctx, hdf5.DefaultCompiler)
	if err == nil && !versions[library.Version] {
		err = fmt.Errorf("%s uses another MPI library, %s: name the right one with --h5cc", hdf5.DefaultCompiler, library.Version)
	}
	if err == nil {
		return t.addHDF5(library, hdf5.DefaultCompiler, specs)
	}
	if required {
		return err
	}
	t.table.Notes = append(t.table.Notes, fmt.Sprintf("HDF5 was left out: %v.", err))
	return nil
}

func (t *Triage) addHDF5(library *report.Library, compiler string, specs []string) error {
	e := Stack{config: runconfig.Config{"engine": engine.HDF5Name, "h5cc": compiler}, specs: specs}
	e.baseline = t.addComponent(library.HDF5+" alone", engine.NoMPIIO, e)
	return t.addComponents(library, library.HDF5, e)
}

func (t *Triage) addComponents(library *report.Library, name string, e Stack) error {
	components, err := componentsOf(library, t.Settings.MPI.Component)
	for _, component := range components {
		t.addComponent(name+" "+component, component, e)
	}
	return err
}

func (t *Triage) addComponent(name, component string, e Stack) *Stack {
	e.Name, e.component, e.config = name, component, e.config.With(runconfig.Config{"mpi-io": component})
	if launcher := t.Settings.MPI.Launcher; launcher != "" {
		e.config["mpiexec"] = launcher
	}
	if e.specs == nil {
		return nil
	}
	return t.table.add(e)
}

func componentsOf(library *report.Library, chosen string) ([]string, error) {
	switch {
	case chosen == engine.OMPIO && library.Family != report.OpenMPI:
		return nil, fmt.Errorf("--mpi-io ompio needs Open MPI, not %s", library.Version)
	case chosen == engine.OMPIO:
		return []string{engine.OMPIO}, nil
	case chosen == engine.ROMIO || chosen == engine.ROMIOGeneric || library.Family != report.OpenMPI:
		return []string{engine.ROMIO}, nil
	}
	return []string{engine.OMPIO, engine.ROMIO}, nil
}

// identifyOnBoth notes a library that chooses other code on the folder under test than on the control.
func (t *Triage) identifyOnBoth(ctx context.Context, compiler string) (*report.Library, error) {
	choose := func(s *settings.Settings) { s.EngineName, s.MPI.Compiler = engine.MPIName, compiler }
	onControl, err := t.identify(ctx, t.table.Control, drivers.Auto, choose)
	if onControl == nil || err != nil && !errors.As(err, new(*run.TaskError)) { // a hang is for the runs to report
		return nil, err
	}
	if onDir, err := t.identify(ctx, t.table.Dir, t.Settings.Driver, choose); err == nil && *onDir != *onControl {
		t.table.Notes = append(t.table.Notes, fmt.Sprintf("Left to choose, %s takes %s on dir and %s on control: programs do not run the same code on both.",
			onDir.Version, onDir.Choice(), onControl.Choice()))
	}
	return onControl, nil
}

func (t *Triage) identifyHDF5(ctx context.Context, compiler string) (*report.Library, error) {
	library, err := t.identify(ctx, t.table.Control, drivers.Auto, func(s *settings.Settings) {
		s.EngineName, s.H5CC, s.MPI.Component = engine.HDF5Name, compiler, engine.NoMPIIO
	})
	if library != nil && errors.As(err, new(*run.TaskError)) {
		library.HDF5, err = cmp.Or(library.HDF5, "HDF5"), nil
	}
	return library, err
}

// identify finds a library's version, and what it chooses on a folder.
func (t *Triage) identify(ctx context.Context, dir, driver string, chooseEngine func(*settings.Settings)) (*report.Library, error) {
	s := settings.New()
	s.Dir, s.Base, s.Stall, s.Driver, s.Ranks, s.MPI.Launcher = dir, t.Settings.Base, t.Settings.Stall, driver, 2, t.Settings.MPI.Launcher
	chooseEngine(s)
	s.StayLocal()
	site, err := run.NewSite(s, t.run.View)
	if err != nil {
		return nil, err
	}
	defer site.Close()
	var library *report.Library
	if err = site.Prepare(ctx); err == nil {
		library, err = site.PrepareEngine(ctx)
	}
	if failed, ok := errors.AsType[*run.TaskError](err); ok {
		site.Abandon(ctx, failed)
	}
	return library, err
}
