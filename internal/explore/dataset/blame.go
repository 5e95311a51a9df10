package dataset

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
	if err := e.CheckRoom(ctx); err != nil {
		return err
	}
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
		c.AloneElsewhere, err = e.alone.Elsewhere(ctx, p, p.script.Disk, library.Like(f), runs)
	}
	if err == nil && c.AloneElsewhere.Wrong > 0 {
		c.Messages, err = e.checkMessages(ctx, p, f, runs)
		c.DiedInMPI = f.Symptom == explore.Crash && inMPI.MatchString(said(f))
	}
	if err == nil && c.AloneElsewhere.Wrong == 0 {
		c.Elsewhere, err = e.Elsewhere(ctx, p, p.script.Disk, library.Like(f), runs)
	}
	if err == nil && c.Elsewhere.Wrong > 0 && e.alone != nil {
		c.CaughtInMPIIO, err = e.caughtInMPIIO(ctx, p, f, runs)
	}
	if err == nil && c.AloneElsewhere.Wrong+c.Elsewhere.Wrong == 0 && c.Elsewhere.Runs > 0 {
		err = e.Confirm(ctx, p, library.Like(f), runs, &c.Here)
	}
	if err == nil && c.AloneElsewhere.Wrong+c.Elsewhere.Wrong == 0 && e.alone != nil {
		c.AloneHere, err = e.alone.Repeat(ctx, p, library.Like(f), runs, library.Round{Title: "run the library without MPI-IO", Folders: e.Site.Scratch})
	}
	return err
}

var (
	inMPIIO = regexp.MustCompile(`MPI_File_|ADIO|ompio|MPI error \(`)
	inMPI   = regexp.MustCompile(`(in|<) P?MPI_[A-Z][a-z]`) // in a backtrace
)

func said(f *explore.Failure) string { return fmt.Sprint(f.Seen, f.Result.Facts, f.Result.Output) }

// audited is the library alone, with a part of MPI checked as it runs.
func (e *Runner) audited(part string) *library.Launcher[*Program, script.Played] {
	e.audits++
	l := &library.Launcher[*Program, script.Played]{Site: e.Site, Helper: e.alone.Helper, Serve: e.Serve, Name: fmt.Sprint("audit-", e.audits)}
	l.Helper.Variables = append(slices.Clip(l.Helper.Variables), "PFSTEST_INTERNAL_AUDIT="+part)
	return l
}

// checkMessages runs the program until MPI is caught, or the fault has shown without that.
func (e *Runner) checkMessages(ctx context.Context, p *Program, f *explore.Failure, runs int) (stats.Tally, error) {
	caught := false
	tally, err := e.audited("messages").Elsewhere(ctx, p, p.script.Disk, func(other *explore.Failure) bool {
		caught = caught || strings.Contains(said(other), "MPI itself went wrong")
		return caught || other.Symptom == f.Symptom
	}, runs)
	if tally.Wrong == 0 { // The runs that were right clear nobody.
		return stats.Tally{}, err
	}
	return stats.Tally{}.Count(caught), err
}

// caughtInMPIIO looks for the fault in the MPI library's own calls. That it goes away without them is not
// enough, since a library above that reads what it never set may be right or wrong by what lies in its memory.
func (e *Runner) caughtInMPIIO(ctx context.Context, p *Program, f *explore.Failure, runs int) (bool, error) {
	if f.Stuck() || f.EndsJob {
		return inMPIIO.MatchString(said(f)), nil
	}
	caught := func(f *explore.Failure) bool { return strings.Contains(f.Seen, "MPI-IO moved other bytes") }
	tally, err := e.audited("io").Elsewhere(ctx, p, p.script.Disk, caught, runs)
	return tally.Wrong > 0, err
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
		// With glibc's cache of small blocks, the helper could not vary what new memory holds.
		e.alone.Helper.Variables = append(e.alone.Helper.Variables, "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
	} else if run.IsUnfinished(err) {
		return err
	}
	return ctx.Err()
}
