package explore

import (
	"context"
	"path/filepath"
	"time"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/report"
)

// specShrinkTime is short, since a run may have many failures.
const specShrinkTime = 3 * time.Second

// Reproduce runs programs for a failed spec. If one goes wrong with the same cause, it is
// shrunk, and the result is the facts to add to the spec's: its steps and its C file.
func Reproduce[P any](ctx context.Context, session *run.Run, kind string, runner Runner[P], programs []P, sameCause func(P, *report.Spec) bool, result *report.Spec) []report.Fact {
	c := &campaign[P]{Options: Options[P]{Engine: kind}, runner: runner, session: session, site: session.Site}
	end, limited := ctx.Deadline()
	if c.allow(time.Now(), time.Until(end)); !limited {
		c.allow(time.Now(), endless)
	}
	defer runner.Close()
	defer c.reportStuck(result.ID)
	t := &tester[P]{campaign: c, ctx: ctx, like: &Failure{}, title: "write a reproducer for " + result.ID}
	// A program that waits out staleness is slow however small it is.
	limit := specShrinkTime + 2*min(session.Site.Contract().Wait(report.Aspects...), specShrinkTime)
	for end := time.Now().Add(limit); len(programs) > 0 && time.Now().Before(end); {
		findings := t.try(programs, true, time.Until(end))
		last := len(findings) - 1
		if t.err != nil || findings[last] != nil && findings[last].Stuck() {
			return nil
		}
		if f := findings[last]; f == nil || f == NotJudged || !sameCause(programs[last], &f.Result) {
			programs = programs[last+1:]
			continue
		}
		small, rate := t.shrink(attempt[P]{programs[last], findings[last]}, limit)
		if !sameCause(small.program, &small.Result) { // It has shrunk to another fault with the same symptom.
			programs, t.like = programs[last+1:], &Failure{}
			continue
		}
		var described report.Spec
		if files := c.describe(&described, result.ID, small, rate); session.Site.Stuck() || session.Keep(files...) != nil {
			return nil
		}
		result.Reproducer = described.Reproducer
		return described.Facts
	}
	return nil
}

// Unrun gives a hang the C file of a program that has not been run, and returns the facts to add to its result.
func Unrun[P any](session *run.Run, language Language[P], p P, result *report.Spec) []report.Fact {
	const caveat = "These are the ranks' last calls on the stuck file. Whether they hang by themselves was not tried when this was written."
	comment := append([]string{result.ID + ": a hang", "", "Seen:     " + result.Summary, caveat, ""}, system(session.Results)...)
	file := output.File{Name: filepath.Join(output.Reproducers, result.ID+".c"), Data: []byte(language.Reproducer(p, &Failure{Symptom: Hang}, comment, LeastTries))}
	if session.Keep(file) != nil {
		return nil
	}
	result.Reproducer = &report.Reproducer{Name: result.ID, C: string(file.Data)}
	return []report.Fact{{Label: "C file", Text: filepath.Join(session.OutFolder(), file.Name)}, {Label: "note", Text: "the C file repeats the ranks' last calls, and may not hang by itself"}}
}

// reportStuck keeps a hang or a crash that the search for a reproducer has met.
func (c *campaign[P]) reportStuck(id string) {
	for _, a := range c.met {
		if a.Stuck() {
			a.Result.Text = "look for a reproducer of " + id
			c.session.AddProblem(a.Result)
		}
	}
}
