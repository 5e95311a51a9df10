package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// WithSite is for commands that use the mount but run no specs. It starts the agents,
// does the work and cleans up, and then shows the outcome. A hang is shown on standard
// error instead, and sets the exit code; an error is returned for the caller to print.
func WithSite(s *settings.Settings, work func(context.Context, *Site) error, show func() error) (int, error) {
	ctx, view := output.Interruptible(), terminal.New(os.Stderr)
	defer view.Flush()
	s.MinNodes = 0 // These commands have no report in which to list who was left out.
	site, err := NewSite(s, view)
	if err != nil {
		return report.ExitNothingChecked, err
	}
	code, err := site.work(ctx, work)
	if view.Flush(); code == report.ExitOK {
		err = show()
	}
	view.Warn(site.Warning)
	return code, err
}

func (s *Site) work(ctx context.Context, work func(context.Context, *Site) error) (int, error) {
	defer s.Close()
	err := work(ctx, s)
	var failure *TaskError
	switch {
	case ctx.Err() != nil:
		return output.ExitCode(ctx, report.ExitNothingChecked), context.Cause(ctx)
	case errors.As(err, &failure) && s.limitMet == 0:
		s.Abandon(ctx, failure)
		s.View.Result(&failure.Spec)
		return failure.Verdict.ExitCode(false), nil
	case err != nil:
		return report.ExitNothingChecked, err
	}
	return report.ExitOK, nil
}

// Clean removes the scratch folders of dead runs, and says what it did with each.
func (s *Site) Clean(ctx context.Context, olderThan time.Duration, out io.Writer) error {
	if err := s.locate(ctx); err != nil {
		return err
	}
	const what = "remove the scratch folders of dead runs"
	sweepings, err := RunTask(ctx, s, what, scratch.Sweep, scratch.SweepOrder{Dir: s.Folder(), OlderThan: olderThan}, s.OneRank())
	if err != nil {
		return err
	}
	sweeping, failed := sweepings[0], 0
	if sweeping.Problem != "" {
		return fmt.Errorf("%s", sweeping.Problem)
	}
	for _, folder := range sweeping.Folders {
		did := "kept"
		switch {
		case folder.Failed:
			did, failed = "could not remove", failed+1
		case folder.Removed:
			did = "removed"
		}
		fmt.Fprintf(out, "%s %s: %s\n", did, folder.Path, folder.Reason)
	}
	if len(sweeping.Folders) == 0 {
		fmt.Fprintf(out, "no scratch folders of yours in %s\n", s.Folder())
	}
	if failed > 0 {
		return &TaskError{Spec: report.Spec{ID: "RUN", Text: what, Verdict: report.Error, Summary: words.Count(failed, "folder") + " could not be removed"}}
	}
	return nil
}
