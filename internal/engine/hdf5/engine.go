// Package hdf5 is the engine that drives a site's parallel HDF5, through a helper.
package hdf5

import (
	"cmp"
	_ "embed" // the helper's source
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

//go:embed c/helper.c
var source string

//go:embed c/bypass.c
var bypass string

// DefaultCompiler is the compiler wrapper of a parallel HDF5.
const DefaultCompiler = "h5pcc"

// serialMark is in the compiler's error if its HDF5 has no MPI driver.
const serialMark = "pfstest-serial-hdf5"

const advice = `load your site's parallel HDF5 module (module avail hdf5), install one (Debian: libhdf5-mpich-dev or ` +
	`libhdf5-openmpi-dev; RHEL: hdf5-mpich-devel or hdf5-openmpi-devel), or name its compiler wrapper with --h5cc`

// Engine is a site's parallel HDF5.
type Engine struct {
	Program helper.Program
	// Filters says that it has the deflate filter.
	Filters bool
}

func init() { gob.Register(&Engine{}) }

// New returns the engine that the settings name.
func New(s engine.Options) (engine.Engine, error) {
	if s.MPI.Compiler != "" {
		return nil, errors.New("--engine hdf5 takes no --mpicc: HDF5's own compiler wrapper, --h5cc, decides the MPI library")
	}
	program := helper.Program{MPI: s.MPI, Advice: advice}
	program.Compiler = cmp.Or(s.H5CC, DefaultCompiler)
	return &Engine{Program: program}, nil
}

// Terms allows for launching the library anew in each phase of a spec.
func (*Engine) Terms() engine.Terms {
	return engine.Terms{
		Specs: "hdf5", NoneSuits: "no chosen spec uses HDF5: --engine hdf5 is for the H5 specs, COLL-02 to COLL-08, FLUSH-01 to FLUSH-04 and BIG-02 to BIG-04",
		Slowdown: 8,
	}
}

// Prepare builds the helper, and starts it once to find HDF5's version and MPI's I/O component.
func (e *Engine) Prepare(site engine.Site) (*report.Library, error) {
	text, compiler := source, e.Program.Compiler
	if e.Program.Component == engine.NoMPIIO {
		text += bypass
	}
	switch err := e.Program.Build(site, text); {
	case err == nil:
	case strings.Contains(err.Error(), serialMark):
		return nil, fmt.Errorf("%s belongs to a serial HDF5, which cannot use MPI: %s", compiler, advice)
	case strings.Contains(err.Error(), "H5pubconf.h"):
		return nil, fmt.Errorf("%s finds no HDF5 headers: %s", compiler, advice)
	default:
		return nil, err
	}
	library := &report.Library{Version: e.Program.Version}
	if e.Program.OpenMPI {
		library.Family = report.OpenMPI
	}
	outcomes, err := site.Run("create a file with HDF5", probeTask.With(probe{e, filepath.Join(site.Scratch, "probe-hdf5")}), len(site.Hosts))
	for rank := range site.Hosts {
		found, _ := probeTask.Output(outcomes[rank]) // a rank has no outcome if another has stopped the job
		if found.Problem != "" {
			return library, errors.New(found.Problem)
		}
		library.HDF5, e.Filters = cmp.Or(found.Version, library.HDF5), e.Filters || found.Filters
		library.Component, library.Driver = cmp.Or(found.Component, library.Component), cmp.Or(found.Driver, library.Driver)
	}
	if e.Program.Component == engine.NoMPIIO {
		library.Component = engine.NoMPIIO
	}
	return library, err
}

// Session is the engine in one rank. All ranks of the job make each of its calls together.
type Session struct {
	engine.Rank
	*helper.Process
	engine *Engine
}

// Start launches the helpers.
func (e *Engine) Start(r engine.Rank) engine.Session { return e.start(r) }

func (e *Engine) start(r engine.Rank) *Session {
	return &Session{r, helper.Start(&e.Program, r.World, r.Stop), e}
}

// Open skips the spec, since HDF5 has no file of plain bytes.
func (s *Session) Open(*group.Group, string, int, collective.Hints) (engine.File, error) {
	s.Stop(judge.Unmet, "opens a file of plain bytes, which says nothing of HDF5")
	return nil, nil
}

type probe struct {
	Engine *Engine
	Path   string // of a file to make
}

// probed has no component if the file could not be made, which is for the specs to report.
type probed struct {
	Version, Component, Driver, Problem string
	Filters                             bool
}

var probeTask = rank.Define("start-hdf5", func(env *rank.Env, p probe) (found probed) {
	p.Engine.Program.Env = append(p.Engine.Program.Env, mpiio.Verbose...)
	s := p.Engine.start(engine.Rank{World: env.World, Stop: func(kind report.Kind, summary string) {
		if found.Version == "" {
			found.Problem = summary
		}
		env.Stop(found)
	}})
	about, err := s.Call(opVersion.on(0))
	if err != nil {
		env.Stop(probed{Problem: err.Error()})
	}
	found.Version, found.Filters = about.Texts[0], about.Value != 0
	if f, err := s.OpenFile(p.Path, os.O_RDWR|os.O_CREATE, Access{}, nil); err == nil {
		_ = f.Close()
	}
	s.Close()
	found.Component, found.Driver = mpiio.ComponentIn(s.Output())
	return found
})
