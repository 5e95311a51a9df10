package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	// ID is that of the result which says what was covered. The id of each cause begins with it.
	ID = "EXPLORE"
	// DefaultTime is how long an exploration takes without --for.
	DefaultTime = 10 * time.Minute

	batchTime = 3 * time.Second
	// endless stands for no limit on time.
	endless = 10 * 365 * 24 * time.Hour
	// progressEvery is for logs, which have no status line.
	progressEvery = time.Minute
)

// Options are those of explore that run does not have.
type Options[P any] struct {
	// Engine names the kind of program in saved files.
	Engine string
	// ID, if set, replaces that of the last result.
	ID string
	// Replay lists saved programs, to be run in place of new ones.
	Replay []string
	// OfLibrary says that the programs test a library. One has dozens of faults, so findings wait for
	// their turn to be shrunk, and each is compared with the stock release.
	OfLibrary bool
	// WellFormed says why a saved program could run on no site at all.
	WellFormed func(P) error
}

// campaign is one exploration.
type campaign[P any] struct {
	Options[P]
	runner  Runner[P]
	session *run.Run
	site    *run.Site

	started time.Time
	// budget is the time for all. New programs begin until lastStart, and nothing is run after end.
	budget         time.Duration
	lastStart, end time.Time
	corpus         *corpus[P] // nil without --corpus
	// before holds the results that the run had already.
	before []report.Spec
	// unsorted counts the findings of known symptoms that there was no time to shrink.
	programs, unsorted int
	// checked counts the programs that ran right, and clients holds those that they ran on.
	checked int
	clients map[int]bool
	// met holds other findings that came up while one was being shrunk.
	met    []attempt[P]
	causes []*cause
	// explained holds the cause to which a finding in each of the circumstances was shrunk.
	explained map[string]string
	// waiting holds findings that no cause accounts for yet, and late counts those that ran too long once and were not seen to hang.
	waiting []attempt[P]
	late    int
	// doubted holds findings that were counted under a known cause, and may have another.
	doubted []attempt[P]
	// rareTime has gone to findings that did not show again, and sortingTime to those that a known cause might have had.
	rareTime, sortingTime time.Duration
	// shrinkTime has gone to findings that had waited.
	shrinkTime time.Duration
}

// Run explores a mount, or replays saved programs on it, and returns the exit code.
func Run[P any, R Runner[P]](ctx context.Context, s *settings.Settings, o Options[P], newRunner func(context.Context, *run.Site) (R, error)) (int, error) {
	return run.Do(ctx, s, run.Options{}, func(r *run.Run) error {
		c := &campaign[P]{Options: o, session: r, explained: map[string]string{}}
		if c.allow(r.Results.Started, cmp.Or(s.For, DefaultTime)); s.For == 0 && (s.Programs > 0 || s.Outages > 0 || o.Replay != nil) {
			c.allow(r.Results.Started, endless)
		}
		saved, err := readSaved[P](s, o)
		if err == nil && s.Corpus != "" {
			c.corpus, err = openCorpus(s, o)
		}
		if s.Disturbs() {
			r.Checks = []string{"pause"}
		}
		if err == nil {
			err = r.Prepare(ctx, "exploring")
		}
		if err != nil {
			return err
		}
		return conduct(ctx, c, saved, newRunner)
	})
}

// Within explores as one step of another command, and adds to its results. It ends by a time, shrinking included.
func Within[P any, R Runner[P]](ctx context.Context, r *run.Run, end time.Time, o Options[P], newRunner func(context.Context, *run.Site) (R, error)) error {
	c := &campaign[P]{Options: o, session: r, explained: map[string]string{}, before: slices.Clip(r.Results.Specs)}
	c.allow(time.Now(), max(time.Until(end)-batchTime, time.Until(end)/2))
	return conduct(ctx, c, nil, newRunner)
}

// allow shares out the time. A little is kept for cleaning up, and some more for shrinking a finding that comes late.
func (c *campaign[P]) allow(from time.Time, budget time.Duration) {
	c.started, c.budget = from, budget
	c.end = from.Add(budget - min(budget/25, 3*time.Second))
	if c.lastStart = c.end.Add(-min(budget/15, leastShrinkTime)); c.OfLibrary { // Its findings have lastShare for that.
		c.lastStart = c.end.Add(-min(budget/15, leastMeasureTime))
	}
}

func conduct[P any, R Runner[P]](ctx context.Context, c *campaign[P], saved []savedProgram[P], newRunner func(context.Context, *run.Site) (R, error)) (err error) {
	r := c.session
	c.site, c.clients = r.Site, map[int]bool{}
	for goOn := true; goOn; {
		if c.runner, err = newRunner(ctx, c.site); err == nil {
			err = c.work(ctx, saved)
			c.runner.Close()
		}
		goOn, err = c.recover(ctx, err, saved == nil)
	}
	if c.begun() && saved == nil {
		c.site.View.Result(&r.Results.Specs[len(r.Results.Specs)-1])
	}
	if err == nil || ctx.Err() != nil {
		return nil
	} else if (c.begun() || c.before != nil) && !run.IsUnfinished(err) {
		r.Stopped(ctx, err.Error())
		return nil
	}
	return err
}

// record saves the results so far.
func (c *campaign[P]) record(results []report.Spec, files ...output.File) {
	c.session.Record(append(c.before, results...), files...)
}

func (c *campaign[P]) work(ctx context.Context, saved []savedProgram[P]) error {
	if saved != nil {
		return c.replay(ctx, saved)
	}
	err := c.recall(ctx)
	if err == nil {
		err = c.explore(ctx)
		c.leaveWaiting(ctx)
	}
	if c.begun() {
		c.record(c.results())
		err = cmp.Or(err, c.remember())
	}
	return err
}

// recover reports a lost node, and whether the work can go on with the clients that are left.
func (c *campaign[P]) recover(ctx context.Context, err error, mayGoOn bool) (goOn bool, _ error) {
	failed, isTask := errors.AsType[*run.TaskError](err)
	if isTask {
		failed.Text = "run generated programs"
	}
	nodeLost := isTask && blame.Of(&failed.Spec) == blame.Environment && c.site.MinNodes > 0
	if isTask && !nodeLost && failed.Verdict == report.Fail && ctx.Err() == nil { // as when a client's daemon has died
		c.site.CheckMount(ctx, &failed.Spec)
	}
	if err == nil || !c.site.Stuck() || isTask && !nodeLost && failed.Verdict != report.Fail || !mayGoOn || c.done() {
		return false, err
	}
	if isTask {
		c.session.AddProblem(failed.Spec)
	}
	if c.session.Recover(ctx, "a generated program", true); c.site.Stuck() {
		c.session.Stopped(ctx, c.session.WhyStopped(ctx))
		return false, nil
	}
	c.site.Seed, c.clients = c.site.Seed+1, map[int]bool{} // for other programs and folders, on clients with new numbers
	return true, nil
}

func (c *campaign[P]) language() Language[P] { return c.runner.Language() }
func (c *campaign[P]) begun() bool           { return c.programs > 0 || c.corpus != nil && c.corpus.replayed > 0 }

func (c *campaign[P]) progress() string {
	spent := time.Since(c.started).Round(time.Second).String()
	if c.budget != endless {
		spent += fmt.Sprint(" of ", c.budget.Round(time.Second))
	}
	done := words.Count(c.programs, "program")
	if d, disturbs := c.runner.(Disturber[P]); disturbs {
		done += " across " + words.Count(d.Outages(), "outage")
	}
	return fmt.Sprintf("%s: %s, %s", spent, done, words.Count(len(c.causes), "cause"))
}

// programsLeft is how many more may run.
func (c *campaign[P]) programsLeft() int { return cmp.Or(c.site.Programs, math.MaxInt) - c.programs }

// batchTime is 0 unless batches take an outage.
func (c *campaign[P]) batchTime() time.Duration {
	if d, disturbs := c.runner.(Disturber[P]); disturbs {
		return d.BatchTime()
	}
	return 0
}

// mayRun reports whether another batch is allowed, and would end by a time.
func (c *campaign[P]) mayRun(by time.Time) bool {
	return time.Until(by) > c.batchTime() && (c.site.Outages == 0 || c.outages() < c.site.Outages)
}

// outages counts those that have been brought about.
func (c *campaign[P]) outages() int {
	if d, disturbs := c.runner.(Disturber[P]); disturbs {
		return d.Outages()
	}
	return 0
}

// done lets one program run even if starting has taken all the time.
func (c *campaign[P]) done() bool {
	return c.programs > 0 && !c.mayRun(c.lastStart) || c.programsLeft() <= 0 || c.site.UntilFailure && slices.ContainsFunc(c.causes, func(k *cause) bool { return !k.earlier })
}

func (c *campaign[P]) explore(ctx context.Context) error {
	var waiting []P
	for shown := c.started; !c.done(); {
		if len(waiting) == 0 {
			waiting = c.runner.Generate()
		}
		waiting = waiting[:min(len(waiting), c.programsLeft())]
		findings, err := c.run(ctx, Batch[P]{Programs: waiting, UntilFound: c.site.UntilFailure, Limit: min(batchTime, time.Until(c.lastStart)), End: c.end, Title: c.progress(), New: true})
		c.programs += len(findings)
		for i, f := range findings {
			if f == nil {
				c.countRight(waiting[i])
			} else if f != NotJudged {
				c.met = append(c.met, attempt[P]{waiting[i], f})
			}
		}
		if c.batchTime() > 0 { // Outages are too few to shrink a long program if a short one will do.
			slices.SortStableFunc(c.met, func(a, b attempt[P]) int { return c.length(a) - c.length(b) })
		}
		if err = c.considerAll(ctx, err); err == nil {
			err = c.shrinkWaiting(ctx)
		}
		if err == nil {
			err = c.considerAll(ctx, c.lookAgain(ctx))
		}
		if err != nil {
			return err
		}
		if waiting = waiting[len(findings):]; time.Since(shown) >= progressEvery {
			shown = time.Now()
			c.site.View.Line("%s", c.progress())
			c.record(c.results())
			if err := c.remember(); err != nil {
				return err
			}
		}
	}
	return nil
}

// considerAll gives each finding its result, even after an error.
func (c *campaign[P]) considerAll(ctx context.Context, err error) error {
	for len(c.met) > 0 {
		found := c.met[0]
		c.met = c.met[1:]
		err = cmp.Or(err, c.consider(ctx, found, err == nil))
	}
	return err
}

func (c *campaign[P]) countRight(p P) {
	c.checked++
	for _, client := range c.runner.Clients(p) {
		c.clients[client] = true
	}
}

// knows reports whether some cause has the symptom.
func (c *campaign[P]) knows(symptom string) bool {
	return slices.ContainsFunc(c.causes, func(k *cause) bool {
		return slices.ContainsFunc(k.signs(), func(s sign) bool { return s.symptom == symptom })
	})
}

// run runs a batch. If a hang has left the mount dead, it returns the findings and an error too.
func (c *campaign[P]) run(ctx context.Context, batch Batch[P]) ([]*Failure, error) {
	findings, err := c.runner.Run(ctx, batch)
	if err != nil {
		return nil, err
	}
	// A mount that has died would make every later program seem to show the same.
	if i := slices.IndexFunc(findings, func(f *Failure) bool {
		return f != nil && (f.Stuck() && (!f.Late || c.site.RecoverWith != "") || f.cutOff())
	}); i >= 0 {
		if why := c.site.CheckMount(ctx, &findings[i].Result); why != "" && !c.session.Revive(ctx, "a generated program") {
			return findings, errors.New(why)
		}
	}
	return findings, nil
}

// results has one for each cause, and last the one for the whole exploration.
func (c *campaign[P]) results() []report.Spec {
	var results []report.Spec
	findings := 0
	for _, k := range c.causes {
		result := k.result
		if result.Facts = slices.Clone(result.Facts); k.findings > 1 {
			result.Add("met by", "%s", words.Count(k.findings, "program"))
		}
		results, findings = append(results, result), findings+k.findings
	}
	whole := report.Spec{ID: cmp.Or(c.ID, ID), Text: words.Count(c.programs, "generated program"), Facts: c.runner.Coverage(), Seconds: time.Since(c.started).Seconds()}
	if left := c.programsLeft(); c.site.Programs > 0 && left > 0 {
		whole.Add("not tried", "%d of the %d programs that were asked for", left, c.site.Programs)
	}
	if len(c.doubted) > 0 {
		whole.Add("not shrunk", "%s, for lack of time: each is counted under a cause with its symptom, and may have another", words.Count(len(c.doubted), "finding"))
	}
	if n := c.unsorted + len(c.waiting); n > 0 {
		whole.Add("not sorted", "%s, for lack of time: a cause above has the symptom of each, but does not account for it", words.Count(n, "finding"))
	}
	if c.late > 0 {
		whole.Add("ended early", "%s that overran, and that no later run showed to hang", words.Count(c.late, "program"))
	}
	results = append(results, c.corpus.results(c.causes, &whole)...)
	outcome := judge.Outcome{Checked: c.site.Checked("program", c.checked, slices.Collect(maps.Keys(c.clients)))}
	if findings += c.unsorted + len(c.waiting); findings > 0 {
		text := fmt.Sprintf("%s went wrong, from %s", words.Count(findings, "program"), words.Count(len(c.causes), "cause"))
		whole.CrossedClients, outcome.Findings = c.site.Clients() > 1, []judge.Finding{{Kind: judge.Observed, Text: text}}
	}
	if d, disturbs := c.runner.(Disturber[P]); disturbs {
		outcome.Findings = append(outcome.Findings, d.Findings()...)
	}
	judge.Rule(&whole, outcome, judge.Terms{}, c.site.Contract())
	return append(results, whole)
}
