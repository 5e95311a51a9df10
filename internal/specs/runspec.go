package specs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// runner runs specs on a site.
type runner struct {
	*run.Site
	failures []failure
}

func blankResult(d *catalogue.Definition) report.Spec {
	return report.Spec{ID: d.ID, Text: d.Text, Level: d.Level, Source: d.Source}
}

// unmet says why a spec cannot run here, or returns "".
func (s *runner) unmet(d *catalogue.Definition) string {
	ranks := len(s.ClientOf)
	if ranks < d.MinRanks {
		return fmt.Sprintf("needs %d ranks, and the run has %d", d.MinRanks, ranks)
	}
	for _, capability := range d.Capabilities {
		if !s.Mount.Has(capability) {
			return fmt.Sprintf("needs %s: %s", capability, s.Mount.Finding(capability).Evidence)
		}
	}
	switch need := d.DiskNeeded(ranks, s.Stripe()); {
	case s.MaxBytes > 0 && need > s.MaxBytes:
		return fmt.Sprintf("needs %s on disk, and --max-bytes is %s", words.Size(need), words.Size(s.MaxBytes))
	case s.Mount.TotalBytes > 0 && need > s.Mount.FreeBytes:
		return fmt.Sprintf("needs %s on disk, and %s are free", words.Size(need), words.Size(s.Mount.FreeBytes))
	}
	return ""
}

// tries is how often a spec is run while it lacks the evidence for a pass.
const tries = 3

// runSpec runs a spec and has it judged. Title is what the status line shows.
func (s *runner) runSpec(ctx context.Context, d *catalogue.Definition, title string) report.Spec {
	var seconds float64
	for try := 1; ; try++ {
		result := blankResult(d)
		result.CrossedClients, result.Seconds = s.Clients() > 1, seconds
		seen := s.runPhases(ctx, d, title, 0, &result)
		if result.Verdict != "" { // the watchdog's
			s.LookForLimit(ctx, judge.Finding{}, &result)
			return result
		}
		if decisive := s.rule(d, seen, &result); decisive.Kind == judge.Died && output.SignalFollows(ctx) { // an engine's helper
			result.Verdict, result.Summary = report.NotRun, context.Cause(ctx).Error()
			return result
		} else if decisive.Kind != judge.NoEvidence {
			s.LookForLimit(ctx, decisive.Finding, &result)
			s.noteInvolved(ctx, decisive, &result)
			if result.Verdict == report.Fail && decisive.Programs != nil {
				s.failures = append(s.failures, failure{d.ID, decisive.Programs, len(s.ClientOf)})
			}
			if result.Verdict == report.Fail && seen.stoppedIn.Number > 0 && len(d.Phases) == 1 {
				s.runLaterCases(ctx, d, title, seen.stoppedIn, &result)
			}
			return result
		}
		result.Summary = fmt.Sprintf("not checked in %d tries: %s", try, result.Summary)
		if try == tries {
			return result
		}
		if run.Change(ctx, s.Site, "remove the files of "+d.ID, scratch.Remove, filepath.Join(s.Scratch[0], d.ID)) != nil {
			return result // the next removal meets the same trouble, and reports it
		}
		seconds = result.Seconds
	}
}

// runLaterCases runs the cases that follow one that has failed, so that it does not hide them.
func (s *runner) runLaterCases(ctx context.Context, d *catalogue.Definition, title string, failed catalogue.Case, result *report.Spec) {
	const mostFailures = 8
	var others []string
	for len(others) < mostFailures {
		later := blankResult(d)
		later.CrossedClients, later.Seconds = result.CrossedClients, result.Seconds
		seen := s.runPhases(ctx, d, title, failed.Number, &later)
		if later.Verdict == "" {
			s.rule(d, seen, &later)
		}
		if result.Seconds = later.Seconds; later.Verdict == report.Hang || later.Verdict == report.Timeout {
			later.Add("before that", "%s", strings.Join(append([]string{result.Summary}, others...), "\n"))
			*result = later
			return
		}
		if failed = seen.stoppedIn; later.Verdict != report.Fail && later.Verdict != report.Crash {
			break
		} else if failed.Number == 0 && later.Verdict == report.Fail {
			break // a check outside the cases may rest on those that were passed over
		}
		if others = append(others, cmp.Or(failed.Name, "a later case")+": "+later.Summary); failed.Number == 0 {
			break
		}
	}
	if len(others) == mostFailures {
		others = append(others, "any later cases were not run")
	}
	if others != nil {
		result.Add("also fails", "%s", strings.Join(others, "\n"))
	}
}

// runPhases sets the result's verdict only if the watchdog ended a phase.
func (s *runner) runPhases(ctx context.Context, d *catalogue.Definition, title string, casesDone int, result *report.Spec) (seen observations) {
	input := catalogue.Input{
		ID: d.ID, ClientOf: wire.NewTable(s.ClientOf), Seed: s.Seed, Hints: s.Hints, Mount: s.Mount, Stripe: s.Stripe(), Settings: s.Recorded(),
		Engine: s.Engine, Contract: s.Contract(), CasesDone: casesDone,
	}
	folder := d.ID
	if casesDone > 0 { // the files of the case that failed are evidence
		folder = filepath.Join(d.ID, fmt.Sprint("after-case-", casesDone))
	}
	for _, scratch := range s.Scratch {
		input.Dirs = append(input.Dirs, filepath.Join(scratch, folder))
	}
	job := run.Job{NodeOf: s.Agents.AllRanks(), Title: title, Limit: s.Scaled(s.Timeout), Dir: input.Dirs[0]}
	if d.Limit > 0 && !s.Given("timeout") {
		job.Limit = s.Scaled(d.Limit)
	}
	for input.Phase = range d.Phases {
		job.Task, job.NewSpec = catalogue.Task.With(input), input.Phase == 0
		job.Task.Title, job.Task.Load = d.ID, s.Load
		took := s.RunJob(ctx, job, result, func(job *jobs.Job) { s.collect(job, &seen, result) })
		if seen.took, job.Limit = seen.took+took, job.Limit-took; result.Verdict != "" || seen.stopped {
			break
		}
	}
	return seen
}

// expectedTime is the time after which a spec that is right is called slow.
func (s *runner) expectedTime(d *catalogue.Definition) time.Duration {
	busiest := 0
	for _, node := range s.Agents.Nodes {
		busiest = max(busiest, node.Ranks+node.Elsewhere)
	}
	allowance := judge.Allowance(len(s.ClientOf), busiest) * s.Engine.Terms().Slowdown
	return time.Duration(float64(s.Scaled(cmp.Or(d.Expected, catalogue.DefaultExpected))) * allowance)
}

// matchUpstream says of a spec that went wrong under a library whether that bug has been reported.
func matchUpstream(library *report.Library, result *report.Spec) {
	if library == nil || !slices.Contains([]report.Verdict{report.Fail, report.Crash, report.Hang, report.Timeout}, result.Verdict) {
		return
	}
	features := []string{result.ID, string(result.Verdict)}
	if result.Finding != nil {
		features = append(features, string(result.Finding.Kind))
	}
	// The table describes what specs find under the MPI engine, where they make other calls than under HDF5.
	if library.HDF5 == "" && (result.Diagnosis == nil || result.Diagnosis.Cause != report.CauseFilesystem) {
		result.Facts = append(result.Facts, knownbugs.Fact(*library, features...))
	}
}
