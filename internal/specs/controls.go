package specs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/report"
)

// NoControls names the variable by which triage, which runs controls of its own, spares its children theirs.
const NoControls = "PFSTEST_INTERNAL_NO_CONTROLS"

const (
	// controlRounds is the fewest with which a fault that always shows differs significantly from clean controls.
	controlRounds = 3
	// controlStall is enough for a hang that has been seen to last, on a local folder.
	controlStall = 2 * time.Second
)

// attribute finds out whose fault a result under a library is. It runs the spec with pfstest's
// own layer on the mount, and with the library on a local folder.
func (s *runner) attribute(ctx context.Context, d *catalogue.Definition, result *report.Spec) {
	if s.Library == nil || os.Getenv(NoControls) != "" {
		return
	}
	var c blame.LibraryControls
	if blame.Of(result) == blame.Undecided && result.Verdict != report.Timeout && result.Verdict != report.Error && !d.Big() {
		c = s.controls(ctx, d, result)
		c.Assign(result, *s.Library)
	}
	knownbugs.Cite(result, c.Steady(), *s.Library)
}

func (s *runner) controls(ctx context.Context, d *catalogue.Definition, result *report.Spec) blame.LibraryControls {
	c, fault := blame.LibraryControls{Here: stats.Tally{Wrong: 1, Runs: 1}}, result.Faults()[0]
	same := func(r report.Spec) bool { return slices.ContainsFunc(r.Faults(), fault.Like) }
	var elsewhere *run.Site
	if len(s.Agents.Nodes) == 1 { // The library's processes cannot be moved to one node.
		elsewhere = s.Elsewhere(ctx, controlStall)
	}
	for round := 0; round < controlRounds && !c.Settled() && !s.Stuck() && ctx.Err() == nil; round++ {
		if own, ran := s.runControl(ctx, s.WithoutLibrary(), d, fmt.Sprint("own-", round)); ran {
			if c.Own.Runs++; blame.Of(&own) == blame.Filesystem {
				// What lay between a write and a read is known only of our own layer.
				sameKind := fault.Finding != nil && own.Finding != nil && fault.Finding.AboutData() && own.Finding.Kind == fault.Finding.Kind
				c.Own.Wrong, c.OwnSeen, c.OwnAlike = c.Own.Wrong+1, own.Summary, same(own) || sameKind
				if !c.OwnAlike {
					judge.AlsoSeen(result, own.Faults()...)
				}
			}
			if own.Diagnosis != nil {
				s.CheckMount(ctx, result)
			}
		}
		if elsewhere == nil || c.Settled() {
			continue
		}
		if local, ran := s.runControl(ctx, elsewhere, d, fmt.Sprint("local-", round)); ran {
			c.Elsewhere = c.Elsewhere.Count(same(local))
		}
	}
	// Another hang would cost the whole stall time again.
	for c.OnlyHere() && c.Own.Runs > 0 && c.Here.Runs < controlRounds && c.Here.Wrong == c.Here.Runs && result.Diagnosis == nil && ctx.Err() == nil {
		again, _ := s.runControl(ctx, s.Site, d, fmt.Sprint("again-", c.Here.Runs))
		c.Here = c.Here.Count(same(again))
	}
	return c
}

// runControl reports whether the spec came to an answer.
func (s *runner) runControl(ctx context.Context, site *run.Site, d *catalogue.Definition, name string) (result report.Spec, ran bool) {
	control := &runner{Site: site, control: d.ID + "-" + name, patience: s.patience}
	if control.unmet(d) != "" {
		return result, false
	}
	if result = control.runSpec(ctx, d, "a control for "+d.ID); result.Diagnosis == nil {
		_ = run.Change(ctx, site, "remove the files of a control", scratch.Remove, filepath.Join(site.Scratch[0], control.control)) // or they go with the scratch folder
	}
	return result, result.Verdict.Checked() && result.Verdict != report.Error
}
