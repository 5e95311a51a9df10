package run

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Reasons for which a run cannot go on.
const (
	nodeLost    = "a node or a link is lost"
	mountDead   = "the mount does not answer"
	mountFails  = "the mount gives errors"
	setUpFailed = "the run could not be set up"
)

// mountState sorts the nodes by what the mount did there.
type mountState struct {
	answering, silent, refusing []string
	refusal                     string
	remains                     report.Spec
}

func (s *Site) mountState(ctx context.Context) (h mountState) {
	nodes := s.Agents.OnePerNode()
	if len(nodes) == 0 {
		return h
	}
	job := s.Agents.Start(scratch.CheckMount.With(s.Scratch), nodes, false)
	ending := job.Watch(ctx, s.limits(s.briefJob("check that the mount answers", nodes)))
	outcomes := job.Outcomes()
	s.end(job, &h.remains)
	if ending != jobs.AllFinished && ending != jobs.Stalled {
		return h // it tells nothing of the mount
	}
	for rank := range nodes {
		outcome, answered := outcomes[rank]
		problem, _ := scratch.CheckMount.Output(outcome)
		switch {
		case !answered || outcome.Ending != wire.Finished:
			h.silent = append(h.silent, job.NodeName(rank))
		case problem.Text != "":
			h.refusing, h.refusal = append(h.refusing, job.NodeName(rank)), problem.Text
		default:
			h.answering = append(h.answering, job.NodeName(rank))
		}
	}
	return h
}

// CheckMount adds to a result whether the mount still answers. It returns why no more can be run, or "".
func (s *Site) CheckMount(ctx context.Context, result *report.Spec) string {
	if s.dead != "" {
		return s.dead
	}
	h := s.mountState(ctx)
	var parts []string
	if len(h.answering) > 0 {
		parts = append(parts, "answers on "+words.Nodes(h.answering))
	}
	if len(h.refusing) > 0 {
		s.dead, parts = mountFails, append(parts, fmt.Sprintf("gives errors on %s (%s)", words.Nodes(h.refusing), h.refusal))
	}
	if len(h.silent) > 0 {
		s.dead, parts = mountDead, append(parts, "does not answer on "+words.Nodes(h.silent))
	}
	if len(parts) > 0 {
		result.Add("mount", "%s", strings.Join(parts, ", "))
	}
	if len(h.silent) > 0 && s.networked() {
		result.ServerSilent = true
		result.Add("server", "%sis not answering; %s", s.serverName(), failoverAdvice)
	}
	output.AddSurvivors(result, h.remains.Survivors...)
	return s.dead
}

// Abandon gives up on a site after a task went wrong, and adds what is known of the mount.
func (s *Site) Abandon(ctx context.Context, failed *TaskError) {
	stuck := failed.Diagnosis != nil && failed.Diagnosis.Cause == report.CauseFilesystem
	switch {
	case s.dead != "" || ctx.Err() != nil:
		return
	case stuck && s.ClientOf == nil: // it has answered nothing yet, so there is no need to check again
		s.dead = mountDead
	case stuck:
		s.CheckMount(ctx, &failed.Spec)
	}
	s.dead = cmp.Or(s.dead, setUpFailed)
}
