package trace

import (
	"maps"
	"slices"
	"strings"
)

func (p *process) isShell() bool { return strings.HasSuffix(p.name(), "sh") }

// wait orders a child before its parent only if the parent would have waited for that child. One
// that it has merely found ended counts once it has waited for all, and until then only raises a doubt.
func (p *process) wait(r *Record) {
	reaped := []*process{p.children[int32(r.B)]}
	if r.B == 0 {
		reaped = slices.DeleteFunc(slices.Collect(maps.Values(p.children)), func(child *process) bool { return child.forked || !child.ended })
	}
	for _, child := range reaped {
		if child == nil {
			continue
		}
		if p.watchedBelow = p.watchedBelow || child.watches; child.ended {
			delete(p.children, child.pid)
		}
		switch meant, forAll := p.meantToWait(r, child); {
		case !meant:
			child.reaped = p.ref()
			p.collected.learn(child.here())
		case forAll:
			p.learn(p.collected.view())
			fallthrough
		default:
			p.learn(child.here())
		}
	}
}

func (p *process) meantToWait(r *Record, child *process) (meant, forAll bool) {
	switch {
	case r.has(InThread): // What the other threads do next may not depend on it.
		return false, false
	case p.isShell() && !child.background:
		return true, false
	case p.isShell(): // It collects a background job as soon as it can, so that a later "wait" may make no call.
		return !r.has(NoWait) && !p.awaitsOtherThan(child), true
	case r.has(NoWait) && !r.has(TriedBefore):
		return false, false
	}
	return !r.has(ForAny) || len(p.children) == 0, r.has(ForAny)
}

// awaitsOtherThan reports that a shell may be running a later command in the foreground.
func (p *process) awaitsOtherThan(job *process) bool {
	for _, other := range p.children {
		if other.forkedAt >= job.forkedAt && (!other.background || p.background) {
			return true
		}
	}
	return false
}
