// Package hdf5 is the engine that drives a site's parallel HDF5, through a helper.
package hdf5

import (
	"cmp"
	_ "embed" // the helper's source
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

//go:embed c/helper.c
var source string

// DefaultCompiler is the compiler wrapper of a parallel HDF5.
const DefaultCompiler = "h5pcc"

// serialMark is in the compiler's error if its HDF5 has no MPI driver.
const serialMark = "pfstest-serial-hdf5"

const advice = `load your site's parallel HDF5 module (module avail hdf5), install one (Debian: libhdf5-mpich-dev or ` +
	`libhdf5-openmpi-dev; RHEL: hdf5-mpich-devel or hdf5-openmpi-devel), or name its compiler wrapper with --h5cc`

// Engine is a site's parallel HDF5.
type Engine struct {
	Program helper.Program
	Able    dataset.Abilities
}

func init() { gob.Register(&Engine{}) }

// New returns the engine that the settings name.
func New(s engine.Options) (engine.Engine, error) {
	if s.MPI.Compiler != "" {
		return nil, errors.New("--engine hdf5 takes no --mpicc: HDF5's own compiler wrapper, --h5cc, decides the MPI library")
	}
	program := helper.Program{MPI: s.MPI, Advice: advice}
	// Only a script opens a file serially, and whether the mount has flock is for LOCK-08 to say.
	program.Variables = []string{"HDF5_USE_FILE_LOCKING=FALSE"}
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
	compiler := e.Program.Compiler
	switch err := e.Program.Build(site, source+table.Interpreter()); {
	case err == nil:
	case strings.Contains(err.Error(), serialMark):
		return nil, fmt.Errorf("%s belongs to a serial HDF5, which cannot use MPI: %s", compiler, advice)
	case strings.Contains(err.Error(), "H5pubconf.h"):
		return nil, fmt.Errorf("%s finds no HDF5 headers: %s", compiler, advice)
	default:
		return nil, err
	}
	found, err := e.Program.RunProbe(site, "create a file with HDF5", probe)
	e.Able = dataset.Abilities{Library: dataset.HDF5, Version: make([]int, 3)}
	_, _ = fmt.Sscanf(found.HDF5, "HDF5 %d.%d.%d", &e.Able.Version[0], &e.Able.Version[1], &e.Able.Version[2]) // the helper has printed it
	if os.Getenv("HDF5_MPI_OPT_TYPES") != "" {                                                                 // It may turn collective I/O off, which filters need.
		e.Able.Lacks = dataset.Filters
	} else if !found.Deflate {
		e.Able.Lacks = []dataset.Option{dataset.Deflate}
	}
	return &found.Library, err
}

// Helper has been built by Prepare.
func (e *Engine) Helper() helper.Program { return e.Program }

// Abilities are known after Prepare.
func (e *Engine) Abilities() dataset.Abilities { return e.Able }

// Reproducer says how a C file is built.
func (*Engine) Reproducer() (header, command string) { return "hdf5.h", "h5pcc %s" }

var probe = helper.NewProbe("start-hdf5", func(p *helper.Process, path string, found *helper.Probed) {
	about, err := p.Call(request("H5open", 0))
	if err != nil {
		p.Stop(judge.Harness, err.Error())
	}
	found.Usable, found.HDF5, found.Deflate = true, about.Texts[0], about.Value != 0
	if f, err := (&Session{Session: script.Session{Process: p}}).OpenFile(path, os.O_RDWR|os.O_CREATE, Access{}, nil); err == nil {
		_ = f.Close()
	}
})

// Session is the engine in one rank. All ranks of the job make each of its calls together.
type Session struct {
	script.Session
	journal *journal.Writer
}

// Start launches the helpers.
func (e *Engine) Start(r engine.Rank) engine.Session {
	return &Session{script.Session{Process: helper.Start(&e.Program, r.World, r.Stop), Player: e}, r.Journal}
}

// Open skips the spec, since HDF5 has no file of plain bytes.
func (s *Session) Open(*group.Group, string, int, collective.Hints) (engine.File, error) {
	s.Stop(judge.Unmet, "opens a file of plain bytes, which says nothing of HDF5")
	return nil, nil
}
