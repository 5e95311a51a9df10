package journal

import (
	"fmt"
	"reflect"
	"slices"
)

// Query is about an observation of a file that found it wrong. For wrong data it is about the first byte of a range.
type Query struct {
	File   string
	Reader int
	// Epoch is that of the observation. What ranks did later does not count.
	Epoch   uint64
	Offset  int64
	Longest int64 // of the ranges that are wrong in the same way
	Want    int   // the pattern's number
	// ThroughLayer says that the byte came through the collective layer, not from a plain pread.
	ThroughLayer bool
}

// Answer is what one rank last did with the byte, and with its file.
type Answer struct {
	Use
	Rank        int
	Incomplete  bool // the journal was full
	Untracked   bool
	ByLibrary   bool
	Wrote, Read *Event
	Entries     []Entry
}

// Event is a byte crossing into or out of the kernel.
type Event struct {
	Epoch   uint64
	Pattern int
}

// Answer looks a byte up. It reports false if the rank had nothing to do with it.
func (l *Log) Answer(rank int, q Query) (Answer, bool) {
	answer, file := Answer{Rank: rank, Untracked: l.full, Incomplete: l.full}, fileID(q.File)
	var carried *int8 // the pattern that the next write goes over
	for _, e := range l.entries[:l.count] {
		if e.file != file || e.epoch > q.Epoch {
			continue
		}
		answer.note(e, q.Offset)
		answer.Entries = recent(answer.Entries, e, q)
		switch {
		case e.action == untracked:
			answer.Untracked = true
		case e.action == byLibrary:
			answer.ByLibrary = true
		case q.Offset < e.start || q.Offset >= e.end:
		case e.action == fetched:
			carried = &e.pattern
		case e.action == wrote:
			if carried == nil || *carried != e.pattern {
				answer.Wrote = &Event{e.epoch, int(e.pattern)}
			}
			carried = nil
		default:
			answer.Read = &Event{e.epoch, int(e.pattern)}
		}
	}
	return answer, !reflect.DeepEqual(answer, Answer{Rank: rank})
}

// Side says on which side of the system call a byte went wrong.
type Side struct {
	Ours bool
	Text string
	// Writer is the rank that handed the right byte to the kernel, or -1.
	Writer int
}

// Blame weighs all ranks' answers about a wrong byte.
func Blame(q Query, answers []Answer) Side {
	if slices.ContainsFunc(answers, func(a Answer) bool { return a.ByLibrary }) {
		return Side{false, "written by the library, so the fault is its or the filesystem's: pfstest triage tells which", -1}
	}
	if slices.ContainsFunc(answers, func(a Answer) bool { return a.Untracked }) {
		return Side{false, "not recorded for this file", -1}
	}
	writer, right := latest(answers, q.Want, func(a Answer) *Event { return a.Wrote })
	switch {
	case writer < 0 && q.Want != 0:
		return Side{true, "no rank handed that byte to the kernel: the fault is in pfstest or the spec", -1}
	case writer >= 0 && !right:
		return Side{true, fmt.Sprintf("rank %d handed a wrong byte to the kernel: the fault is in pfstest or the spec", writer), -1}
	}
	if q.ThroughLayer {
		if reader, right := latest(answers, q.Want, func(a Answer) *Event { return a.Read }); right {
			return Side{true, fmt.Sprintf("the kernel gave rank %d the right byte: the fault is in pfstest", reader), writer}
		}
	}
	if writer < 0 {
		return Side{false, "no rank wrote there", -1}
	}
	return Side{false, fmt.Sprintf("the bytes that rank %d handed to the kernel were right", writer), writer}
}

// latest finds the rank with the newest event, or -1. Events of one epoch have
// no order, so among them one with the wanted pattern wins.
func latest(answers []Answer, want int, pick func(Answer) *Event) (rank int, right bool) {
	rank = -1
	var newest uint64
	for _, answer := range answers {
		if e := pick(answer); e != nil && (rank < 0 || e.Epoch > newest || e.Epoch == newest && e.Pattern == want) {
			rank, newest, right = answer.Rank, e.Epoch, e.Pattern == want
		}
	}
	return rank, right
}
