package run

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

const (
	// plainStripe stands in for a stripe on a filesystem that has none.
	plainStripe = 1 << 20
)

// Stripe is the unit that boundary cases should aim at.
func (s *Site) Stripe() int64 {
	return cmp.Or(s.Mount.Layout.StripeSize, max(s.Mount.BlockSize, plainStripe))
}

func blankResult(d *catalogue.Definition) report.Spec {
	return report.Spec{ID: d.ID, Text: d.Text, Level: d.Level, Source: d.Source}
}

// unmet says why a spec cannot run here, or returns "".
func (s *Site) unmet(d *catalogue.Definition) string {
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
		return fmt.Sprintf("needs %s on disk, and --max-bytes is %s", roundSize(need), roundSize(s.MaxBytes))
	case s.Mount.TotalBytes > 0 && need > s.Mount.FreeBytes:
		return fmt.Sprintf("needs %s on disk, and %s are free", roundSize(need), roundSize(s.Mount.FreeBytes))
	}
	return ""
}

func roundSize(n int64) string { return units.BytesSize(float64(n)) }

// tries is how often a spec is run while it lacks the evidence for a pass.
const tries = 3

// runSpec runs a spec and has it judged. Title is what the status line shows.
func (s *Site) runSpec(ctx context.Context, d *catalogue.Definition, title string) report.Spec {
	var seconds float64
	for try := 1; ; try++ {
		result := blankResult(d)
		result.CrossedClients, result.Seconds = s.Clients() > 1, seconds
		seen := s.runPhases(ctx, d, title, &result)
		if result.Verdict != "" { // the watchdog's
			s.lookForLimit(ctx, judge.Finding{}, &result)
			return result
		}
		if decisive := s.rule(d, seen, &result); decisive.Kind == judge.Died && output.SignalFollows(ctx) { // an engine's helper
			result.Verdict, result.Summary = report.NotRun, context.Cause(ctx).Error()
			return result
		} else if decisive.Kind != judge.NoEvidence {
			s.lookForLimit(ctx, decisive.Finding, &result)
			s.noteInvolved(ctx, decisive, &result)
			if result.Verdict == report.Fail && decisive.Programs != nil {
				s.failures = append(s.failures, failure{d.ID, decisive.Programs, len(s.ClientOf)})
			}
			return result
		}
		result.Summary = fmt.Sprintf("not checked in %d tries: %s", try, result.Summary)
		if try == tries {
			return result
		}
		problems, err := RunTask(ctx, s, "remove the files of "+d.ID, scratch.Remove, filepath.Join(s.Scratch[0], d.ID), s.OneRank())
		if err != nil || problems[0] != "" {
			return result // the next removal meets the same trouble, and reports it
		}
		seconds = result.Seconds
	}
}

// runPhases sets the result's verdict only if the watchdog ended a phase.
func (s *Site) runPhases(ctx context.Context, d *catalogue.Definition, title string, result *report.Spec) (seen observations) {
	input := catalogue.Input{
		ID: d.ID, ClientOf: wire.NewTable(s.ClientOf), Seed: s.Seed, Hints: s.Hints, Mount: s.Mount, Stripe: s.Stripe(), Settings: s.Recorded(),
		Engine: s.engine, Claims: s.Claims(),
	}
	for _, scratch := range s.Scratch {
		input.Dirs = append(input.Dirs, filepath.Join(scratch, d.ID))
	}
	limit := s.Timeout
	if d.Limit > 0 && !s.Given("timeout") {
		limit = d.Limit
	}
	l := s.limits(title, s.scaled(limit))
	l.dir = input.Dirs[0]

	for input.Phase = range d.Phases {
		task := catalogue.Task.With(input)
		task.Title, task.Load = d.ID, s.Load
		job := s.Agents.Start(task, s.Agents.AllRanks(), input.Phase == 0)
		if s.supervise(ctx, job, l, result) {
			s.collect(job, &seen, result)
		}
		s.end(job, result)
		seen.took += job.Elapsed()
		if l.Hard -= job.Elapsed(); result.Verdict != "" || seen.stopped {
			break
		}
	}
	return seen
}

// expectedTime is the time after which a spec that is right is called slow.
func (s *Site) expectedTime(d *catalogue.Definition) time.Duration {
	busiest := 0
	for _, node := range s.Agents.Nodes {
		busiest = max(busiest, node.Ranks+node.Elsewhere)
	}
	allowance := judge.Allowance(len(s.ClientOf), busiest) * s.engine.Terms().Slowdown
	return time.Duration(float64(s.scaled(cmp.Or(d.Expected, catalogue.DefaultExpected))) * allowance)
}
