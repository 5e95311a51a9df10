// Package mpiio is the engine that drives a site's MPI-IO library, through a helper.
package mpiio

import (
	"cmp"
	"encoding/gob"
	"os"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/report"
)

// Specs is a label filter for the specs that can use MPI-IO. It lets a site's own topics through.
const Specs = "mpiio || !(comm,cons,lock,meta,explore,h5,nc)"

// Engine is a site's MPI library.
type Engine struct{ Program helper.Program }

func init() { gob.Register(&Engine{}) }

// New returns the engine that the settings name.
func New(s engine.Options) (engine.Engine, error) {
	program := helper.Program{MPI: s.MPI, Advice: helper.MPIAdvice + "--mpicc"}
	program.Compiler = cmp.Or(program.Compiler, "mpicc")
	return &Engine{program}, nil
}

// Terms allows for launching the library anew in each phase of a spec.
func (*Engine) Terms() engine.Terms {
	return engine.Terms{
		Specs: Specs, NoneSuits: "no chosen spec uses MPI-IO: --engine mpi is for the COLL, MPIIO, HINT, STRIPE, FLUSH and BIG specs, and CONS-08",
		Unused: "makes no MPI-IO call, so it says nothing of the library", Slowdown: 6, UndefinedHoles: true, MayIgnoreHints: true,
	}
}

// Prepare builds the helper, and starts it once to find the component that it uses on the mount.
func (e *Engine) Prepare(site engine.Site) (*report.Library, error) {
	if err := e.Program.Build(site, Source); err != nil {
		return nil, err
	}
	found, err := e.Program.RunProbe(site, "open a file with the MPI library", probe)
	return &found.Library, err
}

var probe = helper.NewProbe("start-mpi", func(p *helper.Process, path string, found *helper.Probed) {
	found.Usable = true
	s := &session{Client: NewClient(p)}
	if f, err := s.open(p.World, path, os.O_RDWR|os.O_CREATE, nil); err == nil {
		_ = f.Close()
	}
})

type session struct {
	*Client
	journal          *journal.Writer
	files, transfers numbers
}

// Start launches the helpers.
func (e *Engine) Start(r engine.Rank) engine.Session {
	return &session{Client: NewClient(helper.Start(&e.Program, r.World, r.Stop)), journal: r.Journal}
}
