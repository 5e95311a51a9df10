package library

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/report"
)

// Runner is the part of an explore.Runner that is the same for all languages of libraries.
type Runner[P Program[R], R any] struct {
	Launcher[P, R]
	*Schedule[P]
	// Runnable plans a candidate of a finding, and reports whether it is valid. Count is told of each new program that has run.
	Runnable func(P) bool
	Count    func(P)

	// stalled is the time that new programs have spent in hangs, waiting for the watchdog.
	stalled time.Duration
}

// Run runs a batch in the processes of the last one, if they will do.
func (r *Runner[P, R]) Run(ctx context.Context, batch explore.Batch[P]) (findings []*explore.Failure, err error) {
	round := Round{Title: batch.Title, Folders: r.Site.Scratch, quick: !batch.Fresh, mountCounts: batch.Stall == 0, shrinking: !batch.New}
	for _, p := range batch.Programs {
		round.Size = max(round.Size, p.Needs().Ranks)
	}
	if batch.New && r.current != nil { // so that one job does for the whole time slice
		round.Size = max(round.Size, min(r.current.Most, round.Size+2))
	}
	if batch.Fresh && (r.size != round.Size || r.only != batch.Programs[0]) {
		r.Close()
	}
	start := time.Now()
	for i, p := range batch.Programs {
		f := explore.NotJudged
		if r.Runnable(p) {
			if f, err = r.inBatch(ctx, p, round); err != nil {
				return nil, err
			}
		}
		if findings = append(findings, f); f != nil && r.only != p && mayBeDelayed(f) {
			findings, err = r.traceBack(ctx, batch.Programs[:i+1], findings, round)
			break
		}
		if f != nil && f != explore.NotJudged && (batch.UntilFound || f.Stuck()) || time.Since(start) > batch.Limit {
			break
		}
	}
	if batch.New {
		r.spend(time.Since(start))
		for i, f := range findings {
			r.Count(batch.Programs[i])
			r.ran(batch.Programs[i].Needs().Traits, f)
		}
	}
	return findings, err
}

// mayBeDelayed reports a crash that looks like the late effect of a broken heap: in the allocator, or in a call that moves no data.
func mayBeDelayed(f *explore.Failure) bool {
	return f.Result.Verdict == report.Crash && (brokenHeap.MatchString(f.Seen) || !movesData.MatchString(f.Seen))
}

var (
	brokenHeap = regexp.MustCompile(`free\b|alloc\b|corrupt|munmap_chunk`)
	movesData  = regexp.MustCompile(`in (MPI_(File_i?(read|write)|Wait|Test)|H5D(read|write)|ncmpi_(put|get|wait))`)
)

// traceBack moves a crash to the latest of the programs that crashes new processes by itself, if one does.
func (r *Runner[P, R]) traceBack(ctx context.Context, programs []P, findings []*explore.Failure, round Round) ([]*explore.Failure, error) {
	const mostSuspects, runs = 8, 10
	last := len(findings) - 1
	crash := findings[last]
	findings[last], crash.Earlier = nil, r.history
	for i, suspects := last, 0; i >= 0 && suspects < mostSuspects; i-- {
		if !r.Runnable(programs[i]) || i < last && (programs[i] == programs[i+1] || !programs[i].Needs().Small) {
			continue
		}
		suspects++
		for range runs {
			f, err := r.inBatch(ctx, programs[i], round)
			if err != nil || f != nil && f.Symptom == explore.Crash {
				return append(findings[:i], f), err
			} else if r.job == nil { // Another fault has cost a launch, and would again.
				break
			}
		}
	}
	crash.Result.Add("note", "an earlier program in the same processes may have brought it about")
	return append(findings[:last], crash), nil
}

// In a small program, so long without progress is a hang of the library's. The first time must leave no doubt, since it may not come again.
const firstStall, knownStall = 10 * time.Second, 3 * time.Second

// inBatch runs one of a batch's programs. A new one is ended early if it may have met a hang that is known,
// or if hangs have had their share of the time. It then counts as a hang only once it has been run again.
func (r *Runner[P, R]) inBatch(ctx context.Context, p P, round Round) (*explore.Failure, error) {
	const stallShare = 20
	n, start, needed := p.Needs(), time.Now(), r.stalled
	if len(r.avoided) > 0 { // In a library with other faults, one hang that never comes again is not worth a large part of a short run.
		needed += firstStall
	}
	round.quick = round.quick && (round.shrinking || r.mayHang(n.Traits) || needed > time.Since(r.began)/stallShare)
	switch {
	case r.Site.Given("stall") || !n.Small:
	case round.shrinking || slices.Contains(n.Traits, InjectsError):
		round.libraryStall = knownStall
	default:
		round.libraryStall = firstStall
	}
	f, err := r.Play(ctx, p, round)
	if f != nil && f.Symptom == explore.Hang && !f.Late && !round.shrinking {
		r.stalled += time.Since(start)
	}
	return f, err
}

// Generate returns programs of the class that has the current time slice.
func (r *Runner[P, R]) Generate() []P {
	programs, changed := r.next(func(p P) []string { return p.Needs().Traits })
	if changed { // also so that no leak, and nothing left by a planted failure, lasts long
		r.Close()
	}
	return programs
}

// Clients numbers those that the library's processes use.
func (r *Runner[P, R]) Clients(p P) (clients []int) {
	for rank, node := range r.Nodes(p.Needs().Ranks, false) {
		clients = append(clients, r.Site.ClientAt(node, rank%len(r.Site.Scratch)))
	}
	return slices.Compact(slices.Sorted(slices.Values(clients)))
}

// Place cannot move them.
func (r *Runner[P, R]) Place(P, []int) (undo func()) { return nil }

// Environment has the variables that choose the library's behaviour, and that a reproducer may show.
func (l *Launcher[P, R]) Environment() []string {
	return slices.DeleteFunc(l.Helper.Behaviour(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !provenance.Allowed(name)
	})
}
