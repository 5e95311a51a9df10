// Package soak repeats a run, to find the faults that come one time in many.
package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Soak is a run to repeat, and when to stop: at the first limit that is reached.
type Soak struct {
	Config runconfig.Config
	Seed   int64 // of the first round; each later round takes the next

	Repeat       int           // 0 is no limit
	For          time.Duration // no round starts after this; 0 is no limit
	UntilFailure bool          // a failure that the baseline lists does not count

	Baseline baseline.Baseline
	Runner   childrun.Runner
	Progress io.Writer
	// Save gets the results so far, which are not Complete, after each round.
	Save func(*report.Run)
}

// Run returns all rounds as one result, or an error if the first was refused.
func (s *Soak) Run(ctx context.Context) (*report.Run, error) {
	all := rounds{started: time.Now()}
	for round := 1; ; round++ {
		seed := s.Seed + int64(round-1)
		result := s.Runner(ctx, s.Config.With(runconfig.Config{"seed": strconv.FormatInt(seed, 10)}))
		if round == 1 && result.Refused != "" && ctx.Err() == nil {
			return nil, errors.New(result.Refused)
		}
		all.add(result.Run, round, seed)
		s.Baseline.Apply(result.Run)
		s.show(result.Run, round, seed)

		whole := all.result(s.Baseline)
		if s.over(result.Run, round, all.started) || ctx.Err() != nil {
			whole.Complete = ctx.Err() == nil && result.Run.Complete
			return whole, nil
		}
		s.Save(whole)
	}
}

func (s *Soak) over(last *report.Run, round int, started time.Time) bool {
	code := last.Judge()
	return round == s.Repeat ||
		s.For > 0 && time.Since(started) >= s.For ||
		s.UntilFailure && code != report.ExitOK ||
		// More rounds on a dead mount would only leave more stuck processes.
		len(last.Problems) > 0 || !last.Complete || code == report.ExitNothingChecked
}

func (s *Soak) show(run *report.Run, round int, seed int64) {
	if round == 1 && run.Warning != "" {
		fmt.Fprintf(s.Progress, "warning: %s\n", run.Warning)
	}
	of := ""
	if s.Repeat > 0 {
		of = fmt.Sprintf("/%d", s.Repeat)
	}
	var wrong []string
	for _, spec := range slices.Concat(run.Specs, run.Problems) {
		if spec.Verdict.ExitCode(run.Strict) != report.ExitOK && !spec.KnownFailure() {
			wrong = append(wrong, "  "+strings.ToUpper(string(spec.Verdict))+" "+spec.ID)
		}
	}
	fmt.Fprintf(s.Progress, "round %d%s  seed %d  %s  %s%s\n", round, of, seed, run.Tally(),
		words.Seconds(time.Duration(run.Seconds*float64(time.Second))), words.Cut(strings.Join(wrong, ""), 60))
}

// rounds gathers the runs of a soak.
type rounds struct {
	started  time.Time
	first    *report.Run
	tallies  []*tally
	problems []report.Spec
}

func (r *rounds) add(run *report.Run, round int, seed int64) {
	r.first = cmp.Or(r.first, run)
	r.problems = append(r.problems, run.Problems...)
	for _, spec := range run.Specs {
		i := slices.IndexFunc(r.tallies, func(t *tally) bool { return t.worst.ID == spec.ID })
		if i < 0 {
			i, r.tallies = len(r.tallies), append(r.tallies, &tally{worst: spec})
		}
		r.tallies[i].add(spec, round, seed, run.Strict)
	}
}

func (r *rounds) result(known baseline.Baseline) *report.Run {
	whole := *r.first
	whole.Complete, whole.Seconds = false, time.Since(r.started).Seconds()
	whole.Specs, whole.Problems = nil, r.problems
	for _, t := range r.tallies {
		whole.Specs = append(whole.Specs, t.result())
	}
	known.Apply(&whole)
	whole.ExitCode = whole.Judge()
	return &whole
}
