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

// Step is one call, or a run of like calls, by one rank.
type Step struct {
	Rank int `json:"rank"`
	// Race is the same number, above 0, in neighbouring steps that the ranks make
	// at the same time. Each rank keeps the order of its own.
	Race int `json:"race,omitempty"`
	// Watch repeats a rank's last observation in a race until the other ranks are done.
	Watch bool `json:"watch,omitempty"`

	Call Call `json:"call"`
	// FD numbers a descriptor, from 1. A program opens each number once.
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
	// Value is a mode, a time, a pause in milliseconds, or a number of names, segments or stripes.
	Value int64 `json:"value,omitempty"`
}

// Pieces is how many transfers the step makes.
func (s Step) Pieces() int64 { return max(s.Count, 1) }

// Bytes is the length of all the pieces together.
func (s Step) Bytes() int64 { return s.Pieces() * s.Length }

// Span is the range of the file from the lowest piece to the end of the highest.
func (s Step) Span() (from, to int64) {
	last := s.Offset + (s.Pieces()-1)*s.Stride
	return min(s.Offset, last), max(s.Offset, last) + s.Length
}

// OffsetOf is where in the file a byte of the step's buffer belongs.
func (s Step) OffsetOf(position int64) int64 {
	return s.Offset + position/s.Length*s.Stride + position%s.Length
}

// Phase is steps that no barrier parts: one rank's, or a race.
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
