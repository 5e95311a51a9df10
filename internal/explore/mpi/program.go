package mpi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Program is a program, and its plan once that has been made.
type Program struct {
	mpiprog.Program
	plan *mpiprog.Plan
	// parent is set in the candidates of a finding.
	parent *mpiprog.Plan
	// standard is the library's MPI_VERSION, once the program has run.
	standard int64
}

// wellFormed makes the plan.
func (p *Program) wellFormed() (err error) {
	if p == nil {
		return errors.New("it holds no program")
	}
	if p.plan == nil {
		if p.plan, err = p.Plan(); err != nil {
			return fmt.Errorf("it is no program that MPI allows: %w", err)
		}
	}
	return nil
}

// Needs has only the ranks until the plan is made.
func (p *Program) Needs() library.Needs {
	if p.plan == nil {
		return library.Needs{Ranks: p.Ranks}
	}
	return library.Needs{Ranks: p.Ranks, Bytes: p.plan.Moved, Small: p.plan.Small(), Traits: p.plan.Traits}
}

func (p *Program) inJob(rank int) int {
	if p.Reversed {
		return p.Ranks - 1 - rank
	}
	return rank
}

// Inputs are the ranks' scripts.
func (p *Program) Inputs(file func(rank int) (path, name string)) map[int]wire.Input {
	inputs := map[int]wire.Input{}
	for rank := range p.Ranks {
		path, name := file(rank)
		inputs[p.inJob(rank)] = task.NewRound(p.plan, rank, path, name)
	}
	return inputs
}

// Judge holds the results to the model.
func (p *Program) Judge(results map[int]task.Played) (*explore.Failure, error) {
	played := make([]task.Played, p.Ranks)
	for rank := range played {
		played[rank], p.standard = results[p.inJob(rank)], results[p.inJob(rank)].Standard
	}
	fault, err := judgePlayed(p.plan, played)
	if fault == nil {
		return nil, err
	}
	f := &explore.Failure{Symptom: fault.Symptom, Expected: fault.Where + ": " + fault.Expected, Seen: fault.Seen, Detail: fault}
	line := p.plan.Lines[fault.Line]
	cutShort := line.Op == mpiprog.Inspect && fault.Result.Value < line.Calls[0].Want
	f.LosesData = cutShort || slices.Contains([]string{mpiprog.WrongFile, mpiprog.WrongRead, mpiprog.LostError}, fault.Symptom)
	finding := judge.Finding{Kind: report.Unclassified, Subject: strings.ReplaceAll(fault.Symptom, "-", " ")}
	if finding.Text = fmt.Sprintf("%s: expected %s, and got %s", fault.Where, fault.Expected, fault.Seen); fault.Symptom == mpiprog.Refusal {
		finding.Kind = report.Refusal
	}
	judge.RecordOf(judge.Library, &f.Result, finding)
	return f, nil
}

func judgePlayed(plan *mpiprog.Plan, played []task.Played) (*mpiprog.Fault, error) {
	var results [][]mpiprog.Result
	for _, p := range played {
		if err := library.Full(p.Errno); err != nil {
			return nil, err
		}
		results = append(results, p.Results)
	}
	return plan.Judge(results), nil
}

// faultOf is nil for a hang or a crash.
func faultOf(f *explore.Failure) *mpiprog.Fault {
	fault, _ := f.Detail.(*mpiprog.Fault)
	return fault
}
