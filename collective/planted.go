package collective

import (
	"slices"

	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/planted"
)

// meetsPlantedBug reports whether a collective call has the one access pattern
// that the planted bug is about. Aggregation hides most patterns from the
// filesystem, so the specs for them can be proven only against such bugs.
func (f *File) meetsPlantedBug(g *group.Group, d direction, v View, all plan.Overview) bool {
	mine, set, ranks := v.file(), f.access.Hints, int64(g.Size())
	patterns := map[direction]map[string]bool{
		writing: {
			"after-header":         all.Lo%4096 != 0,
			"strided-view":         mine.Pieces > 1 && all.Size < all.Hi-all.Lo,
			"several-chunks":       len(mine.Items) > 1,
			"chunks-out-of-order":  !slices.IsSortedFunc(mine.Items, func(a, b shape.Item) int { return int(a.Offset - b.Offset) }),
			"idle-ranks":           all.Size <= mine.Size*(ranks-2) && all.Size%max(mine.Size, 1) == 0,
			"after-independent":    f.times.IO > f.aggregation.IO,
			"after-collective":     f.aggregation.IO > 0,
			"deep-nesting":         depth(mine, shape.KindRepeat) >= 5,
			"one-byte-pieces":      mine.Pieces == mine.Size,
			"subarray":             depth(mine, shape.KindSubarray) > 0,
			"unbalanced":           all.Size > 100*ranks*mine.Size,
			"scattered-memory":     v.memory() != nil,
			"non-blocking":         g == f.background,
			"too-many-aggregators": set.Aggregators > g.Size(),
			"odd-buffer":           set.BufferSize%4096 != 0,
			"no-collective-buffer": set.CollectiveWrite == hints.Disable,
			"deferred-open":        set.DeferOpen,
		},
		reading: {
			"block-cyclic-read": depth(mine, shape.KindCyclic) > 0,
			"overlapping-reads": all.Size > all.Hi-all.Lo,
		},
	}
	for name, met := range patterns[d] {
		if met && mine.Size > 0 && planted.Bug(name) {
			return true
		}
	}
	return false
}

// depth is how many nodes of a kind lie on the path to a view's first piece.
func depth(n *shape.Node, kind shape.Kind) (count int) {
	for n != nil {
		if n.Kind == kind {
			count++
		}
		if len(n.Items) > 0 {
			n = n.Items[0].Node
		} else {
			n = n.Child
		}
	}
	return count
}
