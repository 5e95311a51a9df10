package run

import (
	"context"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/report"
)

// Rounds is a job whose ranks pause between pieces of work, and so need to start only once.
type Rounds struct {
	site *Site
	job  *jobs.Job
}

// StartRounds starts such a job. The first Await returns once all its ranks have paused.
func (s *Site) StartRounds(task wire.Task, nodeOf []int) *Rounds {
	return &Rounds{s, s.Agents.Start(task, nodeOf, true)}
}

// Resume gives some of the ranks their next input.
func (r *Rounds) Resume(inputs map[int]wire.Input) { r.job.Resume(inputs) }

// Await watches the ranks until all have paused or one has stopped the job, and returns their
// outcomes. Otherwise it ends the job, and the error is a *TaskError.
func (r *Rounds) Await(ctx context.Context, j Job) (map[int]wire.Outcome, error) {
	failure := r.site.blankFailure(j.Title)
	if j.ignoresFailover = j.Stall > 0; r.site.supervise(ctx, r.job, j, &failure.Spec) {
		r.site.noteEIO(j, r.job.Outcomes())
		return r.job.Outcomes(), nil
	}
	r.site.end(r.job, &failure.Spec)
	return nil, failure
}

// TakeStreams returns, by rank, what has been streamed since the last call, also by ranks that have died.
func (r *Rounds) TakeStreams() map[int][]byte { return r.job.TakeStreams() }

// Overdue reports whether the ranks stall, or are still at work after the job's limit. It seeks no cause.
func (r *Rounds) Overdue(ctx context.Context, j Job) bool {
	ending := r.job.Watch(ctx, r.site.limits(j))
	return ending == jobs.OutOfTime || ending == jobs.Stalled
}

// WaitsForMount reports whether the ranks stand still because one is in a call of the filesystem.
func (r *Rounds) WaitsForMount() bool {
	return diagnose.Hang(r.job.Inspect()).Cause == report.CauseFilesystem
}

// End kills the ranks, and adds what they printed to a result.
func (r *Rounds) End(result *report.Spec) { r.site.end(r.job, result) }
