package mpi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// controlTime is how long a control goes on running a program that goes wrong only at times.
const controlTime = 2 * time.Second

func (e *Runner) controlRuns() int {
	if e.steady {
		return 3
	}
	return 400
}

// Found says whose fault a cause is, and whether it is known upstream.
func (e *Runner) Found(ctx context.Context, p *Program, f *explore.Failure, traits []string) error {
	// Wrong bytes are evidence in themselves. Anything else may be the load, or the work of an earlier program in the same process.
	if wrongBytes := f.Symptom == mpiprog.WrongFile || f.Symptom == mpiprog.WrongRead; !detailOf(f).confirmed && !wrongBytes {
		e.noteUnconfirmed(f)
		return explore.ErrUnconfirmed
	}
	e.avoid(f, traits)
	own, err := e.control(ctx, p.plan)
	if err != nil {
		return err
	}
	elsewhere, err := e.onLocalFolder(ctx, p.plan, f)
	if err != nil {
		return err
	}
	const ownRight = "pfstest's own layer gets the same program right here"
	layer, reason := blame.Together, "it did not go wrong on a local folder, though a rare race would not, and "+ownRight
	switch {
	case own != "" && elsewhere:
		layer, reason = blame.Filesystem, fmt.Sprintf("pfstest's own layer goes wrong here too (%s); but so does the library on a local folder", own)
	case own != "":
		layer, reason = blame.Filesystem, fmt.Sprintf("pfstest's own layer goes wrong here too (%s), and the library does not on a local folder", own)
	case elsewhere:
		layer, reason = blame.Library, "it goes wrong on a local folder too, and "+ownRight
	}
	f.Result.AtFault = string(layer)
	f.Result.Add("at fault", "%s: %s", layer.Text(), reason)
	if own == "" || elsewhere {
		f.Result.Facts = append(f.Result.Facts, knownbugs.Fact(*e.site.Library, append(slices.Clone(traits), f.Symptom)...))
	}
	return nil
}

// control runs a program on the mount without MPI, and returns what went wrong.
func (e *Runner) control(ctx context.Context, plan *mpiprog.Plan) (string, error) {
	e.files++
	native := plan.Program
	native.External32 = false // our layer converts nothing
	plan, err := native.Plan()
	if err != nil {
		return "", err
	}
	trial := task.Trial{Program: plan.Program, Folders: e.site.Scratch, Name: fmt.Sprint("control-", e.files), Runs: e.controlRuns(), Time: controlTime}
	byRank, err := run.Quietly(ctx, e.site, "run the control", task.Control, trial, e.place(plan.Ranks, false), e.site.Stall)
	if failed, ok := errors.AsType[*run.TaskError](err); ok && symptomOf[failed.Verdict] != "" {
		return failed.Summary, nil
	} else if err != nil {
		return "", err
	}
	for run := range byRank[0] {
		var played []task.Played
		for _, runs := range byRank {
			played = append(played, runs[run])
		}
		if fault, err := judgePlayed(plan, played); fault != nil {
			return fault.Where + ": " + fault.Seen, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// onLocalFolder reports whether the library goes wrong in the same way away from the mount.
func (e *Runner) onLocalFolder(ctx context.Context, plan *mpiprog.Plan, like *explore.Failure) (bool, error) {
	e.Close()
	defer e.Close()
	r := round{title: "run the library on a local folder", size: plan.Ranks, folders: []string{e.helper.Folder}, local: true, quick: true, stall: libraryStall}
	var end time.Time
	for run := 0; run < e.controlRuns() && (run == 0 || time.Now().Before(end)); run++ {
		f, err := e.run(ctx, plan, r)
		if err != nil || f != nil && f.Symptom == like.Symptom {
			return err == nil, err
		}
		if run == 0 {
			end = time.Now().Add(2 * controlTime)
		}
	}
	return false, nil
}
