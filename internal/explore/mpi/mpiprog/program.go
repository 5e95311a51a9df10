// Package mpiprog describes programs of MPI-IO calls as values. Its model refuses
// a program that the MPI standard does not allow, and says of any other what each
// call must return and what each buffer and the file must hold.
package mpiprog

import (
	"strings"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// Program is the calls that some ranks make on one file. Nothing but its own
// Barrier and Sync steps keeps the ranks together. The file is closed at the end.
type Program struct {
	Ranks int `json:"ranks"`
	// Existing is the part of the file that is written beforehand, without MPI. With nil there is no file.
	Existing *datatype.Piece `json:"existing,omitempty"`
	Options
	Steps []Step `json:"steps"`
}

// Options apply to all of a program's calls.
type Options struct {
	// External32 is the data representation of every view.
	External32 bool `json:"external32,omitempty"`
	// LargeCalls and LargeTypes use MPI 4's functions for large counts, to move data and to build types.
	LargeCalls bool `json:"large_calls,omitempty"`
	LargeTypes bool `json:"large_types,omitempty"`
	// FreeEarly frees each datatype as soon as the call that takes it has returned.
	FreeEarly bool `json:"free_early,omitempty"`
	// Reversed opens the file on a communicator whose ranks are in the opposite order.
	Reversed bool `json:"reversed,omitempty"`
}

// Step is one call by the ranks that have a Part in it. With no parts, all ranks make it alike.
type Step struct {
	Action
	Parts []Part `json:"parts,omitempty"` // in the order of their ranks
}

// Action is what all ranks of a step have in common.
type Action struct {
	Op Op `json:"op"`

	Mode  Mode              `json:"mode,omitempty"`
	Hints map[string]string `json:"hints,omitempty"` // of Open, SetView and SetInfo
	Etype *datatype.Type    `json:"etype,omitempty"`

	Pointer    Pointer  `json:"pointer,omitempty"`
	Collective bool     `json:"collective,omitempty"`
	Timing     Timing   `json:"timing,omitempty"`
	Failure    *Failure `json:"failure,omitempty"`

	Whence     Whence     `json:"whence,omitempty"`
	Completion Completion `json:"completion,omitempty"`
	// Value is the argument of SetSize, Preallocate, SetAtomicity and SeekShared. In a Close, 1 says that a failure was planted.
	Value int64 `json:"value,omitempty"`
}

// Part is one rank's arguments.
type Part struct {
	Rank int `json:"rank"`
	// Offset is in etypes, but for SetView, where it is the displacement.
	Offset int64          `json:"offset,omitempty"`
	Count  int64          `json:"count,omitempty"`
	Type   *datatype.Type `json:"type,omitempty"` // in memory, or the filetype
	// Bottom passes MPI_BOTTOM as the buffer, and the buffer's address in the type.
	Bottom bool `json:"bottom,omitempty"`
	// Reads has this rank read while the others of an independent Write step write.
	Reads bool `json:"reads,omitempty"`
}

// Failure has one of a rank's system calls on the file's data fail with EIO.
type Failure struct {
	Rank  int   `json:"rank"`
	After int64 `json:"after,omitempty"` // so many of them succeed first
}

// Op is a kind of step. Most are named as their MPI function is, after "MPI_File_".
type Op string

// The steps of a program.
const (
	Open              Op = "open" // after a close and a barrier, if the file is open
	SetView           Op = "set_view"
	SetInfo           Op = "set_info"
	Read              Op = "read"
	Write             Op = "write"
	Wait              Op = "wait" // completes all non-blocking and split calls
	Seek              Op = "seek"
	SeekShared        Op = "seek_shared"
	GetPosition       Op = "get_position"
	GetPositionShared Op = "get_position_shared"
	GetByteOffset     Op = "get_byte_offset"
	GetSize           Op = "get_size"
	GetView           Op = "get_view"
	SetSize           Op = "set_size"
	Preallocate       Op = "preallocate"
	SetAtomicity      Op = "set_atomicity"
	Sync              Op = "sync" // sync, barrier, sync
	Barrier           Op = "barrier"
)

// The calls that a plan adds.
const (
	End     Op = "end" // of a split collective
	Close   Op = "close"
	Count   Op = "count"   // from a status
	Create  Op = "create"  // the existing file
	Compare Op = "compare" // a buffer that was read into
	Inspect Op = "inspect" // the closed file, without MPI
)

// Pointer says where a read or write starts.
type Pointer string

// The pointers.
const (
	Explicit   Pointer = ""
	Individual Pointer = "individual"
	Shared     Pointer = "shared"
)

// Timing says when a read or write is complete.
type Timing string

// The timings.
const (
	Blocking    Timing = ""
	Nonblocking Timing = "nonblocking"
	Split       Timing = "split"
)

// Whence is where a seek counts from.
type Whence string

// The starting points.
const (
	FromStart   Whence = ""
	FromCurrent Whence = "cur"
	FromEnd     Whence = "end"
)

// Completion is the function that completes requests.
type Completion string

// The ways to complete requests.
const (
	WaitEach Completion = ""
	WaitAll  Completion = "waitall"
	TestEach Completion = "test"
)

// Mode is a set of MPI_MODE_ flags.
type Mode uint

// The flags.
const (
	ReadOnly Mode = 1 << iota
	WriteOnly
	ReadWrite
	Creating
	Exclusive
	DeleteOnClose
	UniqueOpen
	Sequential
	Append
)

var modeNames = []string{"RDONLY", "WRONLY", "RDWR", "CREATE", "EXCL", "DELETE_ON_CLOSE", "UNIQUE_OPEN", "SEQUENTIAL", "APPEND"}

// Has reports whether any of the flags is set.
func (m Mode) Has(flags Mode) bool { return m&flags != 0 }

func (m Mode) names() (names []string) {
	for bit, name := range modeNames {
		if m.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// String is the mode in C.
func (m Mode) String() string { return "MPI_MODE_" + strings.Join(m.names(), " | MPI_MODE_") }

// Function is the name of the MPI function that the action calls.
func (a Action) Function() string {
	switch a.Op {
	case Read, Write:
	case Barrier:
		return "MPI_Barrier"
	case Wait:
		return map[Completion]string{WaitEach: "MPI_Wait", WaitAll: "MPI_Waitall", TestEach: "MPI_Test"}[a.Completion]
	default:
		return "MPI_File_" + string(a.Op)
	}
	name := string(a.Op)
	switch {
	case a.Pointer == Shared && a.Collective:
		name += "_ordered"
	case a.Pointer == Shared:
		name += "_shared"
	case a.Pointer == Explicit:
		name += "_at"
	}
	if a.Collective && a.Pointer != Shared {
		name += "_all"
	}
	return "MPI_File_" + map[Timing]string{Nonblocking: "i"}[a.Timing] + name + map[Timing]string{Split: "_begin"}[a.Timing]
}

// exists reports whether MPI has a read or write of this kind.
func (a Action) exists() bool {
	if a.Collective {
		return a.Timing != Nonblocking || a.Pointer != Shared
	}
	return a.Timing != Split
}
