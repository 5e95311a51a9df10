package mpi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/csource"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
)

// Program is a program, and its plan once that has been made.
type Program struct {
	mpiprog.Program
	plan *mpiprog.Plan
	// These are set in the candidates of a finding.
	parent   *mpiprog.Plan
	shrinkBy time.Time
}

// wellFormed makes the plan.
func (p *Program) wellFormed() (err error) {
	if p == nil {
		return errors.New("it holds no program")
	}
	if p.plan == nil {
		if p.plan, err = p.Plan(); err != nil {
			return fmt.Errorf("it is no program that MPI allows: %w", err)
		}
	}
	return nil
}

// language is MPI-IO programs, within what a site and its library allow.
type language struct {
	limits generate.Limits
	ranks  int
	budget time.Duration // of the exploration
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

// Smaller does not plan the candidates, since most are never run. It allows a finding
// less time than the exploration would, since a library may have dozens of causes.
func (l language) Smaller(p *Program, f *explore.Failure) (programs []*Program) {
	candidates, deadline, huge := p.plan.Smaller(), p.shrinkBy, slices.Contains(p.plan.Traits, "huge")
	if deadline.IsZero() {
		if deadline = time.Now().Add(max(20*time.Second, l.budget/40)); stuck(f) && !huge {
			candidates = append(p.plan.Leaps(), candidates...)
		}
	} else if time.Now().After(deadline) {
		return nil
	}
	for _, candidate := range candidates {
		smaller := &Program{Program: candidate, parent: p.plan, shrinkBy: deadline}
		// The sizes between a small call and a huge one take seconds each, and teach nothing.
		if !huge || l.Validate(smaller) == nil && (smaller.plan.Memory < 1<<26 || len(smaller.plan.Traits) < len(p.plan.Traits)) {
			programs = append(programs, smaller)
		}
	}
	return programs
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
