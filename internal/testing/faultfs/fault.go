// Package faultfs is a filesystem that goes wrong on request. It serves a real
// folder through FUSE to one or more client mounts, which are coherent with
// each other, as POSIX asks, until a [Fault] is switched on.
//
// The kernel is told to cache nothing, so every call reaches the server, and
// what a real client would cache is modelled by the faults themselves.
package faultfs

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// A Fault is an effect and the calls that suffer it.
type Fault struct {
	Name   string // set for the faults of the [Catalogue]
	Story  string // what goes wrong, in one line
	Source string // the public report that it models, if any
	When   When
	Do     Effect
}

func (f Fault) String() string {
	if f.Name != "" {
		return fmt.Sprintf("%s (%v: %v)", f.Name, f.When, f.Do)
	}
	return fmt.Sprintf("%v: %v", f.When, f.Do)
}

// When chooses calls. A call must satisfy every field that is set, so the zero
// value chooses all of them.
type When struct {
	Calls   []Call
	File    string // a glob on the file's own name
	Under   string // a glob that one of the folders above the file must match
	Clients []int
	// From and To choose calls that touch a byte in [From, To). A To of 0 means no end.
	From, To int64
	// Nth and Every count the calls that satisfy the fields above, from 1.
	Nth   int // only this one
	Every int // only each Every-th
}

// On is short for a When that names only calls.
func On(calls ...Call) When { return When{Calls: calls} }

func (w When) String() string {
	calls := "any call"
	if len(w.Calls) > 0 {
		calls = strings.Trim(strings.ReplaceAll(fmt.Sprint(w.Calls), " ", ", "), "[]")
	}
	parts := []string{calls}
	add := func(set bool, format string, args ...any) {
		if set {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(w.File != "", "of %q", w.File)
	add(w.Under != "", "under %q", w.Under)
	add(len(w.Clients) > 0, "on clients %v", w.Clients)
	add(w.From > 0, "from offset %d", w.From)
	add(w.To > 0, "below offset %d", w.To)
	add(w.Nth > 0, "call %d", w.Nth)
	add(w.Every > 0, "one in %d", w.Every)
	return strings.Join(parts, " ")
}

// covers applies the fields that need no memory of earlier calls.
func (w When) covers(op *Op) bool {
	folder, name := path.Split(op.Path)
	if op.Call == Readdir || op.Call == Statfs && !op.node.regular { // it is about what is in the folder
		folder = op.Path
	}
	return (len(w.Calls) == 0 || slices.Contains(w.Calls, op.Call)) &&
		(len(w.Clients) == 0 || slices.Contains(w.Clients, op.Client)) &&
		(w.File == "" || matchesAny(w.File, name)) &&
		(w.Under == "" || matchesAny(w.Under, strings.Split(folder, "/")...)) &&
		(w.From == 0 || op.end() > w.From) &&
		(w.To == 0 || op.Offset < w.To)
}

func matchesAny(glob string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		ok, _ := path.Match(glob, name) // arm has checked the glob
		return ok
	})
}

// armedFault is a Fault with the state that it gathers while it is on.
type armedFault struct {
	when When
	act  Interceptor

	mu          sync.Mutex
	seen, fired int
}

func arm(f Fault) (*armedFault, error) {
	for _, glob := range []string{f.When.File, f.When.Under} {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("fault %v: %w", f, err)
		}
	}
	act := f.Do.interceptor(f.When)
	if act == nil {
		return nil, fmt.Errorf("fault %v: no such effect", f)
	}
	return &armedFault{when: f.When, act: act}, nil
}

func (a *armedFault) fires(op *Op) bool {
	w := &a.when
	if !w.covers(op) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen++
	fires := (w.Nth == 0 || a.seen == w.Nth) && (w.Every == 0 || a.seen%w.Every == 0)
	if fires {
		a.fired++
	}
	return fires
}

// faultSet is the faults that are on at one time.
type faultSet struct {
	faults []*armedFault
	lifted chan struct{} // closed when another set takes over, which frees blocked calls
}

func armAll(faults []Fault) (*faultSet, error) {
	set := &faultSet{lifted: make(chan struct{})}
	for _, f := range faults {
		armed, err := arm(f)
		if err != nil {
			return nil, err
		}
		set.faults = append(set.faults, armed)
	}
	return set, nil
}

// around wraps a call in the faults that choose it, the first outermost.
func (s *faultSet) around(op *Op, call Next) Next {
	for _, f := range slices.Backward(s.faults) {
		if f.fires(op) {
			call = f.act.around(call)
		}
	}
	return call
}

func (s *faultSet) fired() (calls int) {
	for _, f := range s.faults {
		f.mu.Lock()
		calls += f.fired
		f.mu.Unlock()
	}
	return calls
}
