package mpiprog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// The limits of a program.
const (
	MaxRanks = 1024
	MaxSteps = 64
)

// Plan is a program spelt out as single calls, each with what it must give. The
// helper, the control and the reproducer all follow it.
type Plan struct {
	Program
	Lines []Line
	// Traits names what the program uses beyond independent, blocking, contiguous calls by one rank.
	Traits []string
	// Memory is the size of all ranks' buffers, Disk bounds the file's data, and FileSize its size.
	Memory, Disk, FileSize int64
	// Span is the length of the longest buffer, which Memory counts only as far as it is touched. Moved stands for the time that the data takes.
	Span, Moved int64
}

// Line is one call, by some ranks.
type Line struct {
	Action
	Step  int
	Calls []Call
}

// Call is one rank's share of a line.
type Call struct {
	Part // the offset of a read or write is filled in, whichever pointer gives it

	Refused bool // an open must fail
	Current bool // a view starts at MPI_DISPLACEMENT_CURRENT

	// Slot numbers a read or write, and with it its buffer, request and status.
	Slot int
	// Buffer is what that holds at first, by offset from the address that MPI is given.
	Buffer           Run
	InFile, InMemory []datatype.Piece
	// Windows, in a buffer that is mostly gaps of gigabytes, are the only parts that are filled and checked.
	Windows []Run
	// Short marks a read that meets the end of the file, and a count that is of elements for that reason.
	Short bool

	Requests []int  // the slots that a Wait completes
	Begun    Action // what an End ends

	// Want is the answer to a query, a count, or the inspected file's size.
	Want int64
	// Contents lists what a buffer or the file may hold: one entry, unless a race has left a choice.
	Contents [][]Run
}

// Absent is the size of a file that does not exist.
const Absent = -1

// Function names the call that a line has a rank make.
func (l Line) Function(c Call) string {
	switch {
	case l.Op == End:
		return strings.TrimSuffix(c.Begun.Function(), "_begin") + "_end"
	case l.Op == Count && c.Short:
		return "MPI_Get_elements_x"
	case l.Op == Count:
		return "MPI_Get_count"
	case c.Reads:
		l.Op = Read
	}
	return l.Action.Function()
}

// Plan runs the model over a program, once for each order of its race.
func (p Program) Plan() (*Plan, error) {
	if p.Ranks < 1 || p.Ranks > MaxRanks || len(p.Steps) < 1 || len(p.Steps) > MaxSteps {
		return nil, fmt.Errorf("a program needs 1 to %d ranks and 1 to %d steps", MaxRanks, MaxSteps)
	}
	if e := p.Existing; e != nil && (e.Offset < 0 || e.Length < 0 || max(e.Offset, e.Length) > datatype.MaxOffset) {
		return nil, errors.New("the existing file's range is out of bounds")
	}
	first := NewModel(p)
	if err := first.run(p.Steps); err != nil {
		return nil, err
	}
	for order := 0; order < first.orders && first.orders > 1; order++ {
		other := NewModel(p)
		other.raceStep, other.order = first.raceStep, order
		if err := other.run(p.Steps); err != nil {
			return nil, err
		}
		if err := allowToo(first.lines, other.lines); err != nil {
			return nil, err
		}
	}
	plan := &Plan{Program: p, Lines: first.lines, Traits: first.allTraits()}
	plan.measure()
	return plan, nil
}

func (m *Model) run(steps []Step) error {
	for i, s := range steps {
		if err := m.Apply(s); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	if m.pending != nil {
		return ErrNeedsWait
	}
	m.close()
	// The checks come last, so that they do not pull apart calls that follow each other closely.
	file := Call{Want: Absent}
	if m.exists {
		file = Call{Want: m.size, Contents: [][]Run{m.data}}
	}
	m.add(Action{Op: Inspect}, file)
	m.lines = slices.DeleteFunc(append(m.lines, m.checks...), func(l Line) bool { return l.Calls == nil })
	return nil
}

// allowToo adds the contents of another order of the race.
func allowToo(lines, other []Line) error {
	for i, l := range lines {
		for j := range l.Calls {
			c, theirs := &l.Calls[j], other[i].Calls[j]
			if c.Want != theirs.Want {
				return errors.New("a race leaves an answer open")
			}
			if c.Contents != nil && !slices.ContainsFunc(c.Contents, func(runs []Run) bool { return slices.Equal(runs, theirs.Contents[0]) }) {
				c.Contents = append(c.Contents, theirs.Contents[0])
			}
		}
	}
	return nil
}

func (p *Plan) measure() {
	const block = 4096 // each piece may take up one more than its length
	for _, l := range p.Lines {
		if l.Op == SetSize || l.Op == Preallocate {
			p.FileSize = max(p.FileSize, l.Value)
		}
		if l.Op == Preallocate {
			p.Disk += l.Value
		}
		for _, c := range l.Calls {
			switch l.Op {
			case Create:
				p.Disk, p.FileSize = p.Disk+c.Buffer.Length, c.Buffer.End()
			case Write:
				span := datatype.Span(c.InFile)
				p.Disk, p.FileSize = p.Disk+span.Length+block, max(p.FileSize, span.End()) // sieving fills the gaps
				fallthrough
			case Read:
				for _, part := range c.Filled() {
					p.Memory += part.Length
				}
				p.Span = max(p.Span, c.Buffer.Length)
			}
		}
	}
	if p.Disk, p.Moved = min(p.Disk, p.FileSize), p.Memory; !slices.Contains(p.Traits, "wide") {
		p.Moved += p.Disk
	}
}

// Filled is the parts of a call's buffer that hold something at first.
func (c Call) Filled() []Run {
	if c.Windows != nil {
		return c.Windows
	}
	return []Run{c.Buffer}
}

// Small reports that no call of the program has much to move or to work out.
func (p *Plan) Small() bool { return p.Moved < 1<<20 }

// Script is one rank's calls, each in a line of its own.
func (p *Plan) Script(rank int) (lines []Line) {
	for _, l := range p.Lines {
		if i := slices.IndexFunc(l.Calls, func(c Call) bool { return c.Rank == rank }); i >= 0 {
			lines = append(lines, Line{l.Action, l.Step, []Call{l.Calls[i]}})
		}
	}
	return lines
}

// Functions lists the functions of MPI-IO that the plan calls.
func (p *Plan) Functions() (names []string) {
	for _, l := range p.Lines {
		if name := l.Function(l.Calls[0]); slices.Contains(Functions(), name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Functions lists those that a program can call.
var Functions = sync.OnceValue(func() (names []string) {
	for _, op := range []Op{Open, SetView, SetInfo, Seek, SeekShared, GetPosition, GetPositionShared, GetByteOffset, GetSize, GetView, SetSize, Preallocate, SetAtomicity, Sync, Close} {
		names = append(names, Action{Op: op}.Function())
	}
	for _, op := range []Op{Read, Write} {
		for _, pointer := range []Pointer{Explicit, Individual, Shared} {
			for _, a := range []Action{{}, {Timing: Nonblocking}, {Collective: true}, {Collective: true, Timing: Nonblocking}, {Collective: true, Timing: Split}} {
				if a.Op, a.Pointer = op, pointer; a.exists() {
					names = append(names, a.Function())
				}
			}
		}
	}
	return names
})
