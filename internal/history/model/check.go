package model

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Violation is a result that the model does not allow.
type Violation struct {
	judge.Finding
	// Symptom is coarser than the kind, as one fault shows in several ways.
	Symptom string
	// Step is the call's index, which is its number less one. Follows is that of the last change that bears on it, or -1.
	Step, Follows int
	// Allowed is what the step may give, when the steps of Given have given just that.
	Allowed []Allowed
	Given   map[int]Allowed
	// WrongAt is the position of the first wrong byte that was read, for each of Allowed, or -1.
	WrongAt []int64
	// Offset is that in the file of the wrong bytes that Seen speaks of, or -1.
	Offset         int64
	Expected, Seen string
	// SeenErrno is the error that the step gave, whatever kind of finding that makes it.
	SeenErrno unix.Errno
	// Resumed says that a write of the program was short or interrupted.
	Resumed bool
	// Unreturned lists the steps that did not return.
	Unreturned []int
}

// checker follows one history.
type checker struct {
	Model
	data  program.Bytes
	given map[int]Allowed
	// raced says that one of those results tells how a race went.
	raced bool
	// past holds every state so far, to tell older data from junk.
	past []*state
}

// Check returns the first finding in a history, or nil. Where the rules leave a result undefined, the finding is of the kind Harness.
func Check(h history.History, rules Rules, data program.Bytes) *Violation {
	// A full disk may show only at a later sync, so any excuse comes first.
	if f := FirstExcuse(h); f != nil {
		return f
	}
	c := checker{Model: New(rules), data: data, given: map[int]Allowed{}}
	for _, group := range h.Groups() {
		r, err := c.play(group)
		if err == nil {
			if f := c.narrow(r); f != nil {
				f.noteCircumstances(h)
				return f
			}
			err = c.finish(r)
		}
		if err != nil {
			return &Violation{Finding: judge.Finding{Kind: judge.Harness}, Symptom: "harness", Step: c.steps, Expected: "a valid program", Seen: err.Error()}
		}
		c.past = append(c.past, c.states...)
	}
	return nil
}

func (f *Violation) noteCircumstances(h history.History) {
	for _, e := range h {
		if f.Resumed = f.Resumed || slices.ContainsFunc(e.Results, func(r program.Result) bool { return r.Resumed }); e.Unreturned {
			f.Unreturned = append(f.Unreturned, e.Number-1)
		}
	}
}

// narrow keeps the orders that explain the results. It blames a result that
// no order allows before one that only clashes with others.
func (c *checker) narrow(r *race) *Violation {
	for i := range r.Events {
		if f := c.test(r, i); f != nil {
			return f
		}
	}
	narrowed := false
	for i, e := range r.Events {
		if e.Results == nil || r.mayBeTorn(i) {
			continue
		}
		seen, kept := e.Results[0], r.orders
		if len(kept) > 1 || narrowed { // Otherwise it has just been tested against that one order.
			kept = slices.DeleteFunc(slices.Clone(kept), func(o order) bool { return !o.allowed[i].admits(c.data, seen) })
		}
		if len(kept) == 0 {
			return c.test(r, i)
		}
		pinned := e.Call.Class() == program.Reads && e.Call.Uses(program.HasOffset) && c.pin(r, kept, seen)
		if pinned || len(kept) < len(r.orders) {
			c.given[e.Number-1], narrowed = kept[0].allowed[i].exactly(c.data, seen), true
			c.raced = c.raced || r.isRace() || e.Call.Observes()
		}
		r.orders = kept
	}
	for i, e := range r.Events {
		if narrowed && e.Results != nil && r.mayBeTorn(i) {
			if f := c.test(r, i); f != nil {
				return f
			}
		}
	}
	return nil
}

// test compares an event's results with what the remaining orders allow.
func (c *checker) test(r *race, i int) *Violation {
	if r.Events[i].Results == nil {
		return nil
	}
	alternatives := r.alternatives(i)
	for _, seen := range r.Events[i].Results {
		if !slices.ContainsFunc(alternatives, func(a Allowed) bool { return a.admits(c.data, seen) }) {
			return c.describe(r, i, alternatives, seen)
		}
	}
	return nil
}

// pin settles bytes that a race had left open, since all later readers must agree with this one.
func (c *checker) pin(r *race, orders []order, seen program.Result) (pinned bool) {
	step := r.Events[0]
	if step.Count > 1 && step.Stride != step.Length || len(seen.Runs) == 0 {
		return false
	}
	for _, o := range orders {
		if !slices.ContainsFunc(o.allowed[0].Content, func(e Extent) bool { return len(e.Sources) > 1 }) {
			continue
		}
		d, _, _ := r.call(o.state, 0).description(step.FD)
		if f := o.state.file(d.inode); !f.unsure {
			exact, _, _ := o.allowed[0].Content.explain(c.data, seen.Runs)
			f.content, pinned = f.content.replacing(step.Offset, exact, 0, seen.Runs[len(seen.Runs)-1].To), true
			o.state.put(d.inode, f)
		}
	}
	return pinned
}

func (a Allowed) admits(data program.Bytes, seen program.Result) bool {
	if seen.Errno != 0 {
		return slices.Contains(a.Errnos, seen.Errno)
	}
	_, _, right := a.Content.explain(data, seen.Runs)
	return right && a.admitsValue(seen.Value) && a.admitsNames(seen.Names)
}

func (a Allowed) admitsValue(value int64) bool {
	return slices.ContainsFunc(a.Values, func(r Range) bool { return r.Least <= value && value <= r.Most })
}

func (a Allowed) admitsNames(names []string) bool {
	return slices.Equal(a.Must, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(a.May, name) }))
}

// exactly allows one result, of those that a allows, and no other.
func (a Allowed) exactly(data program.Bytes, seen program.Result) Allowed {
	if seen.Errno != 0 {
		return fails(a.Errnos...)
	}
	exact := gives(seen.Value)
	exact.Content, _, _ = a.Content.explain(data, seen.Runs)
	exact.Must = seen.Names
	return exact
}
