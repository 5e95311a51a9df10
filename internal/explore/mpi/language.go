package mpi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/mpi/csource"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
)

// language is MPI-IO programs, within what a site and its library allow.
type language struct {
	limits generate.Limits
	ranks  int
	// A reproducer puts prefix before its file's name, and sets the variables of environment.
	prefix      string
	environment []string
}

// Validate plans a program, and checks that it can run here.
func (l language) Validate(p *Program) error {
	if err := p.wellFormed(); err != nil {
		return err
	}
	if p.Ranks > l.ranks {
		return fmt.Errorf("it needs %d ranks, and the run has %d", p.Ranks, l.ranks)
	}
	return l.limits.Allow(p.plan)
}

// Smaller does not plan the candidates, since most are never run, but for those that leap.
func (l language) Smaller(p *Program, f *explore.Failure) []*Program {
	if !f.Stuck() || !p.plan.Small() {
		return l.candidates(p, p.plan.Smaller())
	}
	var leaps []*Program
	if p.parent == nil {
		leaps = l.candidates(p, p.plan.Leaps())
	}
	changed := func(p *Program) []*Program { return l.candidates(p, p.plan.Smaller()) }
	size := func(p *Program) int { return len(p.plan.Lines) + p.Ranks + 4*len(p.plan.Traits) }
	return slices.Concat(leaps, library.Leaps(p, changed, l.runnable, size), changed(p))
}

func (l language) candidates(p *Program, candidates []mpiprog.Program) (programs []*Program) {
	huge := slices.Contains(p.plan.Traits, "huge")
	for _, candidate := range candidates {
		smaller := &Program{Program: candidate, parent: p.plan}
		// The sizes between a small call and a huge one take seconds each, and teach nothing.
		if !huge || l.Validate(smaller) == nil && (smaller.plan.Memory < 1<<26 || len(smaller.plan.Traits) < len(p.plan.Traits)) {
			programs = append(programs, smaller)
		}
	}
	return programs
}

// runnable passes over the candidates of a finding that are not valid.
func (l language) runnable(p *Program) bool {
	return l.Validate(p) == nil && (p.parent == nil || !p.plan.Strays(p.parent))
}

// Twins are the valid ones of the plan's.
func (l language) Twins(p *Program) (twins []*Program) {
	for _, twin := range p.plan.Twins() {
		if twin := (&Program{Program: twin}); l.Validate(twin) == nil {
			twins = append(twins, twin)
		}
	}
	return twins
}

// Alike takes a wrong read for a wrong file, and a hang for a crash.
func (l language) Alike(a, b string) bool {
	both := func(kinds ...string) bool { return slices.Contains(kinds, a) && slices.Contains(kinds, b) }
	return a == b || both(mpiprog.WrongFile, mpiprog.WrongRead) || both(explore.Hang, explore.Crash)
}

// Traits are those that the model noted.
func (l language) Traits(p *Program, _ *explore.Failure) []string { return p.plan.Traits }

// Steps words a program.
func (l language) Steps(p *Program, _ *explore.Failure) []string { return p.Text() }

// Reproducer is a C file for mpicc.
func (l language) Reproducer(p *Program, f *explore.Failure, comment []string, tries int) string {
	name, _, _ := strings.Cut(comment[0], ":")
	r := csource.Reproducer{Plan: p.plan, Fault: faultOf(f), Name: name, Comment: comment, Prefix: l.prefix, Environment: l.environment, Tries: 10 * tries}
	return r.String()
}
