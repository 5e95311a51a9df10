package explore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/internal/words"
)

// secondLookTime bounds the shrinking of a finding that a known cause might account for.
const secondLookTime = 8 * time.Second

// consider counts a finding under its cause, or shrinks it to find what its cause is.
func (c *campaign[P]) consider(ctx context.Context, found attempt[P], canRun bool) error {
	switch rare := c.accountFor(found.Symptom, []string{Rare}); {
	case c.countUnderCause(found):
	case c.defers():
		c.waiting = append(c.waiting, found)
	case rare != nil && c.rareTime > time.Since(c.started)/3:
		rare.findings++
	case c.done() && c.knows(found.Symptom): // Near the end, only a new symptom is worth shrinking.
		c.unsorted++
	default:
		return c.sort(ctx, found, nil, canRun)
	}
	return nil
}

func (c *campaign[P]) countUnderCause(found attempt[P]) bool {
	suspect := c.causeOf(found)
	if suspect != nil {
		suspect.findings++
		c.doubt(found)
	}
	return suspect != nil
}

// doubt keeps, for a second look, the shortest finding in each of the circumstances that no cause has explained.
func (c *campaign[P]) doubt(found attempt[P]) {
	if _, explained := c.explained[found.Circumstances]; explained || found.Circumstances == "" {
		return
	}
	if i := slices.IndexFunc(c.doubted, func(a attempt[P]) bool { return a.Circumstances == found.Circumstances }); i < 0 {
		c.doubted = append(c.doubted, found)
	} else if c.length(found) < c.length(c.doubted[i]) {
		c.doubted[i] = found
	}
}

func (c *campaign[P]) length(a attempt[P]) int { return len(c.language().Steps(a.program, a.Failure)) }

// lookAgain shrinks such findings for a quarter of the time, and after the last of --programs for a while longer. Those least like their supposed cause go first.
func (c *campaign[P]) lookAgain(ctx context.Context) (err error) {
	allowed := time.Since(c.started) / 4
	if c.defers() {
		allowed /= 3
	}
	if c.programsLeft() <= 0 {
		allowed = max(allowed, leastShrinkTime)
	}
	for len(c.doubted) > 0 && err == nil && !c.site.UntilFailure && time.Now().Before(c.lastStart) && c.sortingTime < allowed {
		cost := func(a attempt[P]) int {
			if suspect := c.causeOf(a); suspect != nil && suspect.result.Finding != nil && a.Result.Finding != nil && suspect.result.Finding.Kind == a.Result.Finding.Kind {
				return 10 * c.length(a)
			}
			return c.length(a)
		}
		slices.SortStableFunc(c.doubted, func(a, b attempt[P]) int { return cost(a) - cost(b) })
		found, began := c.doubted[0], time.Now()
		c.doubted = c.doubted[1:]
		if suspect := c.causeOf(found); suspect != nil && c.explained[found.Circumstances] == "" {
			suspect.findings = max(suspect.findings-1, 1)
			err = c.sort(ctx, found, suspect, true)
		}
		c.sortingTime += time.Since(began)
	}
	return err
}

// sort shrinks a finding, and counts it under the cause that it then has. A suspect is a known cause that might account for it.
func (c *campaign[P]) sort(ctx context.Context, found attempt[P], suspect *cause, canRun bool) error {
	began := time.Now()
	t := &tester[P]{campaign: c, ctx: ctx, title: "shrinking, at " + c.progress(), cutShort: true, secondLook: suspect != nil}
	found, right := t.control(found, canRun)
	if known := c.causeOf(found); known != nil && t.undisturbed {
		known.findings++
		return t.err
	}
	small, rate := found, once
	if suspect != nil {
		small, rate = t.shrink(found, secondLookTime)
	} else if canRun && t.err == nil && t.mayRun(c.end) {
		if !found.Late {
			defer c.saveUnshrunk(found)()
		}
		c.site.View.Line("shrinking a finding: %s", found.Result.Summary)
		small, rate = t.shrink(found, c.shrinkLimit())
		if t.fresh = false; !t.undisturbed { // A small program may show more readily.
			if small, right = t.control(small, canRun); t.undisturbed {
				small, rate = t.shrink(small, leastShrinkTime)
			}
		}
	}
	if small.Late && found.Late {
		c.late++
		return t.err
	} else if small.Late { // The smaller programs only suggest what this one has shown.
		small, t.cutShort = found, true
	}
	k := &cause{sign: sign{small.Symptom, c.language().Traits(small.program, small.Failure)}, findings: 1, steady: rate.Shown == rate.Runs}
	if k.minimal = !t.cutShort && rate.Shown > 0 && small.Circumstances != ""; rate.Shown == 0 && suspect == nil {
		k.traits, c.rareTime = []string{Rare}, c.rareTime+time.Since(began)
	}
	known := cmp.Or(c.named(k.name()), c.accountFor(k.symptom, k.traits), suspect)
	if known != nil && (known.name() == k.name() || !k.differsFrom(known)) {
		if known.findings++; !t.cutShort {
			c.explain(known, found.Failure)
		}
		return t.err
	}
	shrunk := !t.cutShort && rate.Shown > 0
	if shrunk && canRun {
		k.twins = t.twins(small)
	}
	for _, twin := range k.twins {
		if known := c.accountFor(twin.symptom, twin.traits); known != nil {
			known.findings, known.twins = known.findings+1, append(known.twins, k.signs()...)
			known.result.Add("also as", "%s", k.name())
			return t.err
		}
	}
	if c.generated(small, shrunk, rate.Shown == 0); canRun && t.err == nil {
		t.err = c.runner.Found(ctx, small.program, small.Failure, k.traits, rate)
	} else if c.OfLibrary && blame.Of(&small.Result) == blame.Undecided {
		small.Result.Add("at fault", "not decidable: no controls could be run before the end")
		knownbugs.Cite(&small.Result, false, *c.site.Library)
	}
	if canRun && t.err == nil {
		t.nameClient(small, rate)
	}
	if k.files = c.describe(&k.result, k.name(), small, rate); t.cutShort {
		k.result.Add("note", "shrinking was cut short, so fewer steps may do")
	}
	if kin := c.kinOf(k); kin != nil {
		c.explain(kin, found.Failure, small.Failure)
		c.addVariant(kin, k)
		return t.err
	}
	for _, twin := range k.twins {
		k.result.Add("also as", "%s", twin.name())
	}
	if right > 0 {
		k.result.Add("control", "without the outage it was right in %s", words.Count(right, "run"))
	} else if _, disturbs := c.runner.(Disturber[P]); disturbs && !t.undisturbed {
		k.result.Add("control", "it could not be run without the outage, so it may not need one")
	}
	k.result.Seconds = time.Since(began).Seconds()
	c.explain(k, found.Failure, small.Failure)
	c.add(k)
	return t.err
}

func (c *campaign[P]) explain(k *cause, findings ...*Failure) {
	for _, f := range findings {
		if f.Circumstances != "" {
			c.explained[f.Circumstances] = k.name()
		}
	}
}

// saveUnshrunk keeps a finding from being lost if we are killed while shrinking it. The result takes it back.
func (c *campaign[P]) saveUnshrunk(found attempt[P]) (discard func()) {
	k := &cause{sign: sign{found.Symptom, []string{"unshrunk"}}, findings: 1}
	files := c.describe(&k.result, k.name(), found, once)
	c.causes = append(c.causes, k)
	c.record(c.results(), files...)
	c.causes = slices.Delete(c.causes, len(c.causes)-1, len(c.causes))
	return func() {
		c.record(c.results())
		c.session.Discard(files...)
	}
}

// shrinkLimit is a quarter of --for, within bounds. Where findings wait for their turn it is less.
func (c *campaign[P]) shrinkLimit() time.Duration {
	if c.OfLibrary {
		return min(max(c.budget/15, leastShrinkTime/3), mostShrinkTime/3)
	}
	return min(max(c.budget/4, leastShrinkTime), mostShrinkTime)
}

// add reports a new cause, which takes in the earlier ones that it accounts for.
func (c *campaign[P]) add(k *cause) {
	c.causes = slices.DeleteFunc(c.causes, func(other *cause) bool {
		merges := k.accountsFor(other.symptom, other.traits) && !other.differsFrom(k) && !other.earlier
		switch {
		case merges:
			k.findings += other.findings
			c.session.Discard(other.files...)
			k.twins = append(k.twins, other.twins...)
			k.result.Add("replaces", "%s, which needed more", other.name())
		case other.accountsFor(k.symptom, k.traits):
			k.result.Add("like", "%s, but it did not show without the further calls, so it may be another fault", other.name())
		}
		return merges
	})
	c.causes = append(c.causes, k)
	c.record(c.results(), k.files...)
	c.site.View.Result(&c.session.Results.Specs[len(c.before)+len(c.causes)-1])
}
