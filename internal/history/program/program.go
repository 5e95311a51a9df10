// Package program describes calls by several ranks on a few files, as data.
// The same value is run, checked, shrunk, saved and printed as C.
package program

import (
	"fmt"
	"slices"
	"strings"
)

// Program is steps that begin in an empty folder. It is a stored format.
type Program struct {
	Steps []Step `json:"steps"`
	// Copies is how many folders the program runs in at once. Each step, or each
	// race, is made in all of them before the next. 0 means 1.
	Copies int `json:"copies,omitempty"`
	// Rounds is how often the whole is run, to give a race its chance. 0 means 1.
	Rounds int `json:"rounds,omitempty"`
}

// Step is one call, or a run of like calls, by one thread.
type Step struct {
	Rank int `json:"rank"`
	// Child, if above 0, has a process that the rank has forked make the step, and Thread another of the rank's threads.
	Child  int `json:"child,omitempty"`
	Thread int `json:"thread,omitempty"`
	// Race is the same number, above 0, in neighbouring steps that are made
	// at the same time. Each thread keeps the order of its own.
	Race int `json:"race,omitempty"`
	// Watch repeats a rank's last observation in a race until the other ranks are done.
	Watch bool `json:"watch,omitempty"`

	Call Call `json:"call"`
	// FD numbers a descriptor or a mapping, from 1. A program opens each number once.
	FD    int    `json:"fd,omitempty"`
	Name  string `json:"name,omitempty"`
	To    string `json:"to,omitempty"`
	Flags Flags  `json:"flags,omitempty"`
	Lock  Lock   `json:"lock,omitempty"`

	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
	// A transfer has Count pieces of Length bytes, whose offsets are Stride apart. 0 means 1.
	Count  int64 `json:"count,omitempty"`
	Stride int64 `json:"stride,omitempty"`
	// Zeros makes a write's data zeros, which some filesystems store as a hole.
	Zeros bool `json:"zeros,omitempty"`
	// FromFD and FromOffset are the source of a copy.
	FromFD     int   `json:"from_fd,omitempty"`
	FromOffset int64 `json:"from_offset,omitempty"`
	// Value is a mode, a time, a wait in milliseconds, a count of names, segments or stripes, or the number of a child or an extended attribute.
	Value int64 `json:"value,omitempty"`
}

// Process is a rank, or a child of one.
type Process struct{ Rank, Child int }

// Caller is one thread.
type Caller struct {
	Process
	Thread int
}

// Process is the one that makes the step.
func (s *Step) Process() Process { return Process{s.Rank, s.Child} }

// Caller is the thread that makes the step.
func (s *Step) Caller() Caller { return Caller{s.Process(), s.Thread} }

// Target is the child that the step starts or ends.
func (s *Step) Target() Process { return Process{s.Rank, int(s.Value)} }

// IsRank reports whether the thread is the first of its rank.
func (c Caller) IsRank() bool { return c.Child == 0 && c.Thread == 0 }

func (c Caller) String() string {
	switch {
	case c.Child > 0:
		return fmt.Sprintf("child %d of rank %d", c.Child, c.Rank)
	case c.Thread > 0:
		return fmt.Sprintf("thread %d of rank %d", c.Thread, c.Rank)
	}
	return fmt.Sprint("rank ", c.Rank)
}

// Callers lists the threads that make a step, as they first appear.
func Callers(steps []Step) (callers []Caller) {
	for i := range steps {
		if c := steps[i].Caller(); !slices.Contains(callers, c) {
			callers = append(callers, c)
		}
	}
	return callers
}

// XattrPrefix begins the name of every extended attribute that a program sets.
const XattrPrefix = "user.pfstest"

// Xattr is the name of the extended attribute with a number.
func Xattr(number int64) string { return XattrPrefix + strings.Repeat("x", int(number)) }

// Pieces is how many transfers the step makes.
func (s Step) Pieces() int64 { return max(s.Count, 1) }

// Bytes is the length of all the pieces together.
func (s Step) Bytes() int64 { return s.Pieces() * s.Length }

// Span is the range of the file from the lowest piece to the end of the highest.
func (s Step) Span() (from, to int64) {
	last := s.Offset + (s.Pieces()-1)*s.Stride
	return min(s.Offset, last), max(s.Offset, last) + s.Length
}

// PiecesIn gives the first of the pieces that meet a range, and the one after the last, counted from the lowest.
func (s Step) PiecesIn(from, to int64) (first, end int64) {
	lowest, highest := s.Span()
	stride := max(s.Stride, -s.Stride, 1)
	if to <= lowest || from >= highest {
		return 0, 0
	} else if s.Stride == 0 {
		return 0, 1
	}
	if from >= lowest+s.Length {
		first = (from-lowest-s.Length)/stride + 1
	}
	return first, min((min(to, highest)-lowest-1)/stride+1, s.Pieces())
}

// Loops reports whether the step is the same call several times.
func (s Step) Loops() bool { return s.Count > 1 && s.Call.Way() != Async && s.Call != Fill }

// OffsetOf is where in the file a byte of the step's buffer belongs.
func (s Step) OffsetOf(position int64) int64 {
	return s.Offset + position/s.Length*s.Stride + position%s.Length
}

// Phase is steps that no barrier parts: those of one rank and its children in turn, or a race.
type Phase struct {
	First int // the index of Steps[0] in the program
	Steps []Step
}

// IsRace reports whether the ranks make the steps at the same time.
func (p Phase) IsRace() bool { return p.Steps[0].Race > 0 }

// Phases parts the program at its barriers.
func (p Program) Phases() []Phase {
	var phases []Phase
	first := 0
	for i, s := range p.Steps {
		if next := i + 1; next == len(p.Steps) || p.Steps[next].Race != s.Race || s.Race == 0 && p.Steps[next].Rank != s.Rank {
			phases, first = append(phases, Phase{first, p.Steps[first:next]}), next
		}
	}
	return phases
}

// Ranks lists the ranks that make a step, in order.
func Ranks(steps []Step) []int {
	var ranks []int
	for _, s := range steps {
		ranks = append(ranks, s.Rank)
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// Width is how many ranks it takes to run the program.
func (p Program) Width() (ranks int) {
	for i := range p.Steps {
		ranks = max(ranks, p.Steps[i].Rank+1)
	}
	return ranks
}

// Makes reports whether a step has the call.
func (p Program) Makes(call Call) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Call == call })
}

// Lock is the type of a lock, by its name in C.
type Lock string

// The types.
const (
	ReadLock  Lock = "F_RDLCK"
	WriteLock Lock = "F_WRLCK"
	Unlock    Lock = "F_UNLCK"
)

// Flags are those of an open. With neither ReadOnly nor WriteOnly, it is O_RDWR.
type Flags uint16

// The flags, in the order of flagNames.
const (
	ReadOnly Flags = 1 << iota
	WriteOnly
	Create
	Exclusive
	Trunc
	Appending
	Direct
	Synced
	DataSynced
)

var flagNames = []string{"O_RDONLY", "O_WRONLY", "O_CREAT", "O_EXCL", "O_TRUNC", "O_APPEND", "O_DIRECT", "O_SYNC", "O_DSYNC"}

// Has reports whether any of the flags is set.
func (f Flags) Has(any Flags) bool { return f&any != 0 }

// String is the flags as C has them.
func (f Flags) String() string {
	var names []string
	if !f.Has(ReadOnly | WriteOnly) {
		names = []string{"O_RDWR"}
	}
	for bit, name := range flagNames {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " | ")
}

// MarshalText stores the flags by name.
func (f Flags) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (f *Flags) UnmarshalText(text []byte) error {
	*f = 0
	for name := range strings.SplitSeq(strings.ToUpper(string(text)), "|") {
		name = strings.TrimSpace(name)
		if bit := slices.Index(flagNames, name); bit >= 0 {
			*f |= 1 << bit
		} else if name != "O_RDWR" {
			return fmt.Errorf("%q is not one of O_RDWR, %s", name, strings.Join(flagNames, ", "))
		}
	}
	return nil
}
