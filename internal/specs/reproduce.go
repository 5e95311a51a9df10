package specs

import (
	"context"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore/posix"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/acceptance"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// reproduceTime bounds the load that a run adds to a mount which has already failed.
const reproduceTime = time.Minute

// recording is a spec's calls, as programs for ranks on these clients.
type recording struct {
	programs []program.Program
	clientOf []int
}

// Reproduce looks for a C file for the first spec that went wrong with each signature. Each cause gets its turn before any gets a second.
func (s *Session) Reproduce(ctx context.Context) {
	done, causes, announced := map[string]bool{}, map[string]bool{}, false
	for _, first := range []bool{true, false} {
		for i := range s.Results.Specs {
			result := &s.Results.Specs[i]
			recorded, failed := s.runner.recorded[result.ID]
			if result.Verdict != report.Hang && (!failed || result.Verdict != report.Fail) || done[result.Signature] || result.Reproducer != nil {
				continue
			}
			cause := acceptance.Title(result.Faults()[0])
			if causes[cause] == first {
				continue
			}
			var facts []report.Fact
			if result.Verdict == report.Hang {
				facts = posix.OfHang(s.Run, result)
			} else if s.WhyStopped(ctx) == "" && slices.Equal(recorded.clientOf, s.Site.ClientOf) && (first || recorded.programs != nil) {
				if !announced {
					announced = true
					deadline, _ := ctx.Deadline()
					s.View.Line("\nlooking for reproducers, for at most %v", time.Until(deadline).Round(time.Second))
				}
				turn, cancel := s.turn(ctx, causes)
				// New programs would only repeat the first search for this cause.
				facts = posix.Reproduce(turn, s.Run, recorded.programs, first, result)
				cancel()
			}
			if causes[cause] = true; facts != nil {
				done[result.Signature], result.Facts = true, append(result.Facts, facts...)
				s.Save()
				shown := judge.Result(result.ID, "its reproducer", judge.Observed, "")
				shown.Facts = facts
				if !result.KnownFailure() {
					s.View.Result(&shown)
				}
			}
		}
	}
	if announced && s.Site.Stuck() {
		s.View.Line("note: the search for reproducers has ended: %s", s.WhyStopped(context.Background()))
	}
}

// turn shares the time that is left among the causes that have had no search yet.
func (s *Session) turn(ctx context.Context, searched map[string]bool) (context.Context, context.CancelFunc) {
	const least = 10 * time.Second
	waiting := slices.DeleteFunc(acceptance.Causes(&s.Results), func(c *acceptance.Cause) bool { return c.Hangs || searched[c.Title] })
	deadline, _ := ctx.Deadline()
	return context.WithTimeout(ctx, max(time.Until(deadline)/time.Duration(max(len(waiting), 1)), least))
}
