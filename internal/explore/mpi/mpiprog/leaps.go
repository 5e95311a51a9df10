package mpiprog

import (
	"reflect"
	"slices"
)

// Leaps lists programs that are many changes simpler at once, the simplest first. They are
// for a hang or a crash, where a candidate that shows it costs as much as hundreds that do not.
func (p *Plan) Leaps() (programs []Program) {
	type leap struct {
		Program
		changes int
	}
	all := []leap{{Program: p.Program}}
	for _, changes := range [][]func(*Program){{p.explicit}, {(*Program).bare}, {(*Program).contiguous}, p.rankChoices(), p.stepChoices()} {
		for _, from := range all {
			for _, change := range changes {
				changed := from.clone()
				if change(&changed); !reflect.DeepEqual(changed, from.Program) {
					all = append(all, leap{changed, from.changes + 1})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b leap) int { return 4*(b.changes-a.changes) + len(a.Steps) - len(b.Steps) })
	for _, l := range all {
		if l.changes > 1 {
			programs = append(programs, l.Program)
		}
	}
	return programs
}

// explicit replaces pointers by the offsets that they had.
func (p *Plan) explicit(q *Program) {
	for i := range q.Steps {
		p.makeExplicit(i, &q.Steps[i])
	}
}

func (p *Plan) makeExplicit(i int, step *Step) {
	for _, l := range p.Lines {
		for j := 0; l.Step == i && l.Pointer != Explicit && j < len(l.Calls); j++ {
			step.Pointer, step.Parts[j].Offset = Explicit, l.Calls[j].Offset
		}
	}
}

// bare drops the options, hints and modes.
func (p *Program) bare() {
	p.Options = Options{}
	for i := range p.Steps {
		step := &p.Steps[i]
		if step.Hints, step.Completion = nil, WaitEach; step.Op == Open {
			step.Mode = ReadWrite | Creating
		}
	}
}

// contiguous packs every buffer.
func (p *Program) contiguous() {
	for i, step := range p.Steps {
		for j := 0; (step.Op == Read || step.Op == Write) && j < len(step.Parts); j++ {
			step.Parts[j] = step.Parts[j].packed(p.etypeAt(i))
		}
	}
}

func (p *Plan) rankChoices() (changes []func(*Program)) {
	for _, kept := range [][]int{{0}, {p.Ranks - 1}, {0, 1}} {
		if len(kept) < p.Ranks {
			changes = append(changes, func(q *Program) { q.keepRanks(func(rank int) bool { return slices.Contains(kept, rank) }) })
		}
	}
	return changes
}

// stepChoices keeps one of the reads and writes, with its view and without.
func (p *Plan) stepChoices() (changes []func(*Program)) {
	const most = 4
	for n := range most {
		for _, withView := range []bool{false, true} {
			changes = append(changes, func(q *Program) { q.keepTransfer(n, withView) })
		}
	}
	return changes
}

func (p *Program) keepTransfer(n int, withView bool) {
	var before []Step
	for _, step := range p.Steps {
		switch {
		case step.Op == Open:
			before = []Step{step}
		case step.Op == SetView && withView && before != nil:
			before = []Step{before[0], step}
		case step.Op == Read || step.Op == Write:
			if n--; n < 0 {
				p.Steps = append(before, step, Step{Action: Action{Op: Wait}})
				p.dropIdleWaits()
				return
			}
		}
	}
}
