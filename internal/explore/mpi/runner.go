// Package mpi explores a site's MPI-IO library with generated programs.
package mpi

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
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
	site     *run.Site
	limits   generate.Limits
	language language
	launcher
	*schedule
}

// Explore is the command. It returns the exit code.
func Explore(ctx context.Context, s *settings.Settings, replay []string) (int, error) {
	if !s.Given("ranks") && !s.Given("ranks-per-node") {
		s.Ranks = defaultRanks
	}
	return explore.Run[*Program](ctx, s, explore.Options[*Program]{Engine: engine.MPIName, Replay: replay, WellFormed: (*Program).wellFormed}, New)
}

// New builds the helper, and finds out what the library and the nodes allow.
func New(ctx context.Context, site *run.Site) (*Runner, error) {
	e := &Runner{site: site, launcher: launcher{site: site, helper: helper.Program{MPI: site.MPI, Advice: helper.MPIAdvice + "--mpicc"}}}
	e.helper.Compiler = cmp.Or(e.helper.Compiler, "mpicc")
	if err := e.helper.Build(site.ForEngine(ctx), mpiio.Source); err != nil {
		return nil, err
	}
	e.limits = generate.Limits{Disk: cmp.Or(site.MaxBytes, defaultDisk), FileSize: 1 << 36}
	if site.Mount.TotalBytes > 0 {
		e.limits.Disk = min(e.limits.Disk, site.Mount.FreeBytes/2)
	}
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
	environment := slices.DeleteFunc(e.helper.Behaviour(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !provenance.Allowed(name)
	})
	e.language = language{e.limits, len(site.ClientOf), site.For, e.helper.FileName(""), environment}
	e.schedule = newSchedule(generate.New(site.Seed, e.limits), len(site.ClientOf), cmp.Or(site.For, explore.DefaultTime), site.Programs > 0)
	return e, nil
}

// probe leaves out the optional features that the library refuses on this mount.
func (e *Runner) probe(ctx context.Context) (err error) {
	accepts := func(options mpiprog.Options, step mpiprog.Step) bool {
		open := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mpiprog.ReadWrite | mpiprog.Creating}}
		plan, _ := mpiprog.Program{Ranks: 1, Options: options, Steps: []mpiprog.Step{open, step}}.Plan()
		f, failure := e.run(ctx, plan, round{title: "start the MPI library", size: 1, folders: e.site.Scratch})
		if err = cmp.Or(err, failure); f != nil && stuck(f) && blame.Of(&f.Result) == blame.Filesystem {
			err = &run.TaskError{Spec: f.Result}
		}
		return f == nil || f.Symptom != mpiprog.Refusal
	}
	ints := datatype.Named(datatype.Int)
	e.limits.Atomic = accepts(mpiprog.Options{}, mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetAtomicity, Value: 1}})
	e.limits.External32 = err == nil &&
		accepts(mpiprog.Options{External32: true}, mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: ints}, Parts: []mpiprog.Part{{Type: ints}}})
	// A library may make a copy of each buffer, and the page cache a third.
	e.limits.LargeCounts, e.limits.Memory = e.standard >= 4, e.memory/4
	return err
}

// Language has the limits that the probe found.
func (e *Runner) Language() explore.Language[*Program] { return e.language }

// Run runs a batch in the processes of the last one, if they will do.
func (e *Runner) Run(ctx context.Context, batch explore.Batch[*Program]) (findings []*explore.Failure, err error) {
	r := round{title: batch.Title, folders: e.site.Scratch, quick: !batch.Fresh, mountCounts: batch.Stall == 0, shrinking: !batch.New}
	for _, p := range batch.Programs {
		r.size = max(r.size, p.Ranks)
	}
	if batch.Fresh && (e.size != r.size || !e.ranOnly(batch.Programs[0].plan)) {
		e.Close()
	}
	start := time.Now()
	for i, p := range batch.Programs {
		f := explore.NotJudged
		if e.runnable(p) {
			if f, err = e.inBatch(ctx, p.plan, r); err != nil {
				return nil, err
			}
		}
		if findings = append(findings, f); f != nil && !e.ranOnly(p.plan) && mayBeDelayed(f) {
			findings, err = e.traceBack(ctx, batch.Programs[:i+1], findings, r)
			break
		}
		if f != nil && f != explore.NotJudged && (batch.UntilFound || stuck(f)) || time.Since(start) > batch.Limit {
			break
		}
	}
	for i := 0; i < len(findings) && batch.New; i++ {
		e.ran(batch.Programs[i].plan, findings[i])
	}
	return findings, err
}

// runnable passes over the candidates of a finding that are not valid.
func (e *Runner) runnable(p *Program) bool {
	return e.language.Validate(p) == nil && (p.parent == nil || !p.plan.Strays(p.parent))
}

// mayBeDelayed reports a crash that looks like the late effect of a broken heap: in the allocator, or in a call that moves no data.
func mayBeDelayed(f *explore.Failure) bool {
	return f.Result.Verdict == report.Crash && (brokenHeap.MatchString(f.Seen) || !movesData.MatchString(f.Seen))
}

var (
	brokenHeap = regexp.MustCompile(`free\b|alloc\b|corrupt|munmap_chunk`)
	movesData  = regexp.MustCompile(`in MPI_(File_i?(read|write)|Wait|Test)`)
)

// traceBack moves a crash to the latest of the programs that crashes new processes by itself, if one does.
func (e *Runner) traceBack(ctx context.Context, programs []*Program, findings []*explore.Failure, r round) ([]*explore.Failure, error) {
	const mostSuspects, runs = 8, 10
	last := len(findings) - 1
	crash := findings[last]
	findings[last] = nil
	for i, suspects := last, 0; i >= 0 && suspects < mostSuspects; i-- {
		if !e.runnable(programs[i]) || i < last && (programs[i] == programs[i+1] || !programs[i].plan.Small()) {
			continue
		}
		suspects++
		for range runs {
			f, err := e.inBatch(ctx, programs[i].plan, r)
			if err != nil || f != nil && f.Symptom == explore.Crash {
				return append(findings[:i], f), err
			}
		}
	}
	crash.Result.Add("note", "an earlier program in the same processes may have brought it about")
	return append(findings[:last], crash), nil
}

// In a small program, so long without progress is a hang of the library's. The first time must leave no doubt, since it may not come again.
const firstStall, knownStall = 10 * time.Second, 3 * time.Second

// inBatch runs one of a batch's programs. A new one is ended early only if it may have met a hang that is known.
func (e *Runner) inBatch(ctx context.Context, plan *mpiprog.Plan, r round) (*explore.Failure, error) {
	r.quick = r.quick && (r.shrinking || e.mayHang(plan))
	switch {
	case e.site.Given("stall") || !plan.Small():
	case r.shrinking || slices.Contains(plan.Traits, "io-error"):
		r.libraryStall = knownStall
	default:
		r.libraryStall = firstStall
	}
	return e.run(ctx, plan, r)
}

// Clients numbers those that the library's processes use.
func (e *Runner) Clients(p *Program) (clients []int) {
	for rank, node := range e.place(p.Ranks, false) {
		clients = append(clients, e.site.ClientAt(node, rank%len(e.site.Scratch)))
	}
	return slices.Compact(slices.Sorted(slices.Values(clients)))
}

// Place cannot move them.
func (e *Runner) Place(*Program, []int) (undo func()) { return nil }

// Generate returns programs of the class that has the current time slice.
func (e *Runner) Generate() (programs []*Program) {
	plans, changed := e.next()
	if changed { // also so that no leak, and nothing left by a planted failure, lasts long
		e.Close()
	}
	for _, plan := range plans {
		programs = append(programs, &Program{Program: plan.Program, plan: plan})
	}
	return programs
}

// Coverage says what was tried, and what was not.
func (e *Runner) Coverage() []report.Fact {
	facts := e.covered()
	var lacking []string
	for _, feature := range []struct {
		tried bool
		text  string
	}{
		{e.limits.LargeCounts, "the functions for large counts, which need MPI 4"},
		{e.limits.Atomic, "atomic mode, which the library refuses here"},
		{e.limits.External32, "external32, which the library refuses"},
		{e.seen["huge"] > 0, "calls of 2 GiB and more, which need time, memory and --max-bytes"},
		{e.seen["io-error"] > 0, "I/O errors on one rank"},
		{e.mostRanks > 16, "more than 16 ranks"},
	} {
		if !feature.tried {
			lacking = append(lacking, feature.text)
		}
	}
	if unused := slices.DeleteFunc(slices.Clone(mpiprog.Functions()), func(name string) bool { return e.seen[name] > 0 }); len(unused) > 0 {
		lacking = append(lacking, strings.Join(unused, ", "))
	}
	if lacking != nil {
		facts = append(facts, report.Fact{Label: "not tried", Text: strings.Join(lacking, "\n")})
	}
	return facts
}
