// Package model says which results a history may have, for every byte, size,
// name and errno. It keeps the set of states that some order of the calls leads
// to, and a file's content as extents, so a far offset costs nothing.
package model

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
)

// mostStates bounds the work of a check. A program that needs more is refused.
const mostStates = 64

// Model is what may be in a folder after some steps. It is a value: a copy is not affected by Add.
type Model struct {
	rules  *Rules
	states []*state
	steps  int
}

// New is the model of an empty folder.
func New(rules Rules) Model { return Model{rules: &rules, states: []*state{newState()}} }

// Add follows one step, or one whole race, whatever its results. If they are undefined, it changes nothing.
func (m *Model) Add(steps ...program.Step) error {
	groups := []history.Group{{Events: history.History{{Step: &steps[0], Number: m.steps + 1, Client: m.rules.ClientOf[steps[0].Rank]}}}}
	if len(steps) > 1 {
		groups = history.Plan(steps, m.steps, m.rules.ClientOf).Groups()
	}
	next := *m
	for _, group := range groups {
		if _, err := next.follow(group); err != nil {
			return err
		}
	}
	*m = next
	return nil
}

func (m *Model) follow(group history.Group) (*race, error) {
	r, err := m.play(group)
	if err != nil {
		return nil, err
	}
	return r, m.finish(r)
}

func (m *Model) finish(r *race) error {
	var states []*state
	r.blurOutcomes()
	for _, o := range r.orders {
		if !slices.ContainsFunc(states, func(s *state) bool { return reflect.DeepEqual(s, o.state) }) {
			states = append(states, o.state)
		}
		if len(states) > mostStates {
			return errors.New("it leaves too many possible states")
		}
	}
	m.states = states
	for i := range r.Events {
		m.steps = max(m.steps, r.Events[i].Number)
	}
	return nil
}

// Validate says why a program cannot be checked under the rules. If it can, it
// returns whether each step may fail on a correct filesystem.
func Validate(p program.Program, rules Rules) (mayFail []bool, err error) {
	if err := p.Validate(len(rules.ClientOf)); err != nil {
		return nil, err
	}
	m, mayFail := New(rules), make([]bool, len(p.Steps))
	for _, group := range history.Plan(p.Steps, 0, rules.ClientOf).Groups() {
		r, err := m.follow(group)
		if err != nil {
			return nil, fmt.Errorf("the result of step %d is not defined under %s consistency: %w", m.steps+1, rules.Consistency, err)
		}
		for i, e := range group.Events {
			if e.IsCall() {
				mayFail[e.Number-1] = e.Unreturned || slices.ContainsFunc(r.orders, func(o order) bool { return o.allowed[i].Errnos != nil })
			}
		}
	}
	return mayFail, nil
}

// WithPauses is the program with a pause before each step that the contract would otherwise let see the old state.
func WithPauses(p program.Program, rules Rules) program.Program {
	m, phases := New(rules), p.Phases()
	p.Steps = nil
	for _, phase := range phases {
		together := 1
		if phase.IsRace() {
			together = len(phase.Steps)
		}
		for steps := range slices.Chunk(phase.Steps, together) {
			if pause := rules.Pausing(steps[0]); errors.Is(m.Add(steps...), ErrMayBeStale) && m.Add(pause) == nil {
				p.Steps, _ = append(p.Steps, pause), m.Add(steps...) // Validate finds any error.
			}
			p.Steps = append(p.Steps, steps...)
		}
	}
	return p
}

// Descriptor is an open file or a mapping, as a generator needs to know it.
type Descriptor struct {
	program.Process
	FD    int
	Flags program.Flags
	File  File
	// From and To are the range of a mapping. To is 0 for a descriptor.
	From, To int64
}

// File is a file in one of the possible states.
type File struct {
	Inode    int
	IsFolder bool
	Size     int64
	Content  Content
}

func (s *state) describe(inode int) File {
	f := s.files[inode]
	if f == nil {
		return File{}
	}
	return File{inode, f.kind == folder, f.size, f.content}
}

// Descriptors lists those that are open, the oldest first.
func (m Model) Descriptors() []Descriptor {
	s := m.states[0]
	open := make([]Descriptor, 0, len(s.descriptors))
	for _, fd := range s.descriptors {
		if d := s.describeOpen(fd); d.FD != 0 {
			open = append(open, d)
		}
	}
	return open
}

// Descriptor is one of a process's. Its FD is 0 if it is not open.
func (m Model) Descriptor(of program.Process, number int) Descriptor {
	return m.states[0].describeOpen(m.states[0].held(of, number))
}

func (s *state) describeOpen(fd descriptor) Descriptor {
	d := s.descriptions[fd.description]
	if fd.number == 0 || d.failed || d.lost {
		return Descriptor{Process: fd.Process}
	}
	return Descriptor{fd.Process, fd.number, d.flags, s.describe(d.inode), fd.from, fd.to}
}

// Named is the file that a name leads to. Its inode is 0 if there is none.
func (m Model) Named(name string) File {
	at, _ := m.states[0].resolve(name, true, nil)
	return m.states[0].describe(at.inode)
}

// Exists reports whether anything has the name.
func (m Model) Exists(name string) bool {
	at, _ := m.states[0].resolve(name, false, nil)
	return at.inode != 0
}
