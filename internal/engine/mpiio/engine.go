// Package mpiio is the engine that drives a site's MPI-IO library, through a helper.
package mpiio

import (
	"cmp"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Specs is a label filter for the specs that can use MPI-IO. It lets a site's own topics through.
const Specs = "mpiio || !(comm,cons,lock,meta,explore,h5)"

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
	library := &report.Library{Version: e.Program.Version}
	if e.Program.OpenMPI {
		library.Family = report.OpenMPI
	}
	outcomes, err := site.Run("open a file with the MPI library", probeTask.With(probe{e, filepath.Join(site.Scratch, "probe-mpi")}), len(site.Hosts))
	for rank := range site.Hosts {
		found, _ := probeTask.Output(outcomes[rank]) // a rank has no outcome if another has stopped the job
		if found.Problem != "" {
			return library, errors.New(found.Problem)
		}
		library.Component, library.Driver = cmp.Or(found.Component, library.Component), cmp.Or(found.Driver, library.Driver)
	}
	return library, err
}

type session struct {
	engine.Rank
	*Client
	component        string
	files, transfers numbers
}

// Start launches the helpers.
func (e *Engine) Start(r engine.Rank) engine.Session { return e.start(r) }

func (e *Engine) start(r engine.Rank) *session {
	return &session{Rank: r, Client: NewClient(helper.Start(&e.Program, r.World, r.Stop)), component: e.Program.Component}
}

type probe struct {
	Engine *Engine
	Path   string // of a file to make
}

// probed has no component if the open failed, which is for the specs to report.
type probed struct{ Component, Driver, Problem string }

var probeTask = rank.Define("start-mpi", func(env *rank.Env, p probe) (found probed) {
	p.Engine.Program.Env = append(p.Engine.Program.Env, Verbose...)
	s := p.Engine.start(engine.Rank{World: env.World, Stop: func(kind report.Kind, summary string) {
		if kind == judge.Harness {
			found.Problem = summary
		}
		env.Stop(found)
	}})
	if f, err := s.open(env.World, p.Path, os.O_RDWR|os.O_CREATE, nil); err == nil {
		_ = f.Close()
	}
	s.Close()
	found.Component, found.Driver = ComponentIn(s.Output())
	return found
})

// Verbose is the variables that make a library print what ComponentIn reads.
var Verbose = []string{"OMPI_MCA_io_base_verbose=10", "ROMIO_PRINT_HINTS=1"}

// ComponentIn reads what Open MPI prints as it selects a component, and what
// ROMIO prints of its hints. MPI_File_get_info will not do: Open MPI 4.1 only repeats the request.
func ComponentIn(printed string) (component, driver string) {
	if match := regexp.MustCompile(`romio_filesystem_type\s+value = (\w+)`).FindStringSubmatch(printed); match != nil {
		driver = strings.ToLower(match[1])
	}
	switch {
	case strings.Contains(printed, "Selected io module ompio"):
		return engine.OMPIO, ""
	case strings.Contains(printed, "Selected io module romio"), strings.Contains(printed, "key = romio_"):
		return engine.ROMIO, driver
	}
	return "", ""
}
