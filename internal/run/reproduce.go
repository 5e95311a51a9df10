package run

import (
	"context"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/report"
)

// reproduceTime bounds the load that a run adds to a mount which has already failed.
const reproduceTime = time.Minute

// A Reproducer is given programs that may show a failed spec's finding by themselves.
type Reproducer func(ctx context.Context, programs []program.Program, result *report.Spec)

// failure is a spec whose calls are on record, as programs for so many ranks.
type failure struct {
	id       string
	programs []program.Program
	ranks    int
}

// ReproduceWith sets the reproducer of a session that is prepared.
func (s *Session) ReproduceWith(r Reproducer) { s.reproducer = r }

// reproduce comes after the last spec and the saving of its verdict, since shrinking may be what brings a mount down.
func (s *Session) reproduce(ctx context.Context) {
	if s.reproducer == nil || s.settings.NoReproducers || len(s.site.failures) == 0 || s.whyStopped(ctx) != "" {
		return
	}
	s.results.ExitCode = s.results.Judge()
	s.out.Update(&s.results)
	s.out.View.Line("\nlooking for reproducers, for at most %v; --no-reproducers leaves that out", reproduceTime)
	ctx, cancel := context.WithTimeout(ctx, reproduceTime)
	defer cancel()
	for _, failed := range s.site.failures {
		i := slices.IndexFunc(s.results.Specs, func(r report.Spec) bool { return r.ID == failed.id })
		if failed.ranks != len(s.site.ClientOf) || s.whyStopped(ctx) != "" {
			continue
		}
		result, known := &s.results.Specs[i], len(s.results.Specs[i].Facts)
		if s.reproducer(ctx, failed.programs, result); len(result.Facts) > known {
			s.out.Update(&s.results)
			s.out.View.Result(&report.Spec{ID: result.ID, Text: "its reproducer", Verdict: report.Info, Facts: result.Facts[known:]})
		}
	}
	if s.site.dead != "" {
		s.Note("the search for reproducers has ended: " + s.site.dead)
	}
}
