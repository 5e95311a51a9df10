package mpi

import (
	"context"
	"fmt"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// controlTime is how long a control goes on running a program that goes wrong only at times.
const controlTime = 2 * time.Second

// controlRuns is how often a control runs, given how often the fault shows.
func controlRuns(rate shrink.Rate) int {
	if rate.Shown == rate.Runs {
		return 3
	}
	return 400
}

// Found runs the controls for a cause, and looks it up in the library's tracker.
func (e *Runner) Found(ctx context.Context, p *Program, f *explore.Failure, traits []string, rate shrink.Rate) (err error) {
	e.avoid(f, traits)
	c := blame.LibraryControls{Here: stats.Tally{Wrong: max(rate.Shown, 1), Runs: rate.Runs}}
	if blame.Of(&f.Result) == blame.Undecided {
		if err = e.withoutLibrary(ctx, p.plan, f, controlRuns(rate), &c); err == nil && !c.Settled() {
			c.Elsewhere, err = e.elsewhere(ctx, p.plan, f, controlRuns(rate))
		}
		c.Assign(&f.Result, *e.site.Library)
	}
	knownbugs.CiteProgram(&f.Result, c, *e.site.Library, f.Symptom, traits)
	return err
}

// withoutLibrary runs a program on the mount with pfstest's own layer.
func (e *Runner) withoutLibrary(ctx context.Context, plan *mpiprog.Plan, like *explore.Failure, runs int, c *blame.LibraryControls) error {
	e.files++
	native := plan.Program
	native.External32 = false // our layer converts nothing
	plan, err := native.Plan()
	if err != nil {
		return err
	}
	trial := task.Trial{Program: plan.Program, Folders: e.site.Scratch, Name: fmt.Sprint("control-", e.site.Seed, "-", e.files), Runs: runs, Time: controlTime}
	byRank, err := run.Quietly(ctx, e.site, "run the control", task.Control, trial, e.place(plan.Ranks, false), e.site.Stall)
	if stuck, ok := explore.Stuck(err); ok {
		if blame.Of(&stuck.Result) == blame.Filesystem {
			c.Own, c.OwnSeen, c.OwnAlike = c.Own.Count(true), stuck.Seen, stuck.Symptom == like.Symptom
		}
		return nil
	} else if err != nil {
		return err
	}
	for run := range byRank[0] {
		var played []task.Played
		for _, runs := range byRank {
			played = append(played, runs[run])
		}
		fault, err := judgePlayed(plan, played)
		if c.Own = c.Own.Count(fault != nil); fault != nil {
			c.OwnSeen, c.OwnAlike = fault.Where+": "+fault.Seen, fault.Symptom == like.Symptom
		}
		if fault != nil || err != nil {
			return err
		}
	}
	return nil
}

// elsewhere runs the library on a local folder, until it goes wrong in the same way.
func (e *Runner) elsewhere(ctx context.Context, plan *mpiprog.Plan, like *explore.Failure, runs int) (tally stats.Tally, _ error) {
	local := e.site.Elsewhere(ctx, e.site.Stall)
	if local == nil || plan.Disk > local.Mount.FreeBytes/2 {
		return tally, nil
	}
	e.Close()
	defer e.Close()
	r := round{title: "run the library on a local folder", size: plan.Ranks, folders: local.Scratch, local: true, libraryStall: knownStall}
	for end := time.Now().Add(2 * controlTime); tally.Wrong == 0 && tally.Runs < runs && (tally.Runs < 3 || time.Now().Before(end)); {
		f, err := e.run(ctx, plan, r)
		if run.IsUnfinished(err) || ctx.Err() != nil {
			return tally, err
		} else if err != nil { // The local folder is full.
			break
		}
		tally = tally.Count(f != nil && f.Symptom == like.Symptom)
	}
	return tally, nil
}
