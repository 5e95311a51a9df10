package explore

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// secondLookTime bounds the shrinking of a finding that a known cause might account for.
const secondLookTime = 8 * time.Second

// deservesSecondLook reports whether a finding that a known cause might account for should be shrunk all the same.
// Such findings get a quarter of the time.
func (c *campaign[P]) deservesSecondLook(f *Failure) bool {
	_, explained := c.explained[f.Circumstances]
	return f.Circumstances != "" && !explained && !c.done() && c.sortingTime < time.Since(c.started)/4
}

// consider counts a finding under its cause, or shrinks it to find what its cause is.
func (c *campaign[P]) consider(ctx context.Context, found attempt[P], canRun bool) error {
	suspect, rare := c.causeOf(found), c.accountFor(found.Symptom, []string{Rare})
	switch {
	case suspect != nil && (!canRun || !c.deservesSecondLook(found.Failure)):
		suspect.findings++
		return nil
	case suspect == nil && rare != nil && c.rareTime > time.Since(c.started)/3:
		rare.findings++
		return nil
	case suspect == nil && c.done() && c.knows(found.Symptom): // Near the end, only a new symptom is worth shrinking.
		c.unsorted++
		return nil
	}
	began := time.Now()
	t := &tester[P]{campaign: c, ctx: ctx, title: "shrinking, at " + c.progress(), cutShort: true, secondLook: suspect != nil}
	small, rate := found, once
	if suspect != nil {
		small, rate = t.shrink(found, secondLookTime)
		c.sortingTime += time.Since(began)
	} else if canRun && time.Now().Before(c.end) {
		defer c.saveUnshrunk(found)()
		c.site.View.Line("shrinking a finding: %s", found.Result.Summary)
		small, rate = t.shrink(found, min(max(c.budget/4, leastShrinkTime), mostShrinkTime))
	}
	if small.Late { // The smaller programs only suggest what this one has shown.
		small, t.cutShort = found, true
	}
	k := &cause{symptom: small.Symptom, traits: c.language().Traits(small.program, small.Failure), findings: 1, steady: rate.Shown == rate.Runs}
	if k.minimal = !t.cutShort && rate.Shown > 0 && small.Circumstances != ""; rate.Shown == 0 && suspect == nil {
		k.traits, c.rareTime = []string{Rare}, c.rareTime+time.Since(began)
	}
	known := cmp.Or(c.named(k.name()), c.accountFor(k.symptom, k.traits), suspect)
	if known != nil && (known.name() == k.name() || !k.differsFrom(known)) {
		known.findings++
		c.explain(known, found.Failure)
		return t.err
	}
	if canRun && t.err == nil {
		t.err = c.runner.Found(ctx, small.program, small.Failure, k.traits, rate)
	}
	if canRun && t.err == nil {
		t.nameClient(small, rate)
	}
	if k.files = c.describe(&k.result, k.name(), small, rate); t.cutShort {
		k.result.Add("note", "shrinking was cut short, so fewer steps may do")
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
	k := &cause{symptom: found.Symptom, traits: []string{"unshrunk"}, findings: 1}
	files := c.describe(&k.result, k.name(), found, once)
	c.causes = append(c.causes, k)
	c.record(c.results(), files...)
	c.causes = slices.Delete(c.causes, len(c.causes)-1, len(c.causes))
	return func() {
		c.record(c.results())
		c.session.Discard(files...)
	}
}

// add reports a new cause, which takes in the earlier ones that it accounts for.
func (c *campaign[P]) add(k *cause) {
	c.causes = slices.DeleteFunc(c.causes, func(other *cause) bool {
		merges := k.accountsFor(other.symptom, other.traits) && !other.differsFrom(k) && !other.earlier
		switch {
		case merges:
			k.findings += other.findings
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
