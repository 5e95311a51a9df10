package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/report"
)

// Job is a task for fresh ranks, and the limits that the watchdog holds them to.
type Job struct {
	Task   wire.Task
	NodeOf []int
	Title  string // for the status line
	// Stall and Limit, if set, replace --stall and --timeout.
	Stall, Limit time.Duration
	// Dir is where the job's files are. If it is "", a hang is not announced, and the servers are not asked about it.
	Dir string
	// NewSpec drops the journals of earlier jobs.
	NewSpec bool

	ignoresFailover bool // --failover-wait does not apply
}

// briefJob is for a check or a clean-up, which must not wait long for a mount that may have hung already.
func (s *Site) briefJob(what string, nodeOf []int) Job {
	return Job{Title: what, NodeOf: nodeOf, Stall: min(s.Stall, briefStall), ignoresFailover: true}
}

// RunJob runs a job under the watchdog, and returns how long it took. If the ranks finish, or one ends
// the job on purpose, collect is called while they can still be asked. Otherwise result gets the verdict.
func (s *Site) RunJob(ctx context.Context, j Job, result *report.Spec, collect func(*jobs.Job)) time.Duration {
	job := s.Agents.Start(j.Task, j.NodeOf, j.NewSpec)
	if s.supervise(ctx, job, j, result) {
		collect(job)
	}
	s.end(job, result)
	return job.Elapsed()
}

// TaskError is a job that did not finish, outside any spec.
type TaskError struct {
	report.Spec
	// Position is the furthest that any rank had marked with flight.SetPosition, after a hang or a crash.
	Position int
}

func (t *TaskError) Error() string { return t.Summary }

func newTaskError(what, summary string) *TaskError {
	return &TaskError{Spec: report.Spec{ID: "RUN", Text: what, Verdict: report.Error, Summary: summary}}
}

// IsUnfinished tells a job that hung or died from a task that reported a problem.
func IsUnfinished(err error) bool { return errors.As(err, new(*TaskError)) }

// Task runs a task that is not a spec, under the watchdog, and returns each
// rank's output. If it does not finish, the error is a *TaskError.
func Task[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int) ([]Out, error) {
	return runTask(ctx, s, task, in, Job{Title: what, NodeOf: nodeOf, Dir: s.Scratch[0]})
}

// Quietly is Task for a job that is likely to hang. It has a stall time of its own, and prints nothing.
func Quietly[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int, stall time.Duration) ([]Out, error) {
	return runTask(ctx, s, task, in, Job{Title: what, NodeOf: nodeOf, Stall: stall, ignoresFailover: true})
}

// Change is Task on one rank, for a task whose only output is what went wrong. That becomes the error.
func Change[In any](ctx context.Context, s *Site, what string, task rank.Task[In, scratch.Problem], in In) error {
	return firstProblem(Task(ctx, s, what, task, in, s.OneRank()))
}

func firstProblem(problems []scratch.Problem, err error) error {
	if err != nil {
		return err
	}
	return problems[0].Err()
}

func runTask[In, Out any](ctx context.Context, s *Site, task rank.Task[In, Out], in In, j Job) ([]Out, error) {
	j.Task = task.With(in)
	outcomes, err := s.outcomes(ctx, j)
	if err != nil {
		return nil, err
	}
	outputs := make([]Out, len(j.NodeOf))
	for rank, outcome := range outcomes {
		if outputs[rank], err = task.Output(outcome); err != nil {
			return nil, newTaskError(j.Title, fmt.Sprintf("rank %d's answer cannot be read: %v", rank, err))
		}
	}
	return outputs, nil
}

// outcomes runs a job that is not a spec. If it does not finish, the error is a *TaskError.
func (s *Site) outcomes(ctx context.Context, j Job) (map[int]wire.Outcome, error) {
	if len(j.NodeOf) == 0 {
		return nil, newTaskError(j.Title, "no node is left")
	}
	job, failure := s.Agents.Start(j.Task, j.NodeOf, false), newTaskError(j.Title, "")
	finished := s.supervise(ctx, job, j, &failure.Spec)
	if failure.Verdict == report.Hang || failure.Verdict == report.Crash {
		for _, rank := range job.Inspect().Ranks {
			failure.Position = max(failure.Position, rank.Flight.Position)
		}
	}
	if s.end(job, &failure.Spec); !finished {
		return nil, failure
	}
	return job.Outcomes(), nil
}
