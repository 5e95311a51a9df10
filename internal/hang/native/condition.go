// Package native interprets what can be seen of a process that is not pfstest's own:
// its place in an MPI job, its native stack, and what it is doing. It does no I/O.
package native

import (
	"slices"
	"strings"
)

// NoRank is the rank of a process that no launcher has numbered.
const NoRank = -1

// Identity is what a launcher has told a process about its place in the job.
type Identity struct {
	Rank      int
	Size      int // of the job, or 0
	LocalSize int // its ranks on this node, or 0
}

// Condition is what a process was doing while the job showed no progress.
type Condition int

// The conditions.
const (
	Asleep     Condition = iota
	WaitsInMPI           // in one call of MPI, polling or asleep
	InFileCall           // asleep in the filesystem
	BehindLock           // asleep until it gets a file lock
	InKernel             // in some other sleep that no signal ends
	Stopped
	Spinning // runs, and neither its registers nor its stack change
	Silent   // its watch-rank process does not answer

	// A process in any of the rest may still be doing useful work.

	Computing // runs, outside any wait of MPI's
	Cycling   // waits whenever it is seen, but not in the same wait
	Starved   // wants a core, and gets none
	Opaque    // runs, and its stack cannot be taken
	Unreadable
)

// Waker is what may end a process's wait.
type Waker int

// The wakers, from the least likely to act.
const (
	TheJob  Waker = iota // only another of its processes
	Outside              // a person, a service, a device or another job
	Timer
)

// MayBeWorking reports that the job may yet go on by itself.
func (c Condition) MayBeWorking() bool { return c >= Computing }

func (c Condition) String() string {
	return map[Condition]string{
		Asleep: "asleep", InKernel: "held in the kernel", Stopped: "stopped", Spinning: "spinning", Silent: "not answering",
		Computing: "running", Cycling: "going round a loop", Starved: "short of a core", Opaque: "running", Unreadable: "unreadable",
	}[c]
}

// ContainsAny reports whether the name of a function or a wait channel has any of the parts.
func ContainsAny(name string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}
