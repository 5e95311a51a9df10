package model

import (
	"errors"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/history/program"
)

// mostOrders bounds the work of checking one race.
const mostOrders = 2000

// race is every order of some steps, from every state. A step by itself is a race with one order.
type race struct {
	rules  *Rules
	steps  []program.Step
	before int // the number of steps before these
	orders []order
	uses   []use
}

// order is one way in which the steps can have gone, each as a whole.
type order struct {
	state *state
	// By step: what it gives in this order, and the state that it met.
	allowed []Allowed
	met     []*state
}

func (m Model) play(steps []program.Step) (*race, error) {
	r := &race{rules: m.rules, steps: steps, before: m.steps}
	for _, s := range m.states {
		if err := r.extend(order{s, make([]Allowed, len(steps)), make([]*state, len(steps))}); err != nil {
			return nil, err
		}
	}
	if r.isRace() {
		return r, r.checkOverlaps()
	}
	return r, nil
}

func (r *race) isRace() bool { return r.steps[0].Race > 0 }

func (r *race) call(s *state, i int) call {
	return call{state: s, Step: r.steps[i], rules: r.rules, number: r.before + i + 1, time: r.before + 1}
}

// extend goes on with the next step of each rank in turn.
func (r *race) extend(o order) error {
	var waiting []int // ranks
	moved := false
	for i, step := range r.steps {
		if o.met[i] != nil || slices.Contains(waiting, step.Rank) {
			continue
		}
		waiting = append(waiting, step.Rank)
		next := order{o.state.clone(), slices.Clone(o.allowed), slices.Clone(o.met)}
		allowed, err := r.call(next.state, i).apply()
		if errors.Is(err, errBlocked) {
			continue
		}
		if err == nil {
			next.allowed[i], next.met[i], moved = allowed, o.state, true
			r.noteUse(next.state, o.state, i)
			err = r.extend(next)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case waiting != nil && !moved:
		return errBlocked
	case len(r.orders) > mostOrders:
		return errors.New("its race has too many orders")
	case waiting == nil:
		r.orders = append(r.orders, o)
	}
	return nil
}

// mayBeTorn reports whether step i is an observation that overlaps a change in time, and so may see part of it.
func (r *race) mayBeTorn(i int) bool { return r.isRace() && r.steps[i].Call.Observes() }

// alternatives lists what a step may give. A read is not atomic on most
// filesystems, so each byte that such an observation sees may be that of any order.
func (r *race) alternatives(i int) []Allowed {
	var all []Allowed
	if r.mayBeTorn(i) && r.steps[i].Call == program.List {
		return []Allowed{r.tornListing(i)}
	}
	var inodes []int
	for _, o := range r.orders {
		c := r.call(o.met[i], i)
		if !r.mayBeTorn(i) {
			all = append(all, o.allowed[i])
		} else if d, refusal, _ := c.descriptor(c.FD); refusal != 0 {
			all = append(all, fails(refusal))
		} else if !slices.Contains(inodes, d.inode) {
			inodes = append(inodes, d.inode)
			allowed, _ := c.observe(d, r.blurredView(i, d.inode)) // each order has shown that it is defined
			all = append(all, allowed)
		}
	}
	return all
}

// blurredView merges every state of a file that a step can meet.
func (r *race) blurredView(i, inode int) file {
	// A reader can see zeros where a truncate is under way, or ahead of a piece that is late.
	gaps := slices.ContainsFunc(r.uses, func(u use) bool {
		return u.inode == inode && u.Rank != r.steps[i].Rank && (u.truncates() || u.unordered())
	})
	view := file{size: endless}
	for _, o := range r.orders {
		f, exists := o.met[i].files[inode]
		switch {
		case !exists:
			continue
		case view.size == endless:
			view.content = f.content
		case gaps:
			view.content = either(view.content, endless, f.content, endless)
		default:
			view.content = either(view.content, view.mostSize, f.content, f.size)
		}
		view.size, view.mostSize = min(view.size, f.size), max(view.mostSize, f.size)
	}
	return view
}

// tornListing must show only the names that no step disturbs.
func (r *race) tornListing(i int) Allowed {
	var merged Allowed
	var first *state
	prefix := strings.TrimPrefix(r.steps[i].Name+"/", "./")
	for _, o := range r.orders {
		allowed := o.allowed[i]
		if allowed.Errnos != nil {
			merged.Errnos = allowed.Errnos
			continue
		}
		if first == nil {
			first, merged.Must, merged.Values = o.met[i], allowed.Must, slices.Clone(allowed.Values)
		}
		merged.Values[0] = Range{min(merged.Values[0].Least, allowed.Values[0].Least), max(merged.Values[0].Most, allowed.Values[0].Most)}
		for _, entry := range merged.Must + allowed.Must {
			name := prefix + string(entry)
			same := first.exists(name) == o.met[i].exists(name) && first.names[name] == o.met[i].names[name]
			if !same && !strings.ContainsRune(merged.May, entry) {
				merged.Must, merged.May = strings.ReplaceAll(merged.Must, string(entry), ""), merged.May+string(entry)
			}
		}
	}
	return merged
}

// blurOutcomes lets each byte of a file be that of any order, where changes raced that need not be atomic.
func (r *race) blurOutcomes() {
	var done []int
	for _, a := range r.uses {
		torn := func(b use) bool { return a.meets(b) && b.changes() }
		if !a.changes() || a.atomic() || slices.Contains(done, a.inode) || !slices.ContainsFunc(r.uses, torn) {
			continue
		}
		done = append(done, a.inode)
		var merged Content
		for n, o := range r.orders {
			if content := o.state.files[a.inode].content; n == 0 {
				merged = content
			} else {
				merged = either(merged, endless, content, endless)
			}
		}
		for _, o := range r.orders {
			if f, exists := o.state.files[a.inode]; exists {
				f.content = merged.Truncated(f.size)
				o.state.files[a.inode] = f
			}
		}
	}
}
