package mpi

import (
	"context"
	"fmt"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// Found runs the controls for a cause, and looks it up in the library's tracker.
func (e *Runner) Found(ctx context.Context, p *Program, f *explore.Failure, traits []string, rate shrink.Rate) (err error) {
	if err := e.CheckRoom(ctx); err != nil {
		return err
	}
	e.Avoid(f, traits)
	c := blame.LibraryControls{Here: stats.Tally{Wrong: max(rate.Shown, 1), Runs: rate.Runs}}
	if blame.Of(&f.Result) == blame.Undecided {
		err = e.runControls(ctx, p, f, library.ControlRuns(rate), &c)
		c.Assign(&f.Result, *e.Site.Library)
	}
	knownbugs.Cite(&f.Result, c.Steady(), *e.Site.Library)
	return err
}

func (e *Runner) runControls(ctx context.Context, p *Program, f *explore.Failure, runs int, c *blame.LibraryControls) (err error) {
	if err = e.withoutLibrary(ctx, p.plan, f, runs, c); err == nil && !c.Settled() {
		c.Elsewhere, err = e.Elsewhere(ctx, p, p.plan.Disk, library.Like(f), runs)
	}
	if err == nil && c.OnlyHere() && c.Elsewhere.Runs > 0 {
		err = e.Confirm(ctx, p, library.Like(f), runs, &c.Here)
	}
	return err
}

// withoutLibrary runs a program on the mount with pfstest's own layer.
func (e *Runner) withoutLibrary(ctx context.Context, plan *mpiprog.Plan, like *explore.Failure, runs int, c *blame.LibraryControls) error {
	e.controls++
	native := plan.Program
	native.External32 = false // our layer converts nothing
	plan, err := native.Plan()
	if err != nil {
		return err
	}
	trial := task.Trial{Program: plan.Program, Folders: e.Site.Scratch, Name: fmt.Sprint("control-", e.Site.Seed, "-", e.controls), Runs: runs, Time: library.ControlTime}
	byRank, err := run.Quietly(ctx, e.Site, "run the control", task.Control, trial, e.Nodes(plan.Ranks, false), e.Site.Stall)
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
