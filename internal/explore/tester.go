package explore

import (
	"context"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/verdict/blame"
)

const (
	// One finding is shrunk for a quarter of --for, kept within these bounds.
	leastShrinkTime, mostShrinkTime = 30 * time.Second, 3 * time.Minute
	// shrinkStall is enough for a hang that has been seen to last. The result is confirmed with --stall.
	shrinkStall = time.Second
	// mostInBatch bounds what is sent to a job that may stop at its first program.
	mostInBatch = 256

	// A rate rests on this many runs if all of them show the finding, and else on that many that do.
	runsIfSteady, showsIfNot = 10, 5
	mostRuns                 = 400
	leastMeasureTime         = 4 * time.Second
	// Where each batch takes an outage, the times above are raised to allow so many.
	outagesToShrink, outagesToMeasure = 12, 4
	controlRuns                       = 48
)

// attempt is a program, and what was wrong when it ran.
type attempt[P any] struct {
	program P
	*Failure
}

// tester runs the candidates of one finding for the shrinker.
type tester[P any] struct {
	*campaign[P]
	ctx      context.Context
	title    string
	like     *Failure
	deadline time.Time
	// lastOutage, unless it is 0, ends the shrinking as deadline does.
	lastOutage int
	fresh      bool
	// secondLook says that a known cause might account for the finding. sorted is set once it has been shrunk to just that cause.
	secondLook, sorted bool
	// circumstances, if set, are what a smaller program's finding must keep.
	circumstances string
	// last is the finding of the latest run that showed one.
	last *Failure
	// symptoms are those that the finding has had.
	symptoms []string
	cutShort bool
	err      error
	// undisturbed says that the finding needs no outage.
	undisturbed bool
}

// once is the rate of a finding that could not be run again.
var once = shrink.Rate{Shown: 1, Runs: 1}

func (t *tester[P]) batchTime() time.Duration {
	if t.undisturbed {
		return 0
	}
	return t.campaign.batchTime()
}

func (t *tester[P]) mayRun(by time.Time) bool {
	return t.undisturbed && time.Now().Before(by) || t.campaign.mayRun(by)
}

// control runs a finding's program without its outage, which is not to blame if it shows then too.
// It returns that program or the finding as it was, and the number of runs that were right.
func (t *tester[P]) control(found attempt[P], canRun bool) (_ attempt[P], right int) {
	d, disturbs := t.runner.(Disturber[P])
	if !disturbs {
		return found, 0
	}
	p := d.Undisturbed(found.program)
	if t.like, t.undisturbed = found.Failure, found.Undisturbed; t.undisturbed {
		return attempt[P]{p, found.Failure}, 0
	} else if !canRun || t.err != nil || time.Now().After(t.end) {
		return found, 0
	}
	for _, f := range t.try(slices.Repeat([]P{p}, controlRuns), true, time.Until(t.end)) {
		if f == nil {
			right++
		} else if t.undisturbed = f.Symptom == found.Symptom && !f.Late; t.undisturbed {
			return attempt[P]{p, f}, 0
		}
	}
	return found, right
}

func (t *tester[P]) measureTime() time.Duration {
	return max(leastMeasureTime, outagesToMeasure*t.batchTime())
}

// confirmTime is how long a shrunk hang takes to show. Under a library, that of a small program is told sooner than --stall.
func (t *tester[P]) confirmTime() time.Duration {
	if t.OfLibrary && !t.site.Given("stall") {
		return leastMeasureTime
	}
	return t.site.Stall
}

func (t *tester[P]) shrink(found attempt[P], limit time.Duration) (attempt[P], shrink.Rate) {
	if found.Costly() {
		limit *= map[bool]time.Duration{false: 3, true: 2}[t.OfLibrary]
	}
	left, measureTime := time.Until(t.end), t.measureTime()
	if limit = min(max(limit, outagesToShrink*t.batchTime()), max(left-measureTime, left*2/3)); found.Symptom == Hang { // The rest is for measuring the result.
		limit = min(limit, left-t.confirmTime()-measureTime)
	}
	if t.like, t.deadline, t.cutShort = found.Failure, time.Now().Add(limit), limit <= 0; t.cutShort {
		return found, once
	}
	if t.site.Outages > 0 { // Quick outages could all be spent on one rare finding within the time.
		t.lastOutage = t.outages() + max(outagesToShrink, (t.site.Outages-t.outages())/4)
	}
	if t.secondLook { // While the program is large, it could easily slip to the known fault.
		t.circumstances = found.Circumstances
		found, _ = shrink.Shrink(found, t)
		t.circumstances = ""
	}
	small, rate := shrink.Shrink(found, t)
	if rate.Shown > 0 && t.err == nil && !t.sorted {
		t.fresh = true
		if rate = t.Measure(small); rate.Shown > 0 {
			small.Failure = t.last
		} else if found.Stuck() { // the small one was only slow
			small, rate, t.cutShort = found, once, true
		}
	}
	if t.err != nil {
		rate, t.cutShort = once, true
	}
	return small, rate
}

func (t *tester[P]) Smaller(a attempt[P]) []attempt[P] {
	var candidates []attempt[P]
	for _, p := range t.language().Smaller(a.program, a.Failure) {
		candidates = append(candidates, attempt[P]{program: p})
	}
	return candidates
}

// shows reports whether a finding is the one being shrunk, and not one that is known already.
func (t *tester[P]) shows(p P, f *Failure) bool {
	if f == nil || !t.alike(f) || t.circumstances != "" && f.Circumstances != t.circumstances ||
		!t.secondLook && f.Circumstances == "" && t.causeOf(attempt[P]{p, f}) != nil {
		return false
	}
	if t.last = f; !slices.Contains(t.symptoms, f.Symptom) {
		t.symptoms = append(t.symptoms, f.Symptom)
	}
	return true
}

// alike takes one end of a library's job for another. A broken heap or a collective call that is out of step gives a hang, a crash or an error by chance.
func (t *tester[P]) alike(f *Failure) bool {
	ends := func(f *Failure) bool { return f.Stuck() || f.EndsJob }
	return f.Symptom == t.like.Symptom || t.OfLibrary && ends(f) && ends(t.like)
}

func (t *tester[P]) try(programs []P, untilFound bool, limit time.Duration) (findings []*Failure) {
	batch := Batch[P]{Programs: programs, UntilFound: untilFound, Limit: limit, End: t.end, Title: t.title, Fresh: t.fresh}
	if !t.fresh && (t.like.Stuck() || t.like.EndsJob) {
		batch.Stall = min(shrinkStall, t.site.Stall)
	} else if !t.fresh && t.knows(Hang) {
		batch.Stall = min(6*shrinkStall, t.site.Stall)
	}
	findings, t.err = t.run(t.ctx, batch)
	for i, f := range findings {
		if f != nil && (t.isNews(f) || t.isCheaper(programs[i], f)) {
			t.met = append(t.met, attempt[P]{programs[i], f})
		}
	}
	return findings
}

// isNews reports a finding that may never come again. One fault gives wrong data of many kinds, so those are no news to each other.
func (t *tester[P]) isNews(f *Failure) bool {
	known := f == NotJudged || f.Late || t.alike(f) || t.knows(f.Symptom) ||
		slices.ContainsFunc(t.met, func(a attempt[P]) bool { return a.Symptom == f.Symptom })
	return !known && (f.Stuck() || f.refused() || t.like.Stuck() || t.like.refused())
}

// isCheaper reports the first wrong result that comes up while a library's hang, crash or error is shrunk. Such a
// fault often loses data too, which must be seen before the generator steers away from it.
func (t *tester[P]) isCheaper(p P, f *Failure) bool {
	return t.OfLibrary && t.like.Costly() && f != NotJudged && !f.Costly() && f.Symptom != t.like.Symptom && t.causeOf(attempt[P]{p, f}) == nil &&
		!slices.ContainsFunc(t.met, func(a attempt[P]) bool { return a.Symptom == f.Symptom })
}

// nameClient tries a finding with another client in the place of each of its own.
func (t *tester[P]) nameClient(a attempt[P], rate shrink.Rate) {
	own := t.runner.Clients(a.program)
	spare := 0
	for slices.Contains(own, spare) {
		spare++
	}
	if spare >= t.site.Clients() || rate.Shown == 0 || a.Stuck() || time.Until(t.end) < time.Duration(len(own)+1)*leastMeasureTime/2 { // A hang's diagnosis names its node.
		return
	}
	var trials []blame.Placed
	for replaced := -1; replaced < len(own) && t.err == nil; replaced++ {
		clients, trial := slices.Clone(own), blame.Placed{}
		if replaced >= 0 {
			clients[replaced] = spare
		}
		undo := t.runner.Place(a.program, clients)
		if undo == nil {
			return
		}
		for _, f := range t.try(slices.Repeat([]P{a.program}, min(runsIfSteady*rate.Runs/rate.Shown, mostInBatch)), false, leastMeasureTime/2) {
			trial.Tally = trial.Count(f != nil && f.Symptom == a.Symptom)
		}
		undo()
		for _, client := range clients {
			trial.Clients = append(trial.Clients, t.site.Client(client))
		}
		trials = append(trials, trial)
	}
	a.onlyWith = blame.NameClient(&a.Result, trials)
}

func (t *tester[P]) First(candidates []attempt[P], tries int) (attempt[P], int) {
	for done, all := 0, len(candidates)*tries; done < all && t.err == nil && !t.sorted; {
		if !t.mayRun(t.deadline) || t.lastOutage > 0 && t.outages() >= t.lastOutage {
			t.cutShort = true
			break
		}
		var programs []P
		for i := done; i < min(done+mostInBatch, all); i++ {
			programs = append(programs, candidates[i/tries].program)
		}
		findings := t.try(programs, true, time.Until(t.deadline))
		for i, f := range findings {
			if t.shows(programs[i], f) {
				t.sorted = t.secondLook && t.named(sign{f.Symptom, t.language().Traits(programs[i], f)}.name()) != nil
				return attempt[P]{programs[i], f}, (done + i) / tries
			}
		}
		done += len(findings)
	}
	return attempt[P]{}, -1
}

func (t *tester[P]) Measure(a attempt[P]) (rate shrink.Rate) {
	if a.Failure != nil && a.Slow && !t.fresh { // It has just shown, and only the shrunk program is worth another run.
		t.last = a.Failure
		return once
	}
	steady, enough := runsIfSteady, showsIfNot
	if t.like.Costly() {
		steady, enough = 1, 1
	}
	if t.like.Symptom == Crash && !t.fresh && t.OfLibrary { // A broken heap does not always end in one.
		steady, enough = 2, 2
	}
	limit := min(t.measureTime(), time.Until(t.end)/2)
	if t.secondLook && !t.fresh { // It is likely to be the known one, and not worth much time.
		steady, enough, limit = 2, 2, limit/4
	}
	for end := time.Now().Add(limit); t.err == nil && rate.Runs < mostRuns && !t.sorted && limit > 0 && t.mayRun(t.end); {
		for _, f := range t.try(slices.Repeat([]P{a.program}, max(steady, min(rate.Runs, mostInBatch))), false, limit/4) {
			if rate.Runs++; t.shows(a.program, f) {
				rate.Shown++
			}
		}
		if clear := rate.Shown >= enough || rate.Shown == rate.Runs; clear && (rate.Runs >= steady || t.batchTime() == 0) || time.Now().After(end) {
			break
		}
	}
	if rate.Runs == 0 { // It has shown once, and there is no time or no need to learn more.
		t.last = a.Failure
		return once
	}
	return rate
}
