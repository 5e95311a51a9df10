package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// ErrDeadline is the cause of a context that was cancelled ahead of the test runner's own limit.
var ErrDeadline = errors.New("the test runner's time limit was near; raise it with -timeout")

// Session is one run of specs.
type Session struct {
	settings   *settings.Settings
	how        settings.Invocation
	chosen     []*catalogue.Definition
	out        *output.Reports
	site       *Site // nil until the agents are up
	reproducer Reproducer

	// mu makes Close wait for a spec that is still running when Ginkgo returns.
	mu         sync.Mutex
	results    report.Run
	shownHints []string
	known      baseline.Baseline
	refusal    error // why nothing was checked
}

// Open starts a run and its reports. After it succeeds, Close must be called.
func Open(s *settings.Settings, how settings.Invocation) (session *Session, err error) {
	session = &Session{settings: s, how: how, results: NewResults(s)}
	session.out, err = output.Open(s.Destination(), &session.results)
	return session, err
}

// Note tells the user something that is no result.
func (s *Session) Note(text string) { s.out.View.Line("note: %s", text) }

// Refuse ends the run before any spec, with exit code 2.
func (s *Session) Refuse(err error) {
	s.refusal = err
	s.results.Problems = append(s.results.Problems, report.Spec{ID: "RUN", Text: "set up the run", Verdict: report.Error, Summary: err.Error()})
}

// Prepare readies the mount for the chosen specs, and reports whether they can run.
func (s *Session) Prepare(ctx context.Context, chosen []*catalogue.Definition) bool {
	s.chosen = chosen
	warnings, err := ReadHintsFile(s.settings)
	if err == nil {
		s.known, err = output.ReadBaseline(s.settings.Abs(s.settings.Baseline))
	}
	if err == nil {
		s.site, err = NewSite(s.settings, s.out.View)
	}
	if err == nil {
		err = s.site.Prepare(ctx)
		s.describeSite()
		s.reportLeftOut()
	}
	if err == nil {
		err = s.checkSpace()
	}
	if err == nil {
		s.results.Library, err = s.site.PrepareEngine(ctx)
	}
	var failed *TaskError
	switch {
	case errors.As(err, &failed) && s.site.limitMet == 0:
		s.site.Abandon(ctx, failed)
		s.addProblem(failed.Spec)
	case err != nil:
		s.Refuse(err)
	default:
		s.printOpening(warnings)
	}
	return err == nil
}

func (s *Session) checkSpace() error {
	if mount := s.site.Mount; s.site.tooFull(mount.FreeBytes) {
		return fmt.Errorf("folder %q is too full: %s are free, and a run needs %s", s.site.Folder(), roundSize(mount.FreeBytes), roundSize(catalogue.DefaultDisk))
	}
	return nil
}

func (s *Session) addProblem(problem report.Spec) {
	if problem.Verdict != report.NotRun { // an interrupt is added once, at the end
		s.results.Problems = append(s.results.Problems, problem)
		s.out.View.Result(&problem)
	}
}

// Run runs one spec, shows its result and saves it.
func (s *Session) Run(ctx context.Context, d *catalogue.Definition) report.Spec {
	s.mu.Lock()
	defer s.mu.Unlock()
	if why := s.whyStopped(ctx); why != "" {
		return report.Spec{Verdict: report.NotRun, Summary: why} // Close lists these together
	}
	result, unmet := blankResult(d), s.site.unmet(d)
	if unmet != "" {
		result.Verdict, result.Summary = report.Skip, unmet
	} else {
		result = s.site.runSpec(ctx, d, fmt.Sprintf("[%d/%d] %s %s", len(s.results.Specs)+1, len(s.chosen), d.ID, d.Text))
	}
	stuck := result.Verdict == report.Hang || result.Verdict == report.Timeout
	if result.Verdict != report.Pass {
		result.Repeat = s.settings.Repeat(s.how, d.ID, d.Big())
	}
	matchUpstream(s.results.Library, &result)
	s.known.Mark(&s.results, &result)
	s.results.Specs = append(s.results.Specs, result)
	if stuck {
		s.out.Update(&s.results) // The check of the mount may take as long as the hang did.
		last := &s.results.Specs[len(s.results.Specs)-1]
		s.site.checkMount(ctx, last)
		last.Add("evidence", "%s", paths.Join(s.out.Path, output.ResultsFile))
		result = *last
	}
	s.out.Update(&s.results)
	s.showHints(result.Hints)
	s.out.View.Result(&result)
	// After a hang the folder waits for the end of the run: a stuck rank may hold it.
	if unmet == "" && !stuck && ctx.Err() == nil && s.site.dead == "" {
		s.removeFiles(ctx, d)
	}
	if s.site.limitMet != 0 && s.site.dead == "" {
		s.site.stopAtLastingLimit(ctx)
	}
	if s.site.dead != "" && len(s.results.Specs) < len(s.chosen) {
		s.site.regroup(ctx)
		s.reportLeftOut()
	}
	s.site.limitMet = 0
	return result
}

// Add records a result that Ginkgo came to without ranks, as for a plain It or a Skip in a hook.
func (s *Session) Add(d *catalogue.Definition, outcome report.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result := blankResult(d)
	result.Verdict, result.Summary, result.Seconds = outcome.Verdict, outcome.Summary, outcome.Seconds
	if result.Verdict != report.Pass {
		result.Repeat = s.settings.Repeat(s.how, d.ID, d.Big())
	}
	s.known.Mark(&s.results, &result)
	s.results.Specs = append(s.results.Specs, result)
	s.out.Update(&s.results)
	s.out.View.Result(&result)
}

// AddProblem records what went wrong outside any spec.
func (s *Session) AddProblem(problem report.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addProblem(problem)
}

// removeFiles removes a spec's files, so that a run holds only one spec's at a time.
func (s *Session) removeFiles(ctx context.Context, d *catalogue.Definition) {
	what := "remove the files of " + d.ID
	problems, err := RunTask(ctx, s.site, what, scratch.Remove, filepath.Join(s.site.Scratch[0], d.ID), s.site.OneRank())
	var failed *TaskError
	switch {
	case errors.As(err, &failed):
		s.site.checkMount(ctx, &failed.Spec)
		s.addProblem(failed.Spec)
	case problems[0] != "" && !s.site.stopAtLastingLimit(ctx):
		// On a mount that still works this is no verdict: Close tries again.
		problem := report.Spec{ID: "RUN", Text: what, Verdict: report.Error, Summary: string(problems[0])}
		if s.site.checkMount(ctx, &problem); s.site.dead != "" {
			s.addProblem(problem)
		}
	}
}

func (s *Session) whyStopped(ctx context.Context) string {
	switch {
	case s.refusal != nil:
		return s.refusal.Error()
	case ctx.Err() != nil:
		return context.Cause(ctx).Error()
	}
	return s.site.dead
}

// Close accounts for the specs that never ran, writes the reports and cleans
// up. It returns the exit code, and the refusal if there was one.
func (s *Session) Close(ctx context.Context) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.out.Close()
	s.accountForRest(ctx)
	if s.results.Complete = true; s.site != nil {
		s.results.InCommon = s.site.inCommon(&s.results)
		s.reproduce(ctx)
	}
	code := s.results.Judge()
	if s.refusal != nil {
		code = report.ExitNothingChecked
	}
	s.out.Finish(ctx, &s.results, code)
	if s.site != nil {
		s.site.Close()
	}
	if s.refusal == nil {
		s.results.Seconds = time.Since(s.results.Started).Seconds()
		s.out.View.Closing(&s.results, s.out.Path)
	}
	return s.results.ExitCode, s.refusal
}

func (s *Session) accountForRest(ctx context.Context) {
	why := s.whyStopped(ctx)
	if why == "" {
		why = "a failure stopped Ginkgo before it came to them"
	}
	for _, d := range s.chosen {
		if !slices.ContainsFunc(s.results.Specs, func(done report.Spec) bool { return done.ID == d.ID }) {
			result := blankResult(d)
			result.Verdict, result.Summary, result.Repeat = report.NotRun, why, s.settings.Repeat(s.how, d.ID, d.Big())
			s.results.Specs = append(s.results.Specs, result)
		}
	}
	if n := s.results.Count(report.NotRun); s.refusal == nil && (n > 0 || ctx.Err() != nil) {
		problem := report.Spec{ID: "STOPPED", Text: "run every chosen spec", Verdict: report.Error, Summary: words.Count(n, "spec") + " not run: " + why}
		if errors.Is(context.Cause(ctx), ErrDeadline) {
			problem.Verdict = report.Timeout
		}
		s.addProblem(problem)
	}
}
