package posix

import (
	"context"
	"slices"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/verdict/acceptance"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Reproduce tries to give a spec that has failed a C file with the same cause, and returns the facts to add to its result.
// It tries the programs that were made of the spec's own calls, and with orNew then new ones of the kind that its finding suggests.
func Reproduce(ctx context.Context, session *run.Run, recorded []program.Program, orNew bool, result *report.Spec) []report.Fact {
	promised, f := session.Site.Contract(), result.Finding
	if f == nil {
		return nil
	} else if f.Stale { // The measurement is stricter than the model, and has its own bound.
		aspect := judge.AspectOf(f.Kind)
		promised, recorded = contract.Contract{SeveralClients: true}.WithBound(aspect, session.Site.Promised().Stale[aspect]), afterChange(aspect)
	}
	runner, err := newRunner(session.Site, promised, min(len(session.Site.ClientOf), fewRanks))
	if err != nil {
		return nil // with no room for programs, the spec has no C file
	}
	var programs []program.Program
	for _, p := range recorded {
		if !f.Stale {
			p = runner.place(p)
		}
		if p = model.WithPauses(p, runner.generator.Rules); runner.Language().Validate(p) == nil {
			programs = append(programs, p)
		}
	}
	sameCause := func(_ program.Program, found *report.Spec) bool {
		if f.Stale {
			return found.Finding != nil && found.Finding.Kind != report.Refusal
		}
		return acceptance.Title(found.Faults()[0]) == acceptance.Title(result.Faults()[0])
	}
	// A new program is not made of the spec's calls, so it takes more to tie it to the spec's fault.
	alike := func(p program.Program, found *report.Spec) bool {
		switch {
		case !sameCause(p, found):
			return false
		case f.Kind == report.Refusal:
			return found.Finding.Call == f.Call
		case f.OtherClient:
			return len(runner.Clients(p)) > 1
		}
		return f.Kind != report.LockNotHeld || len(program.Ranks(p.Steps)) > 1
	}
	const tries = 4
	if facts := explore.Reproduce[program.Program](ctx, session, Name, runner, slices.Repeat(programs, tries), sameCause, result); facts != nil || !orNew || f.Stale || session.Site.Stuck() {
		return facts
	}
	return explore.Reproduce[program.Program](ctx, session, Name, runner, runner.suggestedBy(f), alike, result)
}

// suggestedBy generates programs of the workloads that make the calls which a finding is about.
func (e *Runner) suggestedBy(f *report.Finding) (programs []program.Program) {
	var workloads []generate.Workload
	switch {
	case f.Kind == report.LockNotHeld:
		workloads = []generate.Workload{generate.Locks}
	case f.AboutAName(), f.Kind == report.Refusal && (f.Call == "open" || f.Errno == "ESTALE" || f.Errno == "ENOENT"):
		workloads = []generate.Workload{generate.Names, generate.NameRaces}
	case f.Kind == report.StaleAttribute:
		workloads = []generate.Workload{generate.Attributes}
	case f.Kind == report.NotAtomic:
		workloads = []generate.Workload{generate.SmallChanges, generate.DataRaces}
	case f.AboutData(), f.Kind == report.SkippedData:
		workloads = []generate.Workload{generate.Short}
	default:
		return nil
	}
	for _, p := range plainest(f) {
		if p = model.WithPauses(e.place(p), e.generator.Rules); e.Language().Validate(p) == nil {
			programs = append(programs, p)
		}
	}
	const enough = 256
	for g := generate.New(e.generator.Target, uint64(e.site.Seed), workloads...); len(programs) < enough; {
		p, _ := g.Next()
		programs = append(programs, p)
	}
	return programs
}

// place gives the steps of a spec's ranks to those of a job, and keeps apart as many clients as it can.
func (e *Runner) place(p program.Program) program.Program {
	p.Steps = slices.Clone(p.Steps)
	taken := map[int]int{} // how many ranks of each client have a part
	parts := map[int]int{}
	for _, rank := range program.Ranks(p.Steps) {
		client := e.site.ClientOf[rank] % (slices.Max(e.placement.clientOf) + 1)
		var choices []int
		for part, of := range e.placement.clientOf {
			if of == client {
				choices = append(choices, part)
			}
		}
		parts[rank] = choices[taken[client]%len(choices)]
		taken[client]++
	}
	for i, s := range p.Steps {
		p.Steps[i].Rank = parts[s.Rank]
	}
	return p
}
