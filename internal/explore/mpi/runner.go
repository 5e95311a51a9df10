// Package mpi explores a site's MPI-IO library with generated programs.
package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

const (
	// defaultRanks is past 16, where libraries begin to choose several aggregators by themselves.
	defaultRanks = 20
	// defaultDisk has room for one call of more than 4 GiB.
	defaultDisk = 5 << 30
	leastDisk   = 1 << 20
)

// Runner is the explore.Runner for MPI-IO.
type Runner struct {
	library.Runner[*Program, task.Played]
	limits   generate.Limits
	language language

	calls, mostRanks, controls int
}

// Explore is the command. It returns the exit code.
func Explore(ctx context.Context, s *settings.Settings, replay []string) (int, error) {
	if !s.Given("ranks") && !s.Given("ranks-per-node") {
		s.Ranks = defaultRanks
	}
	return explore.Run[*Program](ctx, s, explore.Options[*Program]{Engine: engine.MPIName, Replay: replay, OfLibrary: true, WellFormed: (*Program).wellFormed}, New)
}

// New finds out what the library and the nodes allow.
func New(ctx context.Context, site *run.Site) (*Runner, error) {
	e := &Runner{}
	e.Site, e.Helper, e.Serve, e.Name = site, site.Engine.(*mpiio.Engine).Program, task.Serve, "mpi"
	e.limits = generate.Limits{Disk: site.RoomForPrograms(defaultDisk), FileSize: 1 << 36}
	if e.limits.Disk < leastDisk {
		return nil, errors.New("exploring MPI-IO needs 1 MiB on disk: raise --max-bytes, or make room")
	}
	if !site.Mount.Has(fsprobe.SparseFiles) {
		e.limits.FileSize = e.limits.Disk
	}
	if err := e.probe(ctx); err != nil {
		e.Close()
		return nil, err
	}
	ranks := min(len(site.ClientOf), mpiprog.MaxRanks)
	e.language = language{e.limits, ranks, e.Helper.FileName(""), e.Environment()}
	e.Runnable, e.Count = e.language.runnable, e.count
	e.Schedule = library.NewSchedule(classes(generate.New(site.Seed, e.limits), ranks), ranks, site.Programs > 0)
	return e, nil
}

func classes(g *generate.Generator, ranks int) []library.Class[*Program] {
	of := func(theme generate.Theme) func(int) (*Program, bool) {
		return func(ranks int) (*Program, bool) {
			if plan := g.Program(theme, ranks); plan != nil {
				return &Program{Program: plan.Program, plan: plan}, true
			}
			return nil, false
		}
	}
	return []library.Class[*Program]{
		// Most faults need only one rank, whose programs run five times as fast.
		{New: of(generate.Types), Fewest: 1, Most: 1, Share: 0.13},
		{New: of(generate.Calls), Fewest: 1, Most: 1, Share: 0.13},
		{New: of(generate.Types), Fewest: 2, Most: 4, Share: 0.13},
		{New: of(generate.Calls), Fewest: 2, Most: 4, Share: 0.15},
		{New: of(generate.Racing), Fewest: 2, Most: 4, Share: 0.05, Repeats: 3},
		{New: of(generate.Mixed), Fewest: 1, Most: 7, Share: 0.07, Late: true},
		{New: of(generate.Types), Fewest: 5, Most: 9, Share: 0.04, Late: true},
		{New: of(generate.Types), Fewest: max(10, ranks-4), Most: ranks, Share: 0.04, Late: true},
		{New: of(generate.Failing), Fewest: 1, Most: 4, Share: 0.04, Late: true},
		{New: of(generate.Wide), Fewest: 1, Most: 3, Share: 0.04, Late: true},
		{New: of(generate.Huge), Fewest: 1, Most: 2, Share: 0.2, Late: true, Slow: true},
	}
}

// probe leaves out the optional features that the library refuses on this mount.
func (e *Runner) probe(ctx context.Context) (err error) {
	accepts := func(options mpiprog.Options, step mpiprog.Step) bool {
		open := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mpiprog.ReadWrite | mpiprog.Creating}}
		p := &Program{Program: mpiprog.Program{Ranks: 1, Options: options, Steps: []mpiprog.Step{open, step}}}
		_ = p.wellFormed() // it is a constant
		f, failure := e.Play(ctx, p, library.Round{Title: "start the MPI library", Folders: e.Site.Scratch})
		e.limits.LargeCounts = e.limits.LargeCounts || p.standard >= 4
		if err = cmp.Or(err, failure); f != nil && f.Stuck() && blame.Of(&f.Result) == blame.Filesystem {
			err = &run.TaskError{Spec: f.Result}
		}
		return f == nil || f.Symptom != mpiprog.Refusal
	}
	ints := datatype.Named(datatype.Int)
	e.limits.Atomic = accepts(mpiprog.Options{}, mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetAtomicity, Value: 1}})
	e.limits.External32 = err == nil &&
		accepts(mpiprog.Options{External32: true}, mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: ints}, Parts: []mpiprog.Part{{Type: ints}}})
	// A library may make a copy of each buffer, and the page cache a third.
	e.limits.Memory = e.Memory / 4
	return err
}

// Language has the limits that the probe found.
func (e *Runner) Language() explore.Language[*Program] { return e.language }

func (e *Runner) count(p *Program) {
	for _, name := range p.plan.Functions() {
		e.Seen[name]++
	}
	for _, l := range p.plan.Lines {
		if slices.Contains(mpiprog.Functions(), l.Function(l.Calls[0])) {
			e.calls += len(l.Calls)
		}
	}
	e.mostRanks = max(e.mostRanks, p.Ranks)
}

// Coverage says what was tried, and what was not.
func (e *Runner) Coverage() []report.Fact {
	facts := []report.Fact{
		{Label: "covered", Text: fmt.Sprintf("%d calls of MPI-IO, by up to %d ranks", e.calls, e.mostRanks)},
		{Label: "programs", Text: fmt.Sprintf("%d with nested types, %d with a race, %d with an I/O error, %d with a call of 1 GiB or more, %d with a type that spans 2 GiB or more",
			e.Seen["nested"], e.Seen["race"], e.Seen["io-error"], e.Seen["huge"], e.Seen["wide"])},
	}
	var lacking []string
	for _, feature := range []struct {
		tried bool
		text  string
	}{
		{e.limits.LargeCounts, "the functions for large counts, which need MPI 4"},
		{e.limits.Atomic, "atomic mode, which the library refuses here"},
		{e.limits.External32, "external32, which the library refuses"},
		{e.Seen["huge"] > 0, "calls of 2 GiB and more, which need time, memory and --max-bytes"},
		{e.Seen["io-error"] > 0, "I/O errors on one rank"},
		{e.mostRanks > 16, "more than 16 ranks"},
	} {
		if !feature.tried {
			lacking = append(lacking, feature.text)
		}
	}
	if unused := slices.DeleteFunc(slices.Clone(mpiprog.Functions()), func(name string) bool { return e.Seen[name] > 0 }); len(unused) > 0 {
		lacking = append(lacking, strings.Join(unused, ", "))
	}
	if lacking != nil {
		facts = append(facts, report.Fact{Label: "not tried", Text: strings.Join(lacking, "\n")})
	}
	return facts
}
