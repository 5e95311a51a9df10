package dataset

import (
	"context"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/known"
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// Found runs the controls for a cause, which take one layer away at a time.
func (e *Runner) Found(ctx context.Context, p *Program, f *explore.Failure, traits []string, rate shrink.Rate) (err error) {
	e.Avoid(f, traits)
	c := blame.StackControls{Here: stats.Tally{Wrong: max(rate.Shown, 1), Runs: rate.Runs}, Coherent: e.Site.Promised().Name == contract.POSIX}
	if blame.Of(&f.Result) == blame.Undecided {
		err = e.controls(ctx, p, f, library.ControlRuns(rate), &c)
		c.Assign(&f.Result, *e.Site.Library)
	}
	knownbugs.Cite(&f.Result, false, *e.Site.Library)
	return err
}

func (e *Runner) controls(ctx context.Context, p *Program, f *explore.Failure, runs int, c *blame.StackControls) (err error) {
	e.Close()
	if err = e.buildAlone(ctx); err == nil && e.alone != nil {
		c.AloneElsewhere, err = e.alone.Elsewhere(ctx, p, p.script.Disk, f, runs)
	}
	if err == nil && c.AloneElsewhere.Wrong == 0 {
		c.Elsewhere, err = e.Elsewhere(ctx, p, p.script.Disk, f, runs)
	}
	if err == nil && c.AloneElsewhere.Wrong+c.Elsewhere.Wrong == 0 && e.alone != nil {
		c.AloneHere, err = e.alone.Repeat(ctx, p, f, runs, library.Round{Title: "run the library without MPI-IO", Folders: e.Site.Scratch})
	}
	return err
}

// buildAlone leaves alone nil if the build fails, as it may for a library that is linked statically.
func (e *Runner) buildAlone(ctx context.Context) error {
	if e.alone != nil {
		return nil
	}
	options := e.Site.Options
	options.MPI.Component = engine.NoMPIIO
	without, err := known.New(options)
	if err == nil {
		_, err = without.Prepare(e.Site.ForEngine(ctx))
	}
	if err == nil {
		e.alone = &library.Launcher[*Program, script.Played]{Site: e.Site, Helper: without.(script.Player).Helper(), Serve: e.Serve, Name: "alone"}
	} else if run.IsUnfinished(err) {
		return err
	}
	return ctx.Err()
}
