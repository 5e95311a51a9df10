package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	// briefStall bounds the wait for a mount that has already hung once, and for the output folder.
	briefStall = 10 * time.Second
	// settleTime lets the other ranks reach a mismatched collective, so that the diagnosis can tell which ranks differ from most.
	settleTime = 300 * time.Millisecond
	// ranksWithOutput bounds the reports when every rank prints.
	ranksWithOutput = 16
)

// Scaled applies --time-scale.
func (s *Site) Scaled(d time.Duration) time.Duration { return time.Duration(float64(d) * s.TimeScale) }

func (s *Site) limits(j Job) jobs.Limits {
	tick := func(elapsed, still time.Duration) { s.View.Status(j.Title, elapsed, still) }
	return jobs.Limits{Stall: cmp.Or(j.Stall, s.Stall), Hard: cmp.Or(j.Limit, s.Scaled(s.Timeout)), Tick: tick}
}

// supervise watches a job. It reports true if the ranks finished, or one ended
// the job on purpose; otherwise it has put the verdict in result.
func (s *Site) supervise(ctx context.Context, job *jobs.Job, j Job, result *report.Spec) bool {
	start := time.Now()
	defer func() { result.Seconds += time.Since(start).Seconds() }()
	ending, scene := s.watch(ctx, job, j, result)
	if died := ending == jobs.RankStopped && job.Stopper().Outcome.Ending == wire.Died; (died || ending == jobs.Unreachable) && output.SignalFollows(ctx) {
		ending = jobs.Cancelled
	}
	switch ending {
	case jobs.AllFinished:
		return true
	case jobs.RankStopped:
		return s.judgeStopper(job, j, result)
	case jobs.OutOfTime:
		finding := diagnose.Moving(job.Inspect())
		s.hung, result.Diagnosis = true, &finding.Diagnosis
		text := strings.TrimSuffix(fmt.Sprintf("still making progress at the limit of %v; %s", s.limits(j).Hard, finding.Summary), "; ")
		judge.RecordOf(j.Caller, result, judge.Finding{Kind: judge.OutOfTime, Text: text})
	case jobs.Cancelled:
		judge.Record(result, judge.Finding{Kind: judge.NotReached, Text: context.Cause(ctx).Error()})
		if finding := diagnose.Moving(job.Inspect()); finding.Summary != "" {
			result.Add("was at", "%s", finding.Summary)
		}
	default:
		if ending == jobs.Unreachable {
			s.dead, scene = nodeLost, job.Inspect()
			if limit := s.Agents.LimitAtDeath(); limit != 0 {
				result.Summary = "the agent has died"
				s.blameProcessLimit(limit, result)
				return false
			}
		}
		finding := diagnose.Hang(scene)
		if s.recordHang(j, scene, finding, result); j.Announce {
			result.Seconds += time.Since(start).Seconds()
			start = time.Now()
			s.View.Announce(result)
		}
		if j.Dir != "" {
			s.askServers(ctx, job, finding, j.Dir, result)
		}
	}
	return false
}

func (s *Site) recordHang(j Job, scene diagnose.Scene, finding diagnose.Conclusion, result *report.Spec) {
	s.hung = s.hung || finding.Cause != report.CauseLibrary && finding.Cause != report.CauseMismatch
	result.Diagnosis, result.Facts = &finding.Diagnosis, append(finding.Facts, result.Facts...)
	injected := j.InjectsError || slices.ContainsFunc(scene.Ranks, func(r diagnose.RankState) bool { return r.Flight.ErrorInjected })
	judge.RecordOf(j.Caller, result, judge.Finding{Kind: judge.Stalled, Text: finding.Summary, AfterInjectedError: injected})
}

func (s *Site) judgeStopper(job *jobs.Job, j Job, result *report.Spec) (onPurpose bool) {
	stopper := job.Stopper()
	who := fmt.Sprintf("rank %d on %s", stopper.Rank, job.NodeName(stopper.Rank))
	if limit := stopper.Outcome.Limit; limit != 0 {
		result.Summary = who + " " + stopper.Outcome.Text
		s.blameProcessLimit(limit, result)
		return false
	}
	switch text := stopper.Outcome.Text; stopper.Outcome.Ending {
	case wire.Mismatched:
		time.Sleep(settleTime)
		scene := job.Inspect()
		finding := diagnose.Hang(scene)
		if finding.Cause != report.CauseMismatch || finding.Summary == "" {
			finding.Summary, finding.Cause = text, report.CauseMismatch
		}
		s.recordHang(j, scene, finding, result)
	case wire.Died:
		result.Nodes = []string{job.NodeName(stopper.Rank)}
		judge.RecordOf(j.Caller, result, judge.Finding{Kind: judge.Died, Text: who + " " + text})
		if last := diagnose.Whereabouts(job.Inspect(), stopper.Rank); last != "" {
			result.Add("was at", "%s", last)
		}
	case wire.Panicked:
		summary, stack, _ := strings.Cut(text, "\n")
		judge.Record(result, judge.Finding{Kind: judge.Harness, Text: who + ": " + summary})
		if stack != "" {
			result.Output = append(result.Output, report.Output{Rank: stopper.Rank, Text: stack})
		}
	default:
		return true
	}
	return false
}

// end kills what is left of a job, and notes what that leaves behind.
func (s *Site) end(job *jobs.Job, result *report.Spec) {
	survivors, printed := job.End(s.justChecked)
	output.AddSurvivors(result, survivors...)
	result.Output = append(result.Output, printed...)
	if more := len(result.Output) - ranksWithOutput; more > 0 {
		result.Output = result.Output[:ranksWithOutput]
		result.Add("output", "left out for %s", words.Count(more, "more rank"))
	}
}
