package run

import (
	"context"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/report"
)

// Site is the session's site, once Prepare has succeeded.
func (s *Session) Site() *Site { return s.site }

// Results is the run so far.
func (s *Session) Results() report.Run { return s.results }

// OutFolder is where the reports go now.
func (s *Session) OutFolder() string { return s.out.Path }

// Keep saves files in the output folder, and reports whether it could.
func (s *Session) Keep(files ...output.File) bool { return s.out.Add(files...) == nil }

// Discard removes files that were saved.
func (s *Session) Discard(files ...output.File) { s.out.Remove(files...) }

// Record is for a command whose results come from no spec. It marks them by the
// baseline, and saves them in place of the earlier ones, with any other files.
func (s *Session) Record(results []report.Spec, files ...output.File) {
	s.results.Specs = results
	s.known.Apply(&s.results)
	s.out.Update(&s.results, files...)
}

// AfterHang adds to a result whether the mount still answers. It returns why no more can be run, or "".
func (s *Site) AfterHang(ctx context.Context, result *report.Spec) string {
	s.checkMount(ctx, result)
	return s.dead
}

// RunQuietly is RunTask for a job that is likely to hang. It has a stall time of its own, and prints nothing.
func RunQuietly[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int, stall time.Duration) ([]Out, error) {
	l := s.briefLimits(what)
	l.Stall = stall
	return runTask(ctx, s, what, task, in, nodeOf, l)
}
