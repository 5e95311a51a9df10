package guarantee

import (
	"slices"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Promised is the table of a mount that gives what a contract says, and no more.
func Promised(c contract.Contract) (table []report.Guarantee) {
	for _, r := range slices.Concat(properties, uses) {
		g := r.promisedBy(c)
		for _, below := range table {
			if slices.Contains(r.builtOn, below.ID) {
				if g = weaker(g, below); !r.canWait {
					g.Condition = nil
				}
			}
		}
		g.ID, g.Text = r.id, r.text
		table = append(table, g)
	}
	return table
}

func (r row) promisedBy(c contract.Contract) report.Guarantee {
	for _, a := range c.Allowed {
		effects := a.Effects()
		covers := !r.reopens && slices.ContainsFunc(r.stale, func(aspect report.Aspect) bool { return slices.Contains(effects.Stale, aspect) })
		if covers || slices.Contains(effects.Breaks, r.id) {
			return report.Guarantee{Safety: report.Unsafe, Reason: a.String(), Remedy: a.Remedy}
		}
	}
	c.SeveralClients = true
	switch wait := c.Wait(r.stale...); {
	case wait > 0:
		return report.Guarantee{
			Safety: report.Unsafe, Reason: "the contract lets another client see the old state for " + words.Duration(wait),
			Condition: &report.Condition{Wait: wait.Seconds(), AfterSync: r.unsynced},
		}
	case r.needsCoherence && (c.Covers(report.Data) != "" || c.Wait(report.Aspects...) > 0), r.refreshes && c.Wait(report.Data, report.Size) > 0:
		return report.Guarantee{Safety: report.NotChecked, Reason: "the contract allows stale caches, and does not say whether this holds all the same"}
	}
	return report.Guarantee{Safety: report.Safe}
}
