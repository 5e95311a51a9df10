// Package posix is the kind of program that explores a mount through system calls.
package posix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/explore/posix/task"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Name is the kind's name in saved programs.
const Name = "posix"

const (
	// usualDisk is what a program may hold without --max-bytes, if that is under a quarter of the free space.
	usualDisk = 512 << 20
	leastDisk = 1 << 20
	// smallVolume is the largest that --may-fill fills without --max-bytes.
	smallVolume = 4 << 30
	// jobTime is how long the programs of one batch should take.
	jobTime = 2 * time.Second
	// firstSlowness keeps the first batch short, since the mount's speed is not known yet.
	firstSlowness = 8
	// crowdStart is how long a crowd's ranks may take to start and to end, on a busy node.
	crowdStart = 5 * time.Second
	// threadsPerRank is what a rank may take of the account's limit, with room to spare.
	threadsPerRank = 16
)

// Runner makes and runs programs of system calls.
type Runner struct {
	site      *run.Site
	generator *generate.Generator
	tally     generate.Tally
	placement placement
	// few runs most programs, and crowd those with more ranks, whose barriers would slow the others down.
	few, crowd job
	// costs are those of the generated programs that have not run yet.
	costs []generate.Cost
	// ahead holds programs for the next batch, which were generated while the ranks were at work.
	ahead []upcoming
	// took and estimated add up the programs that have run since the last were generated.
	took, estimated time.Duration
	// slowest is the longest call so far.
	slowest history.Event
	// leftovers are the folders of jobs that hung or crashed.
	leftovers []string
}

type upcoming struct {
	program.Program
	cost generate.Cost
}

// Explore is the command. It returns the exit code.
func Explore(ctx context.Context, s *settings.Settings, replay []string) (int, error) {
	return explore.Run[program.Program](ctx, s, explore.Options[program.Program]{Engine: Name, Replay: replay, WellFormed: wellFormed}, func(ctx context.Context, site *run.Site) (*Runner, error) {
		if s.Given("ranks") || s.Given("ranks-per-node") {
			return start(ctx, site, len(site.ClientOf))
		}
		return start(ctx, site, program.MaxRanks)
	})
}

// Within explores as one step of another command, until the context's deadline.
func Within(ctx context.Context, r *run.Run) error {
	end, _ := ctx.Deadline()
	return explore.Within[program.Program](ctx, r, end, explore.Options[program.Program]{Engine: Name}, func(ctx context.Context, site *run.Site) (*Runner, error) {
		return start(ctx, site, len(site.ClientOf))
	})
}

func wellFormed(p program.Program) error { return p.Validate(program.MaxRanks) }

// start returns the runner for a site that is prepared. It asks the first ranks what the account allows.
func start(ctx context.Context, site *run.Site, ranks int) (*Runner, error) {
	e, err := newRunner(site, site.Contract(), ranks)
	if err == nil {
		err = e.launch(ctx, &e.few, fewRanks, "start the ranks")
	}
	if err != nil {
		return nil, err
	}
	// The agent has the same limits, and holds descriptors for each rank.
	const ownFiles, ownThreads, filesPerRank = 64, 96, 8
	g, files, threads := e.generator, e.few.allowance.Files, max(e.few.allowance.Threads-ownThreads, 0)
	g.Files, g.Threads = max(files-ownFiles, files/2), min(threads/threadsPerRank, program.MaxThreads)
	g.ClientOf = g.ClientOf[:min(len(g.ClientOf), max(min(threads/threadsPerRank, (files-ownFiles)/filesPerRank), fewRanks))]
	return e, nil
}

func newRunner(site *run.Site, promised contract.Contract, ranks int) (*Runner, error) {
	e := &Runner{site: site, placement: newPlacement(site.ClientOf, ranks)}
	target, budget := task.Target(site.Mount, promised, e.placement.clientOf, site.Stripe()), cmp.Or(site.For, explore.DefaultTime)
	if site.For == 0 && site.Programs > 0 {
		budget = time.Minute
	}
	target.Few, target.Disk, target.LongestPause = fewRanks, site.RoomForPrograms(usualDisk), budget/16
	target.LongestWait = 4 * target.LongestPause
	if site.MayFill {
		target.MayFill, target.Fill = roomToFill(site)
	}
	if target.Disk < leastDisk {
		return nil, errors.New("exploring needs 1 MiB on disk, within --max-bytes and a quarter of the free space")
	}
	e.generator = generate.New(target, uint64(site.Seed))
	return e, nil
}

// roomToFill gives the most that a program may write, and how much should do. The latter allows for compression.
func roomToFill(site *run.Site) (most, enough int64) {
	most, enough = usualDisk, math.MaxInt64
	if total := site.Mount.TotalBytes; total > 0 {
		if enough = 3*site.Mount.FreeBytes + 16<<20; total <= smallVolume {
			most = max(most, enough)
		}
	}
	most = cmp.Or(site.MaxBytes, most)
	return most, min(most, enough)
}

// Language has the present placement of the ranks.
func (e *Runner) Language() explore.Language[program.Program] {
	return language{e.generator, e.nodes(), e.site.Stall}
}

func (e *Runner) nodes() (nodeOf []int) {
	for _, rank := range e.placement.ranks() {
		nodeOf = append(nodeOf, e.site.Agents.AllRanks()[rank])
	}
	return nodeOf
}

// Generate also moves on to other clients, if the site has more than a program uses.
func (e *Runner) Generate() (programs []program.Program) {
	e.placement.rotate()
	slowness := float64(firstSlowness)
	if e.site.Programs > 0 { // A batch's end is where refusals and findings take effect, so it must not follow the load.
		slowness = 2
	} else if e.estimated > 0 {
		slowness = max(float64(e.took)/float64(e.estimated), 1)
	}
	e.took, e.estimated, e.costs = 0, 0, nil
	for total, trying := time.Duration(0), e.generator.Trying(); float64(total)*slowness < float64(jobTime) && trying == e.generator.Trying(); {
		e.generateAhead(len(programs) + 1)
		next := e.ahead[len(programs)]
		programs, e.costs, total = append(programs, next.Program), append(e.costs, next.cost), total+next.cost.Estimate
	}
	e.ahead = slices.Clone(e.ahead[len(programs):])
	return programs
}

func (e *Runner) generateAhead(programs int) {
	for len(e.ahead) < programs {
		p, cost := e.generator.Next()
		e.ahead = append(e.ahead, upcoming{p, cost})
	}
}

// Run has the ranks run a batch part by part, and checks each part while they are at the next.
func (e *Runner) Run(ctx context.Context, batch explore.Batch[program.Program]) (findings []*explore.Failure, err error) {
	e.removeLeftovers(ctx)
	folders++
	var unchecked *part
	costs := e.costs
	check := func() {
		if unchecked != nil && err == nil {
			findings, err = e.check(findings, unchecked, batch)
		}
		unchecked = nil
	}
	for rest, end := batch.Programs, time.Now().Add(batch.Limit); len(rest) > 0 && err == nil; {
		if batch.New && isCrowd(rest[0]) && e.crowd.rounds == nil && time.Until(batch.End) < crowdStart {
			check()
			findings, e.costs = append(findings, explore.NotJudged), e.costs[1:]
			break
		}
		programs := nextPart(rest, batch.UntilFound)
		next, failed := e.begin(ctx, task.Round{Programs: programs, Limit: time.Until(end), Longest: e.longest(batch, costs, len(programs))}, batch.Title)
		costs = costs[min(len(programs), len(costs)):]
		if check(); failed == nil {
			if batch.New && e.site.Programs == 0 && e.took > 0 { // With --programs, when they are generated must not follow the load.
				e.generateAhead(min(len(e.ahead)+len(next.programs), len(batch.Programs)))
			}
			failed = e.await(ctx, next, batch)
		}
		if unchecked, err = next, cmp.Or(err, failed); err != nil || next.stuck != nil || len(next.outcomes) < len(next.programs) || time.Now().After(end) {
			break
		}
		if rest = rest[len(next.programs):]; batch.UntilFound {
			if check(); err != nil || findings[len(findings)-1] != nil && findings[len(findings)-1] != explore.NotJudged {
				break
			}
		}
	}
	if check(); err != nil {
		return nil, err
	}
	return findings, nil
}

// check appends an entry for each program of a part that ran.
func (e *Runner) check(findings []*explore.Failure, ran *part, batch explore.Batch[program.Program]) ([]*explore.Failure, error) {
	for i := range ran.outcomes {
		p, o := ran.programs[i], ran.judge(i, e.generator.Rules)
		if batch.New {
			e.count(p, o)
		}
		var f *explore.Failure
		var err error
		switch {
		case ran.stuck != nil && i == len(ran.outcomes)-1:
			f = withStuckSteps(ran.stuck, p, o.Stuck)
		case o.Finding != nil:
			f, err = e.weigh(p, o.Finding, batch.New)
		case o.Cut, !o.Filled && p.Makes(program.Fill):
			f = explore.NotJudged
		}
		if findings = append(findings, f); err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// stuckAt is the Detail of a hang or a crash: the last step that had begun and did not return.
type stuckAt int

func withStuckSteps(f *explore.Failure, p program.Program, stuck []int) *explore.Failure {
	if len(stuck) > 0 {
		last := slices.Max(stuck)
		f.Detail = stuckAt(last)
		f.Result.Add("no return", "step %d, %s on %v", last+1, p.Steps[last].Call, p.Steps[last].Caller())
	}
	return f
}

// count takes in a generated program's time, and what it has covered.
func (e *Runner) count(p program.Program, o task.Outcome) {
	cost := e.costs[0]
	if e.costs = e.costs[1:]; !o.Ended {
		return
	} else if e.site.Programs == 0 {
		e.generator.Took(cost, o.Took)
	}
	e.took, e.estimated = e.took+max(o.Took-cost.Waits, 0), e.estimated+cost.Estimate-cost.Waits
	switch {
	case o.Finding != nil:
	case o.Cut:
		e.tally.GivenUp++
	case !o.Filled && p.Makes(program.Fill):
		e.generator.CannotFill()
	default:
		e.tally.Add(p, e.placement.clientOf)
	}
	if o.Filled {
		e.tally.Filled++
	}
	if o.Slowest.Took() > e.slowest.Took() {
		e.slowest = o.Slowest
	}
}

// weigh gives a finding its verdict. A limit or a refusal is none, and later programs keep clear of it.
func (e *Runner) weigh(p program.Program, f *model.Violation, generated bool) (*explore.Failure, error) {
	step := p.Steps[f.Step]
	if !f.Excused() {
		var result report.Spec
		judge.Record(&result, f.Worded(p))
		return &explore.Failure{Symptom: f.Symptom, Expected: f.Expected, Circumstances: circumstances(p, f), Seen: fmt.Sprintf("%s, from %v", f.Seen, step), Result: result, Detail: f}, nil
	}
	if (generated || f.Kind == judge.Unmet || e.site.MayFill) && e.generator.Adapt(p, f) {
		e.ahead = slices.DeleteFunc(e.ahead, func(next upcoming) bool { return e.generator.Suits(next.Program) != nil })
		return explore.NotJudged, nil
	}
	return nil, errors.New(f.Summary(p))
}

// circumstances are the kind of a finding, the call that met it, and the last change before that.
func circumstances(p program.Program, f *model.Violation) string {
	last := f.Follows
	for i := f.Step - 1; last < 0 && i >= 0; i-- {
		if call := p.Steps[i].Call; !call.Observes() && call.Class() > program.Closes && call.Class() != program.Syncs && call != program.Pause {
			last = i
		}
	}
	before := "nothing"
	if last >= 0 {
		alone := program.Program{Steps: slices.DeleteFunc(slices.Clone(p.Steps[:last+1]), func(s program.Step) bool {
			return s != p.Steps[last] && (!s.Call.Uses(program.NewFD) || s.FD != p.Steps[last].FD)
		})}
		before = fmt.Sprint(alone.Traits(make([]int, program.MaxRanks)))
	}
	return fmt.Sprintf("%s: %s by [%s] after %s, on %d", f.Symptom, f.Kind, p.Steps[f.Step].Call.Describe().Trait, before, f.Clients)
}

// problem is the error for a job that could not make its folders. A refusal there is a result like any other.
func problem(f judge.Finding) error {
	if !f.Accuses() {
		return errors.New(strings.TrimPrefix(f.Limit()+": "+f.Text, ": "))
	}
	failed := &run.TaskError{Spec: report.Spec{ID: run.ProblemID}}
	judge.Record(&failed.Spec, f)
	return failed
}

func detail(f *explore.Failure) *model.Violation {
	found, _ := f.Detail.(*model.Violation)
	return found
}

// Found steers away from a cause, and most of all from one that costs the stall time whenever it is met.
func (e *Runner) Found(_ context.Context, _ program.Program, f *explore.Failure, traits []string, _ shrink.Rate) error {
	if detail(f) == nil {
		e.ahead = nil
		e.generator.Avoid(traits, 0.999)
	} else {
		e.generator.Avoid(traits, 0.6)
	}
	return nil
}

// Coverage says what the programs that ran right have covered.
func (e *Runner) Coverage() []report.Fact { return e.tally.Facts(e.generator, e.slowest) }

// Memory implements explore.Learner.
func (e *Runner) Memory() ([]byte, error) { return json.Marshal(e.generator.Memory()) }

// Recall implements explore.Learner.
func (e *Runner) Recall(text []byte) error {
	var memory generate.Memory
	err := json.Unmarshal(text, &memory)
	e.generator.Recall(memory)
	return err
}

// Close ends the ranks.
func (e *Runner) Close() {
	e.few.end()
	e.crowd.end()
}
