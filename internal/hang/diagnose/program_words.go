package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// who reads as "ranks 0-2" or, for processes that have no rank, "make (pid 7)".
func who(processes []Process) string {
	if ranks := ranksOf(processes); len(ranks) > 0 {
		return words.Ranks(ranks)
	}
	text := fmt.Sprintf("%s (pid %d)", processes[0].Name, processes[0].PID)
	if len(processes) > 1 {
		text += fmt.Sprintf(" and %d more", len(processes)-1)
	}
	return text
}

// shortCall names the file by its last part, and the range only if it is one rank's.
func (p Process) shortCall(withRange bool) string {
	call := report.Operation{Call: p.Call.Call}
	if p.Call.File != "" {
		call.File = filepath.Base(p.Call.File)
	}
	if withRange {
		call.Offset, call.Length = p.Call.Offset, p.Call.Length
	}
	return call.String()
}

// in says where the process is, in the same words for processes that are alike.
func (p Process) in() string { return p.at(p.Stack.Place()) }

// shortIn fits a column of the table of groups.
func (p Process) shortIn() string {
	const column = 56
	if p.Condition == native.WaitsInMPI {
		return p.at(p.Stack.ShortPlace(column))
	}
	return p.at(p.Stack.ShortPlace(column - len(p.Condition.String()+": ")))
}

func (p Process) at(place string) string {
	switch {
	case p.Call.Call != "":
		return p.shortCall(false)
	case p.Condition == native.WaitsInMPI:
		return place
	default:
		return p.Condition.String() + ": " + cmp.Or(place, p.Name)
	}
}

// doing is the part of a summary after the ranks, as in "spinning in main for 9 s".
func (p Process) doing(alone bool, still time.Duration) string {
	lasting := " for " + words.Seconds(still)
	place := ""
	if p.Stack.Place() != "" {
		place = " in " + p.Stack.ShortPlace(72)
	}
	switch p.Condition {
	case native.InFileCall, native.BehindLock:
		if p.Woke {
			return "in " + p.shortCall(alone) + ", which is still alive"
		}
		return stuckIn(p.shortCall(alone), time.Duration(p.Call.Seconds*float64(time.Second)), p.Thread)
	case native.WaitsInMPI:
		return strings.TrimPrefix(place+lasting, " ")
	}
	return p.Condition.String() + place + lasting
}

// doubt says why a process in this condition may not be hung.
func (p Process) doubt() string {
	if p.Condition == native.WaitsInMPI && p.Samples == 0 {
		return "each rank sleeps in MPI, and neither its stack nor its messages have changed, but one very long transfer would look alike"
	}
	return map[native.Condition]string{
		native.Asleep:     "nothing runs and no timer is set, but a signal or something outside the job may wake it",
		native.WaitsInMPI: "each rank's stack and messages stayed the same in " + words.Count(p.Samples, "sample") + ", but one very long transfer would look alike",
		native.BehindLock: "nothing runs, but the lock's holder may be outside the job",
		native.InKernel:   "it has not run, but the kernel does not show what it waits for",
		native.Spinning:   "its registers and stack stayed the same in " + words.Count(p.Samples, "sample") + ", but something outside the job may release it",
		native.Silent:     "its node or the link to it may only be overloaded",
		native.Computing:  "may just be computing",
		native.Cycling:    "may just be looping: memory or messages changed",
		native.Starved:    "had too little CPU time to judge by",
		native.Opaque:     "used the CPU, and without stacks a wait in MPI looks like work",
		native.Unreadable: "could not be read",
	}[p.Condition]
}
