package model

import (
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
)

// mostOrders bounds the work of checking one race.
const mostOrders = 2000

// race is every order of a group's events, from every state. An event by itself is a race with one order.
type race struct {
	history.Group
	rules *Rules
	time  int
	// crowded says that it has too many callers to try every order. mayDeadlock says that a cycle of waits need not last.
	crowded, mayDeadlock bool
	// sofar is the order that is being built.
	sofar  order
	orders []order
	uses   []use
}

// order is one way in which the events can have gone, each as a whole.
type order struct {
	state *state
	// By event: what it gives in this order, and the state that it met.
	allowed []Allowed
	met     []*state
}

func (m Model) play(group history.Group) (*race, error) {
	n := len(group.Events)
	r := &race{Group: group, rules: m.rules, time: m.steps + 1, sofar: order{nil, make([]Allowed, n), make([]*state, n)}}
	states, err := m.withPending(r.time)
	if r.isRace() {
		r.survey()
	}
	for i := 0; i < len(states) && err == nil; i++ {
		if err = r.extend(states[i], n); r.isRace() && states[i].pending != nil {
			err = errors.New("a call that never returned may take effect during it")
		}
	}
	if err == nil && r.isRace() {
		err = r.checkOverlaps()
	}
	return r, err
}

func (r *race) isRace() bool { return len(r.Events) > 1 }

// call prepares event i, on a state of its own.
func (r *race) call(s *state, i int) *call {
	e, next := &r.Events[i], *s
	return &call{state: &next, Step: *e.Step, rules: r.rules, number: e.Number, time: r.time, client: e.Client, unreturned: e.Unreturned, race: r}
}

// ready lists the events that can come next.
func (r *race) ready() (ready []int) {
	for i, met := range r.sofar.met {
		if met == nil && (r.After == nil || !slices.ContainsFunc(r.After[i], func(before int) bool { return r.sofar.met[before] == nil })) {
			ready = append(ready, i)
		}
	}
	return ready
}

// extend goes on with each event that can come next. If one commutes with all that are left, no other need be tried first.
func (r *race) extend(s *state, left int) error {
	if left == 0 {
		if r.orders = append(r.orders, order{s, slices.Clone(r.sofar.allowed), slices.Clone(r.sofar.met)}); len(r.orders) > mostOrders {
			return errors.New("its race has too many orders")
		}
		return nil
	}
	ready, moved := r.ready(), false
	for _, i := range ready {
		if len(ready) > 1 && r.commutesWithRest(s, i) {
			if moved, err := r.extendBy(s, i, left); moved || err != nil {
				return err
			}
		}
	}
	for _, i := range ready {
		went, err := r.extendBy(s, i, left)
		if moved = moved || went; err != nil {
			return err
		}
	}
	if !moved {
		return errBlocked
	}
	return nil
}

// extendBy goes on with each way in which one event can go, and reports whether it has any.
func (r *race) extendBy(s *state, i, left int) (moved bool, err error) {
	defer func() { r.sofar.met[i] = nil }()
	if !r.Events[i].IsCall() {
		r.sofar.met[i] = s
		return true, r.extend(s, left-1)
	}
	for way, ways := 0, 0; way <= ways && err == nil; way++ {
		c := r.call(s, i)
		c.way, r.sofar.met[i] = way, nil
		r.sofar.allowed[i], err = c.apply()
		if ways = max(ways, c.ways); errors.Is(err, errBlocked) {
			err = nil
		} else if err == nil {
			r.sofar.met[i], moved = s, true
			r.noteUse(c, s)
			err = r.extend(c.state, left-1)
		}
	}
	return moved, err
}

// mayBeTorn reports whether event i is an observation that overlaps a change in time, and so may see part of it.
func (r *race) mayBeTorn(i int) bool {
	return r.isRace() && r.Events[i].Call.Observes() && !r.Events[i].Call.Uses(program.AtPosition)
}

// alternatives lists what an event may give. A read is not atomic on most
// filesystems, so each byte that such an observation sees may be that of any order.
func (r *race) alternatives(i int) []Allowed {
	var all []Allowed
	if r.mayBeTorn(i) && r.Events[i].Call == program.List {
		return []Allowed{r.tornListing(i)}
	}
	var inodes []int
	for _, o := range r.orders {
		if !r.mayBeTorn(i) || r.Events[i].Call.Class() == program.Lists {
			all = append(all, o.allowed[i])
			continue
		}
		c := r.call(o.met[i], i)
		if d, refusal, _ := c.description(c.FD); refusal != 0 {
			all = append(all, fails(refusal))
		} else if !slices.Contains(inodes, d.inode) {
			inodes = append(inodes, d.inode)
			allowed, _ := c.observe(d, &file{view: r.blurredView(i, d.inode)}) // each order has shown that it is defined
			all = append(all, allowed)
		}
	}
	return all
}

// blurredView merges every state of a file that an event can meet.
func (r *race) blurredView(i, inode int) (blurred view) {
	// A reader can see zeros where a truncate is under way, ahead of a piece that is late, or past the end in a mapping.
	e := r.Events[i]
	gaps := e.Call == program.Load || slices.ContainsFunc(r.uses, func(u use) bool {
		return u.inode == inode && u.Caller() != e.Caller() && (u.truncates() || u.unordered())
	})
	var last *file
	for _, o := range r.orders {
		switch f := o.met[i].files[inode]; {
		case f == nil || f == last:
		case last == nil:
			blurred, last = f.view, f
		default:
			blurred, last = blurred.or(f.view, gaps), f
		}
	}
	return blurred
}

// tornListing must show only the names that no event disturbs.
func (r *race) tornListing(i int) Allowed {
	var merged Allowed
	var first *state
	for _, o := range r.orders {
		allowed := o.allowed[i]
		if allowed.Errnos != nil {
			merged.Errnos = append(merged.Errnos, allowed.Errnos...)
			continue
		}
		if first == nil {
			first, merged.Must, merged.Values = o.met[i], slices.Clone(allowed.Must), slices.Clone(allowed.Values)
		}
		merged.Values[0] = Range{min(merged.Values[0].Least, allowed.Values[0].Least), max(merged.Values[0].Most, allowed.Values[0].Most)}
		for _, entry := range slices.Concat(merged.Must, allowed.Must) {
			if name := join(r.Events[i].Name, entry); first.names[name] != o.met[i].names[name] && !slices.Contains(merged.May, entry) {
				merged.Must, merged.May = slices.DeleteFunc(merged.Must, func(must string) bool { return must == entry }), append(merged.May, entry)
			}
		}
	}
	slices.Sort(merged.Errnos)
	merged.Errnos = slices.Compact(merged.Errnos)
	return merged
}

// blurOutcomes lets each byte of a file be that of any order, where changes raced that need not be atomic.
func (r *race) blurOutcomes() {
	var done []int
	for _, a := range r.uses {
		if !a.changes() || slices.Contains(done, a.inode) || !r.appendsAlike() && (a.atomic() || !slices.ContainsFunc(r.uses, a.tears)) {
			continue
		}
		done = append(done, a.inode)
		var merged Content
		for n, o := range r.orders {
			content := o.state.file(a.inode).content
			if r.appendsAlike() {
				content = r.inAnyOrder(o.state.file(a.inode).view)
			}
			if n > 0 {
				content = either(merged, endless, content, endless)
			}
			merged = content
		}
		for _, o := range r.orders {
			if f := o.state.file(a.inode); f.kind != 0 {
				f.content = merged.Truncated(f.mostSize)
				o.state.put(a.inode, f)
			}
		}
	}
}
