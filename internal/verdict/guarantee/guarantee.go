// Package guarantee says, from a run's results, what a program may rely on across the clients of a mount.
package guarantee

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Of returns the table for a run, or nil if the run had none of the specs that it rests on.
func Of(run *report.Run) []report.Guarantee {
	if run.Mount == nil {
		return nil
	}
	results := map[string]report.Spec{}
	for _, spec := range run.Specs {
		results[spec.ID] = spec
	}
	var table []report.Guarantee
	relevant := false
	for i, r := range slices.Concat(properties, uses) {
		g := r.own(run, results)
		for _, below := range table {
			if slices.Contains(r.builtOn, below.ID) {
				g = weaker(g, below)
			}
		}
		if g.Safety == report.Unsafe {
			g.Remedy = cmp.Or(g.Remedy, r.remedy)
		}
		g.ID, g.Text, g.Use = r.id, r.text, i >= len(properties)
		table = append(table, g)
		relevant = relevant || slices.ContainsFunc(strings.Fields(r.specs), func(id string) bool { return results[id].ID != "" })
	}
	if !relevant {
		return nil
	}
	return table
}

// own answers for the row's own evidence. A pass does not outweigh the mount's
// documents, since a race can be missed, and one client never proves it safe.
func (r row) own(run *report.Run, results map[string]report.Spec) report.Guarantee {
	var broken, missing []string
	var reason string
	for id := range strings.FieldsSeq(r.specs) {
		switch result := results[id]; {
		case result.Verdict == report.Fail, result.Verdict == report.Deviation, hangsByItself(result):
			broken = append(broken, id)
			if reason == "" && result.Finding != nil {
				reason = result.Finding.String()
			}
			reason = cmp.Or(reason, string(result.Verdict))
		case result.Verdict == report.Pass, result.Verdict == report.Slow:
		default:
			missing = append(missing, id)
		}
	}
	for _, result := range run.Specs {
		if r.disprovedBy(result) && !slices.Contains(broken, result.ID) {
			broken, reason = append(broken, result.ID), cmp.Or(reason, result.Finding.String())
		}
	}
	for _, departure := range run.Mount.Departures {
		if slices.Contains(contract.Departure(departure.Name).Effects().Breaks, r.id) {
			return report.Guarantee{Safety: report.Unsafe, Specs: broken, Reason: departure.Text, Remedy: departure.Remedy}
		}
	}
	switch has, probed := run.Mount.Capabilities[r.capability]; {
	case probed && !has:
		return report.Guarantee{Safety: report.Unsafe, Reason: "the mount lacks " + r.capability}
	case broken != nil:
		return report.Guarantee{Safety: report.Unsafe, Specs: broken, Reason: reason}
	case run.Clients < 2:
		return report.Guarantee{Safety: report.NotChecked, Reason: "the run used one client"}
	case missing != nil:
		return report.Guarantee{Safety: report.NotChecked, Specs: missing, Reason: "these specs gave no answer"}
	}
	return report.Guarantee{Safety: report.Safe, Specs: strings.Fields(r.specs)}
}

// disprovedBy leaves out racingSpecs, since a race can lose data that was visible.
func (r row) disprovedBy(result report.Spec) bool {
	f := result.Finding
	return r.seenAfter != judge.UnknownSync && result.Verdict == report.Fail && f != nil && f.OtherClient && f.Crossed == r.seenAfter.String() &&
		slices.Contains([]report.Kind{report.OlderData, report.ZerosForData, report.Junk, report.ShortFile}, f.Kind) &&
		!slices.Contains(strings.Fields(racingSpecs), result.ID)
}

// hangsByItself leaves out a hang with a lost node or server, or a stopped rank: an outage says nothing of what the mount promises.
func hangsByItself(result report.Spec) bool {
	outage := result.ServerSilent ||
		result.Diagnosis != nil && slices.Contains([]report.Cause{report.CauseNode, report.CauseLink, report.CauseStopped}, result.Diagnosis.Cause)
	return result.Verdict == report.Hang && !outage
}

// weaker combines two answers that must both be safe.
func weaker(a, b report.Guarantee) report.Guarantee {
	order := []report.Safety{report.Unsafe, report.NotChecked, report.Safe}
	switch {
	case a.Safety == b.Safety:
		a.Specs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Specs, b.Specs))))
		if a.Remedy == "" && b.Remedy != "" { // what has a documented cause says more
			a.Reason, a.Remedy = b.Reason, b.Remedy
		}
	case slices.Index(order, b.Safety) < slices.Index(order, a.Safety):
		return b
	}
	return a
}
