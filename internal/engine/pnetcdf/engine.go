// Package pnetcdf is the engine that drives a site's PnetCDF, through a helper. It runs only generated programs.
package pnetcdf

import (
	"cmp"
	_ "embed" // the helper's source
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

//go:embed c/helper.c
var source string

const advice = `load your site's PnetCDF module (module avail pnetcdf), install one (Debian: libpnetcdf-dev, which is for Open MPI), ` +
	`or name its MPI compiler and its folders, as in --mpicc 'mpicc -I/opt/pnetcdf/include -L/opt/pnetcdf/lib'`

// Engine is a site's PnetCDF.
type Engine struct {
	Program helper.Program
	Able    dataset.Abilities
}

func init() { gob.Register(&Engine{}) }

// New returns the engine that the settings name.
func New(s engine.Options) (engine.Engine, error) {
	program := helper.Program{MPI: s.MPI, Advice: advice, Libraries: []string{"-lpnetcdf"}}
	program.Compiler = cmp.Or(program.Compiler, "mpicc")
	return &Engine{Program: program}, nil
}

// Terms allows for launching the library anew in each spec.
func (*Engine) Terms() engine.Terms {
	return engine.Terms{Specs: "nc", NoneSuits: "no chosen spec uses PnetCDF: --engine pnetcdf is for the NC specs, and for explore", Slowdown: 8}
}

// Helper has been built by Prepare.
func (e *Engine) Helper() helper.Program { return e.Program }

// Abilities are known after Prepare.
func (e *Engine) Abilities() dataset.Abilities { return e.Able }

// Reproducer says how a C file is built.
func (*Engine) Reproducer() (header, command string) { return "pnetcdf.h", "mpicc %s -lpnetcdf" }

// Prepare builds the helper, and starts it once to find PnetCDF's version and MPI's I/O component.
func (e *Engine) Prepare(site engine.Site) (*report.Library, error) {
	switch err := e.Program.Build(site, source+table.Interpreter()); {
	case err == nil:
	case strings.Contains(err.Error(), "pnetcdf.h"), strings.Contains(err.Error(), "find -lpnetcdf"):
		return nil, fmt.Errorf("%s finds no PnetCDF: %s", e.Program.Compiler, advice)
	default:
		return nil, err
	}
	found, err := e.Program.RunProbe(site, "create a file with PnetCDF", probe)
	e.Able = dataset.Abilities{Library: dataset.PnetCDF, Version: make([]int, 2)}
	_, _ = fmt.Sscanf(found.PnetCDF, "PnetCDF %d.%d", &e.Able.Version[0], &e.Able.Version[1]) // one that cannot be read is taken for old
	if slices.Compare(e.Able.Version, []int{1, 13}) < 0 {                                     // It refuses room for a header of 2 GiB.
		e.Able.Lacks = []dataset.Option{dataset.Far}
	}
	if err == nil && found.PnetCDF == "" {
		err = errors.New("PnetCDF does not give its version")
	}
	return &found.Library, err
}

var probe = helper.NewProbe("start-pnetcdf", func(p *helper.Process, path string, found *helper.Probed) {
	about, _ := p.Call(helper.NewRequest("ncmpi_inq_libvers")) // it returns no error
	version, _, _ := strings.Cut(strings.TrimPrefix(about.Texts[0], "version = "), " ")
	found.Usable, found.PnetCDF = true, "PnetCDF "+version
	empty := dataset.Program{Steps: []dataset.Step{{Op: dataset.Open, Ranks: min(p.World.Size(), dataset.MaxRanks)}}}
	played := new(Engine).Script(empty.Repaired(dataset.PnetCDF)).Share(p.World.Rank(), path, p.Program.FileName(path)).Play(p)
	if played.Failure != nil { // The others may wait for this rank. What is wrong is for the programs to report.
		p.Stop(report.Refusal, played.Failure.Text)
	}
})

type session struct{ script.Session }

// Start launches the helpers.
func (e *Engine) Start(r engine.Rank) engine.Session {
	return &session{script.Session{Process: helper.Start(&e.Program, r.World, r.Stop), Player: e}}
}

// Open skips the spec, since PnetCDF has no file of plain bytes.
func (s *session) Open(*group.Group, string, int, collective.Hints) (engine.File, error) {
	s.Stop(judge.Unmet, "opens a file of plain bytes, which says nothing of PnetCDF")
	return nil, nil
}
