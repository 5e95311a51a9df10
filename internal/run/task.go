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

// Job is a task for fresh ranks.
type Job struct {
	Task   wire.Task
	NodeOf []int
	Title  string // for the status line
	Limit  time.Duration
	// Dir is where the job's files are.
	Dir string
	// NewSpec drops the journals of earlier jobs.
	NewSpec bool
}

// RunJob runs a job under the watchdog, and returns how long it took. If the ranks finish, or one ends
// the job on purpose, collect is called while they can still be asked. Otherwise result gets the verdict.
func (s *Site) RunJob(ctx context.Context, j Job, result *report.Spec, collect func(*jobs.Job)) time.Duration {
	l := s.limits(j.Title, j.Limit)
	l.dir = j.Dir
	job := s.Agents.Start(j.Task, j.NodeOf, j.NewSpec)
	if s.supervise(ctx, job, l, result) {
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

func newTaskError(what string) *TaskError {
	return &TaskError{Spec: report.Spec{ID: "RUN", Text: what, Verdict: report.Error}}
}

// Task runs a task that is not a spec, under the watchdog, and returns each
// rank's output. If it does not finish, the error is a *TaskError.
func Task[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int) ([]Out, error) {
	l := s.limits(what, s.Scaled(s.Timeout))
	l.dir = s.Scratch[0]
	return runTask(ctx, s, task, in, nodeOf, l)
}

// Quietly is Task for a job that is likely to hang. It has a stall time of its own, and prints nothing.
func Quietly[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int, stall time.Duration) ([]Out, error) {
	l := s.briefLimits(what)
	l.Stall = stall
	return runTask(ctx, s, task, in, nodeOf, l)
}

// Change is Task on one rank, for a task whose only output is what went wrong. That becomes the error.
func Change[In any](ctx context.Context, s *Site, what string, task rank.Task[In, scratch.Problem], in In) error {
	problems, err := Task(ctx, s, what, task, in, s.OneRank())
	if err == nil && problems[0] != "" {
		return errors.New(string(problems[0]))
	}
	return err
}

// IsUnfinished tells a job that hung or died from a task that reported a problem.
func IsUnfinished(err error) bool { return errors.As(err, new(*TaskError)) }

func runTask[In, Out any](ctx context.Context, s *Site, task rank.Task[In, Out], in In, nodeOf []int, limits limits) ([]Out, error) {
	failure := newTaskError(limits.what)
	if len(nodeOf) == 0 {
		failure.Summary = "no node is left"
		return nil, failure
	}
	job := s.Agents.Start(task.With(in), nodeOf, false)
	finished := s.supervise(ctx, job, limits, &failure.Spec)
	if failure.Verdict == report.Hang || failure.Verdict == report.Crash {
		for _, rank := range job.Inspect().Ranks {
			failure.Position = max(failure.Position, rank.Flight.Position)
		}
	}
	if s.end(job, &failure.Spec); !finished {
		return nil, failure
	}
	outputs := make([]Out, len(nodeOf))
	for rank, outcome := range job.Outcomes() {
		var err error
		if outputs[rank], err = task.Output(outcome); err != nil {
			failure.Summary = fmt.Sprintf("rank %d's answer cannot be read: %v", rank, err)
			return nil, failure
		}
	}
	return outputs, nil
}

// tidy removes a folder, also after an interrupt.
func (s *Site) tidy(what, path string) error {
	problems, err := runTask(context.Background(), s, scratch.Remove, path, s.OneRank(), s.briefLimits(what))
	if err == nil && problems[0] != "" {
		return errors.New(string(problems[0]))
	}
	return err
}
