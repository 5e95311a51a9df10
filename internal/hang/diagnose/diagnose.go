package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Conclusion is a diagnosis, and the words for it.
type Conclusion struct {
	report.Diagnosis
	Summary string
	Facts   []report.Fact
	// Stuck is the first culprit's call, if the cause is the filesystem or a lock.
	Stuck     flight.Operation
	StuckRank int
	// AlsoStuck is the other culprits' calls on the same file. The first may only be queued behind one of them.
	AlsoStuck []flight.Operation
}

var causeOf = map[condition]report.Cause{
	lost: report.CauseNode, stopped: report.CauseStopped, inCall: report.CauseFilesystem, inLockWait: report.CauseLock,
	spinning: report.CauseSpinning, asleep: report.CauseUnknown, behindLock: report.CauseLock, inCollective: report.CauseMismatch,
	returned: report.CauseUnknown, asleepInLibrary: report.CauseLibrary, inLibrary: report.CauseLibrary,
}

var causeText = map[report.Cause]string{
	report.CauseNode:       "a lost node",
	report.CauseLink:       "a lost link",
	report.CauseMessages:   "messages between ranks that do not arrive, though no link was seen to be bad",
	report.CauseStopped:    "a stopped process",
	report.CauseFilesystem: "stuck in a filesystem call",
	report.CauseLock:       "waiting for a lock",
	report.CauseLibrary:    "inside the MPI library, with no rank in a filesystem call",
	report.CauseSpinning:   "a spinning process",
	report.CauseMismatch:   "collectives that do not match, which says nothing of the filesystem",
	report.CauseUnknown:    "asleep outside any recorded call",
}

var aboveMPI = regexp.MustCompile(`^(H5|ncmpi_)`)

// Hang explains a job that has stopped moving.
func Hang(scene Scene) Conclusion {
	subjects := scene.subjects()
	worst := worstOf(subjects)
	f := Conclusion{Diagnosis: report.Diagnosis{Cause: causeOf[worst]}}
	var behind []subject
	if worst == inCollective && !scene.Mismatched {
		behind = behindOthers(subjects)
	}
	switch {
	case worst != lost && len(scene.BadLinks) > 0:
		f.Cause, f.Summary = report.CauseLink, scene.BadLinks[0]
		if more := len(scene.BadLinks) - 1; more > 0 {
			f.Facts = append(f.Facts, report.Fact{Label: "links", Text: fmt.Sprintf("%d more, as: %s", more, scene.BadLinks[1])})
		}
	case behind != nil:
		f.Cause = report.CauseMessages
		f.Summary = fmt.Sprintf("the messages for %s in %s do not arrive, and the other ranks wait in a later collective", words.Ranks(ranksOf(behind)), behind[0].in(false))
	case worst != lost && (scene.Mismatched || worst == inCollective):
		f.Cause = report.CauseMismatch
		if f.Summary = blameMinority(subjects); f.Summary == "" && !scene.Mismatched {
			f.Cause, f.Summary = report.CauseMessages, "every rank is in "+subjects[0].in(false)+", and its messages do not arrive"
		}
	default:
		f.Summary = blame(subjects, worst, scene)
	}
	cause := causeText[f.Cause]
	if slices.ContainsFunc(subjects, func(s subject) bool { return s.culprit && aboveMPI.MatchString(s.op.Call) }) {
		cause = strings.Replace(cause, "the MPI library", "the library, or MPI under it", 1)
	}
	if !scene.Mismatched {
		cause += "; nothing moved for " + words.Seconds(scene.Still)
	}
	f.Facts = slices.Insert(f.Facts, 0, report.Fact{Label: "cause", Text: cause})
	f.Signature = string(f.Cause)
	if culprits := pick(subjects, isCulprit); len(culprits) > 0 {
		first := culprits[0]
		f.Culprits = words.Ranges(ranksOf(culprits))
		if first.Flight.Step != "" {
			f.Facts = append(f.Facts, report.Fact{Label: "step", Text: first.Flight.Step})
		}
		if first.op.Kind == flight.Library {
			f.Facts = append(f.Facts, first.libraryFacts()...)
		}
		if f.Cause == report.CauseFilesystem || f.Cause == report.CauseLock {
			f.Stuck, f.StuckRank = first.op, first.Rank
			for _, other := range culprits[1:] {
				if other.op.File == first.op.File {
					f.AlsoStuck = append(f.AlsoStuck, other.op)
				}
			}
			f.Signature = strings.TrimSpace(fmt.Sprint(f.Cause, " ", first.op.Call, " ", first.Thread.WaitChannel))
		}
		if unseen := notSeen(first); unseen != "" {
			f.Facts = append(f.Facts, report.Fact{Label: "not seen", Text: unseen})
		}
	}
	f.Groups, f.Timelines = group(subjects)
	return f
}

// Moving describes a job that was still making progress: it has no cause.
func Moving(scene Scene) Conclusion {
	scene.Still = 0
	subjects := scene.subjects()
	f := Conclusion{Diagnosis: report.Diagnosis{Signature: "timeout"}}
	if busy := pick(subjects, func(s subject) bool { return s.condition < inCollective }); len(busy) > 0 {
		f.Summary = fmt.Sprintf("rank %d in %s", busy[0].Rank, busy[0].in(true))
	}
	f.Groups, f.Timelines = group(subjects)
	return f
}

// blame marks the ranks in the worst condition, and those whose locks they wait for.
func blame(subjects []subject, worst condition, scene Scene) string {
	if worst == behindLock {
		return blameHolders(subjects)
	}
	for i := range subjects {
		subjects[i].culprit = subjects[i].condition == worst
	}
	culprits := pick(subjects, isCulprit)
	first := culprits[0]
	summary := fmt.Sprintf("rank %d %s", first.Rank, first.doing(scene))
	if worst == lost {
		summary = fmt.Sprintf("node %s is lost, with %s: %s", words.Cut(nodesOf(culprits), 40), words.Ranks(ranksOf(culprits)), first.NodeLost)
		// Only a hint: a busy coordinator can see them go in another order.
		if early := pick(culprits, func(s subject) bool { return !s.NodeFollowed }); len(early) > 0 && len(early) < len(culprits) {
			summary += "; " + early[0].Node + " was seen to go first"
		}
	} else if len(culprits) > 1 {
		summary += othersToo(first, culprits[1:])
	}
	return summary + whoWaits(subjects, culprits)
}

// othersToo says "likewise" only of the ranks that are in the same call as the first.
func othersToo(first subject, others []subject) (text string) {
	alike := func(s subject) bool { return s.in(false) == first.in(false) }
	if same := pick(others, alike); len(same) > 0 {
		text = ", and " + words.Ranks(ranksOf(same)) + " likewise"
	}
	if rest := pick(others, func(s subject) bool { return !alike(s) }); len(rest) > 0 {
		there := pick(rest, func(s subject) bool { return s.in(false) == rest[0].in(false) })
		if text += "; " + words.Ranks(ranksOf(there)) + " in " + rest[0].in(false); len(there) < len(rest) {
			text += ", and " + words.Count(len(rest)-len(there), "more rank") + " elsewhere"
		}
	}
	return text
}

func (s subject) doing(scene Scene) string {
	state := stateOf(s.Thread)
	switch {
	case s.condition == stopped:
		return fmt.Sprintf("(pid %d on %s) is stopped%s, in %s", s.PID, s.Node, state, s.in(true))
	case s.condition == spinning && s.op.Kind != flight.Collective && s.op.Age < scene.Still/2:
		text := "has repeated " + s.in(true) + " for " + words.Seconds(scene.Still)
		if s.op.Errno != 0 {
			text += ", getting " + s.op.Errno.Error()
		}
		return text
	case s.condition == spinning:
		return "has been spinning for " + words.Seconds(scene.Still) + state + ", in no call"
	case s.condition == inLockWait:
		return stuckIn(s.in(true), s.op.Age, s.Thread) + ", for a lock that no rank of this run holds"
	case s.op.Running:
		return stuckIn(s.in(true), s.op.Age, s.Thread)
	}
	return fmt.Sprintf("has done nothing for %s%s, in %s", words.Seconds(scene.Still), state, s.in(true))
}

// blameHolders is for when every lock that is wanted is held by a rank that is waiting too.
func blameHolders(subjects []subject) string {
	// Follow waiter to holder until the chain ends at a rank in a collective, or forms a cycle.
	var path []int
	at, passed := slices.IndexFunc(subjects, func(s subject) bool { return s.condition == behindLock }), map[int]bool{}
	for ; subjects[at].condition == behindLock && !passed[at]; at = subjects[at].holders[0] {
		path, passed[at] = append(path, at), true
	}
	wants := func(rank int) string {
		return fmt.Sprintf("rank %d in %s, held by rank %d", rank, subjects[rank].in(true), subjects[rank].holders[0])
	}
	start := slices.Index(path, at)
	if start < 0 {
		subjects[at].culprit = true
		return wants(path[len(path)-1]) + ", which waits in " + subjects[at].in(false)
	}
	cycle := path[start:]
	for _, rank := range cycle {
		subjects[rank].culprit = true
	}
	return fmt.Sprintf("%s wait for each other's locks: %s; %s", words.Ranks(cycle), wants(cycle[0]), wants(cycle[1])) + whoWaits(subjects, pick(subjects, isCulprit))
}

// behindOthers returns the ranks in the earliest collective, if all wait in one group and some are further on.
// That is no mismatch: no rank leaves a collective before all have entered it alike.
func behindOthers(subjects []subject) []subject {
	first := slices.MinFunc(subjects, func(a, b subject) int { return cmp.Compare(a.op.Collective, b.op.Collective) })
	behind := pick(subjects, func(s subject) bool { return s.op.Collective == first.op.Collective })
	if len(behind) == len(subjects) || slices.ContainsFunc(subjects, func(s subject) bool { return s.Returned || s.op.Group != first.op.Group }) {
		return nil
	}
	return behind
}

// blameMinority marks all but the largest set of ranks that agree on a
// collective. It returns "" if they all agree.
func blameMinority(subjects []subject) string {
	sides := groupBy(pick(subjects, func(s subject) bool { return s.condition >= inCollective }), func(s subject) string {
		if s.Returned {
			return ""
		}
		return fmt.Sprint(s.op.Group, s.in(false))
	})
	if len(sides) < 2 {
		return ""
	}
	// Ranks that returned left the others waiting, however many they are.
	weight := func(side []subject) int {
		if side[0].Returned {
			return 0
		}
		return len(side)
	}
	slices.SortStableFunc(sides, func(a, b []subject) int { return cmp.Compare(weight(b), weight(a)) })
	for _, side := range sides[1:] {
		for _, s := range side {
			subjects[s.Rank].culprit = true
		}
	}
	did := func(side []subject) string {
		if side[0].Returned {
			return words.Ranks(ranksOf(side)) + " returned early"
		}
		return words.Ranks(ranksOf(side)) + " called " + side[0].in(false)
	}
	return did(sides[1]) + "; " + did(sides[0])
}

func whoWaits(subjects, culprits []subject) string {
	whom, text := verb(culprits, "it", "them"), ""
	for _, kind := range []condition{behindLock, inLibrary, inCollective} {
		waiters := pick(subjects, func(s subject) bool { return s.condition == kind && !s.culprit })
		if len(waiters) == 0 {
			continue
		}
		wait := verb(waiters, "waits", "wait")
		if kind == behindLock {
			text += fmt.Sprintf("; %s %s for a lock held by %s", words.Ranks(ranksOf(waiters)), wait, words.Ranks(waiters[0].holders))
		} else {
			text += fmt.Sprintf("; %s %s for %s in %s", words.Ranks(ranksOf(waiters)), wait, whom, waiters[0].in(false))
		}
	}
	return text
}

func notSeen(s subject) string {
	switch {
	case s.condition == inLibrary:
		return "whether the library is waiting or only computing: a longer --stall tells"
	case s.condition > asleep || s.condition == lost || s.condition == stopped:
		return ""
	case s.Thread.State == "":
		return "the kernel's view of the rank: reading /proc blocked or was refused"
	case s.condition <= inLockWait && s.Thread.KernelStack == "":
		return noKernelStack
	}
	return ""
}

// Whereabouts says what one rank was last doing, or returns "".
func Whereabouts(scene Scene, rank int) string {
	s := scene.examine(&scene.Ranks[rank], nil)
	if s.op.Call == "" {
		return ""
	}
	return s.in(true)
}

// libraryFacts are the arguments of the library's call, and the functions that it is in, innermost first.
func (s subject) libraryFacts() (facts []report.Fact) {
	for line := range strings.Lines(s.Flight.Details) {
		label, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		facts = append(facts, report.Fact{Label: label, Text: text})
	}
	named := slices.DeleteFunc(strings.Fields(s.Stack), func(frame string) bool {
		return strings.HasPrefix(frame, "0x") || frame == "_start" || strings.HasPrefix(frame, "__libc_start")
	})
	if len(named) > 0 {
		facts = append(facts, report.Fact{Label: "stack", Text: strings.Join(named, " < ")})
	}
	return facts
}
