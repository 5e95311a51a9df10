package history

import (
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/history/program"
)

// History is calls that were made, in an order that its edges allow. It need not come from a program.
type History []Event

// Event is one call. With no call it is a point that only orders others, such as a barrier or a message.
type Event struct {
	// Step says which thread made which call. Its Race has no meaning here.
	*program.Step
	// Number, from 1, is how results name the call's data, and findings the call.
	Number int
	Client int
	// After holds the indices of earlier events that ended before this one began. A thread's own order needs no edges.
	After []int
	// Results has several for a watch, and none for a call that has yet to be made.
	Results []program.Result
	// Began and Ended are by the clock of its node, and so order nothing.
	Began, Ended time.Duration
	// Unreturned says that the call may have begun, and did not end. It may take effect at any later time, or never.
	Unreturned bool
}

// IsCall tells a call from a point.
func (e *Event) IsCall() bool { return e.Step != nil }

// Took is how long a call that returned has lasted.
func (e *Event) Took() time.Duration { return e.Ended - e.Began }

// Plan is the history of steps that are yet to be made, and that follow so many others.
func Plan(steps []program.Step, before int, clientOf []int) History {
	h := make(History, 0, len(steps)+1)
	var last []int // what all later events follow
	for _, phase := range (program.Program{Steps: steps}).Phases() {
		var raced []int
		for i := range phase.Steps {
			s := &phase.Steps[i]
			e := Event{Step: s, Number: before + phase.First + i + 1, Client: clientOf[s.Rank], After: last}
			for _, victim := range raced {
				if s.Call == program.Kill && h[victim].Process() == s.Target() {
					h[victim].Unreturned, e.After = true, append(slices.Clip(e.After), victim)
				}
			}
			if h = append(h, e); phase.IsRace() {
				raced = append(raced, len(h)-1)
			} else {
				last = []int{len(h) - 1}
			}
		}
		if phase.IsRace() {
			h, last = append(h, Event{After: raced}), []int{len(h)}
		}
	}
	return h
}

// Group is events that may overlap in time. Each comes after all events of the groups before.
type Group struct {
	Events History
	// After holds, for each, the indices of those in the group that came before it. It is nil for a group of one.
	After [][]int
}

// Groups cuts the history wherever all that is before the cut came before all that is after it. It leaves out lone points.
func (h History) Groups() []Group {
	after := h.edges()
	lastBefore, firstAfter := make([]int, len(h)), slices.Repeat([]int{len(h)}, len(h))
	for j, edges := range after {
		lastBefore[j] = -1
		for _, i := range edges {
			lastBefore[j], firstAfter[i] = max(lastBefore[j], i), min(firstAfter[i], j)
		}
	}
	// A cut holds if an edge leads from each of the last events before it to each of the first after it.
	// These count the three at every cut, as differences from the cut before.
	type counts struct{ lasts, firsts, edges int }
	changes := make([]counts, len(h)+2)
	for j, edges := range after {
		changes[j+1].lasts++
		changes[firstAfter[j]+1].lasts--
		changes[lastBefore[j]+1].firsts++
		changes[j+1].firsts--
		for _, i := range edges {
			if from, to := max(i, lastBefore[j])+1, min(j, firstAfter[i])+1; from < to {
				changes[from].edges++
				changes[to].edges--
			}
		}
	}
	groups, at, from := make([]Group, 0, len(h)), changes[0], 0
	for cut := 1; cut <= len(h); cut++ {
		at = counts{at.lasts + changes[cut].lasts, at.firsts + changes[cut].firsts, at.edges + changes[cut].edges}
		if at.edges != at.lasts*at.firsts {
			continue
		}
		if cut-from > 1 {
			groups = append(groups, Group{h[from:cut], within(after[from:cut], from)})
		} else if h[from].IsCall() {
			groups = append(groups, Group{Events: h[from:cut]})
		}
		from = cut
	}
	return groups
}

// edges adds each thread's own order to those that the events have.
func (h History) edges() [][]int {
	after, latest := make([][]int, len(h)), map[program.Caller]int{}
	for j := range h {
		e := &h[j]
		if after[j] = e.After; !e.IsCall() {
			continue
		}
		if i, known := latest[e.Caller()]; known && !slices.Contains(e.After, i) {
			after[j] = append(slices.Clip(e.After), i)
		}
		latest[e.Caller()] = j
	}
	return after
}

func within(after [][]int, first int) [][]int {
	inner := make([][]int, len(after))
	for j, edges := range after {
		for _, i := range edges {
			if i >= first {
				inner[j] = append(inner[j], i-first)
			}
		}
	}
	return inner
}
