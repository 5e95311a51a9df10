package library

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
)

// ControlTime is how long a control goes on running a program that goes wrong only at times.
const ControlTime = 2 * time.Second

// ControlRuns is how often a control runs, given how often the fault shows.
func ControlRuns(rate shrink.Rate) int {
	if rate.Shown == rate.Runs {
		return 20
	}
	return 400
}

// Like tells the findings with a symptom.
func Like(f *explore.Failure) func(*explore.Failure) bool {
	return func(other *explore.Failure) bool { return other.Symptom == f.Symptom }
}

// Elsewhere is Repeat in a local folder, if there is one with room for so many bytes.
func (l *Launcher[P, R]) Elsewhere(ctx context.Context, p P, disk int64, like func(*explore.Failure) bool, runs int) (stats.Tally, error) {
	local := l.Site.Elsewhere(ctx, l.Site.Stall)
	if local == nil || disk > local.Mount.FreeBytes/4 {
		return stats.Tally{}, nil
	}
	return l.Repeat(ctx, p, like, runs, Round{Title: "run the library on a local folder", Folders: local.Scratch, Local: true})
}

// CheckRoom comes before any control, since on a full mount a library may go wrong without saying why.
func (l *Launcher[P, R]) CheckRoom(ctx context.Context) error {
	if l.Site.Full(ctx) {
		return Full(syscall.ENOSPC)
	}
	return nil
}

// Confirm gives a fault that has shown only once the chance to do so again, and adds those runs to the tally.
func (l *Launcher[P, R]) Confirm(ctx context.Context, p P, like func(*explore.Failure) bool, runs int, here *stats.Tally) error {
	if here.Wrong > 1 {
		return nil
	}
	again, err := l.Repeat(ctx, p, like, runs, Round{Title: "run the program again", Folders: l.Site.Scratch})
	here.Wrong, here.Runs = here.Wrong+again.Wrong, here.Runs+again.Runs
	return err
}

// Repeat runs a program in new processes, until it goes wrong in the same way. Runs that go wrong in another are not counted.
func (l *Launcher[P, R]) Repeat(ctx context.Context, p P, like func(*explore.Failure) bool, runs int, round Round) (tally stats.Tally, _ error) {
	l.Close()
	defer l.Close()
	round.libraryStall = knownStall
	for tried, end := 0, time.Now().Add(2*ControlTime); tally.Wrong == 0 && tried < runs && (tried < 3 || time.Now().Before(end)); tried++ {
		f, err := l.Play(ctx, p, round)
		failed, _ := errors.AsType[*run.TaskError](err)
		if run.IsUnfinished(err) && (failed == nil || blame.Of(&failed.Spec) != blame.Pfstest) || ctx.Err() != nil {
			return tally, err
		} else if err != nil { // The folder is full, or the control cannot do this.
			break
		} else if f == nil || like(f) {
			tally = tally.Count(f != nil)
		}
	}
	return tally, nil
}
