// Package dataset explores a site's HDF5 or PnetCDF with generated programs.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/dataset/generate"
	"github.com/pfstest/pfstest/internal/explore/dataset/task"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	defaultRanks           = 8
	defaultDisk, leastDisk = 512 << 20, 1 << 20
)

// Runner is the explore.Runner for datasets.
type Runner struct {
	library.Runner[*Program, script.Played]
	language language
	// alone is the library with plain system calls in place of MPI-IO. It is built for the first finding.
	alone *library.Launcher[*Program, script.Played]

	used                     map[dataset.Option]bool
	calls, mostRanks, audits int
	chunks, population       int64
}

// Explore is the command. It returns the exit code.
func Explore(ctx context.Context, s *settings.Settings, replay []string) (int, error) {
	if !s.Given("ranks") && !s.Given("ranks-per-node") {
		s.Ranks = defaultRanks
	}
	in := map[string]dataset.Library{engine.HDF5Name: dataset.HDF5, engine.PnetCDFName: dataset.PnetCDF}[s.EngineName]
	return explore.Run[*Program](ctx, s, explore.Options[*Program]{Engine: s.EngineName, Replay: replay, OfLibrary: true, WellFormed: wellFormed(in)}, New)
}

// New takes the helper that the site's engine has built.
func New(_ context.Context, site *run.Site) (*Runner, error) {
	player, e := site.Engine.(script.Player), &Runner{used: map[dataset.Option]bool{}}
	e.Site, e.Helper, e.Serve, e.Name = site, player.Helper(), task.Serve, "datasets"
	e.language = language{
		player: player, able: player.Abilities(), ranks: min(len(site.ClientOf), dataset.MaxRanks), disk: site.RoomForPrograms(defaultDisk),
		prefix: e.Helper.FileName(""), environment: e.Environment(),
	}
	l := &e.language
	if l.disk < leastDisk {
		return nil, errors.New("exploring datasets needs 1 MiB on disk: raise --max-bytes, or make room")
	}
	if !site.Mount.Has(fsprobe.SparseFiles) {
		l.able.Lacks = append(slices.Clip(l.able.Lacks), dataset.Far)
	}
	e.Runnable, e.Count = func(p *Program) bool { return l.Validate(p) == nil }, e.count

	g := &generate.Generator{Abilities: l.able, Dice: random.New(uint64(site.Seed)), Disk: l.disk}
	of := func(theme generate.Theme) func(int) (*Program, bool) {
		return func(ranks int) (*Program, bool) {
			if plan := g.Program(theme, ranks); plan != nil {
				return &Program{Program: plan.Program, script: player.Script(plan)}, true
			}
			return nil, false
		}
	}
	e.Schedule = library.NewSchedule([]library.Class[*Program]{
		{New: of(generate.History), Fewest: 1, Most: 3, Share: 0.4},
		{New: of(generate.Transfers), Fewest: 1, Most: 4, Share: 0.27},
		{New: of(generate.Large), Fewest: 1, Most: 4, Share: 0.18, Late: true, Slow: true},
		{New: of(generate.History), Fewest: 4, Most: l.ranks, Share: 0.08, Late: true},
		{New: of(generate.Transfers), Fewest: 5, Most: l.ranks, Share: 0.07, Late: true},
	}, l.ranks, site.Programs > 0)
	return e, nil
}

// Language has the limits of the site.
func (e *Runner) Language() explore.Language[*Program] { return e.language }

func (e *Runner) count(p *Program) {
	e.calls, e.mostRanks = e.calls+len(p.script.Calls), max(e.mostRanks, p.script.Ranks)
	for _, c := range p.script.Calls {
		for option := range c.Options {
			e.used[option] = e.used[option] || !c.Final
		}
		if c.Op == dataset.Populate {
			e.population = max(e.population, c.Count)
		} else if c.Of != nil {
			e.chunks = max(e.chunks, c.Of.Chunks())
		}
	}
}

// Coverage says what was tried, and what was not.
func (e *Runner) Coverage() []report.Fact {
	able := e.language.able
	most := words.Count(int(e.population), "object") + " in a step"
	if able.Library == dataset.HDF5 {
		most += ", and " + words.Count(int(e.chunks), "chunk") + " in a dataset"
	}
	facts := []report.Fact{
		{Label: "covered", Text: fmt.Sprintf("%d calls of %s, by up to %d ranks, with up to %s", e.calls, able.Library, e.mostRanks, most)},
		{Label: "programs", Text: fmt.Sprintf("%d that open the file again, %d with several datasets, %d with killed writers", e.Seen["reopen"], e.Seen["datasets"], e.Seen[string(dataset.AfterKill)])},
	}
	var lacking, unused []string
	for _, s := range dataset.Settings {
		if !able.Has(s) && s.In(able.Library) {
			lacking = append(lacking, string(s.Option))
		} else if able.Has(s) && !e.used[s.Option] {
			unused = append(unused, string(s.Option))
		}
	}
	if lacking != nil {
		facts = append(facts, report.Fact{Label: "not tried", Text: strings.Join(lacking, ", ") + ", which this build or this mount lacks"})
	}
	if unused != nil {
		facts = append(facts, report.Fact{Label: "not reached", Text: strings.Join(unused, ", ")})
	}
	return facts
}
