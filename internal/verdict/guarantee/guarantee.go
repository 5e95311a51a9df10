// Package guarantee says, from a run's results, what a program may rely on across the clients of a mount.
package guarantee

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Give puts the table in the run.
func Give(run *report.Run) { run.Guarantees = Of(run) }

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
			g.Remedy, g.Condition = cmp.Or(g.Remedy, r.remedy), cmp.Or(r.condition(run, results), r.inherited(run, results, table))
		}
		g.ID, g.Text, g.Use = r.id, r.text, i >= len(properties)
		g.Library = r.libraryRan(run, g)
		table = append(table, g)
		relevant = relevant || slices.ContainsFunc(strings.Fields(r.specs), func(id string) bool { return results[id].ID != "" })
	}
	if !relevant {
		return nil
	}
	return table
}

// libraryRan keeps an answer about the mount from being read as one about a library.
func (r row) libraryRan(run *report.Run, g report.Guarantee) string {
	if r.library == "" || g.Safety == report.NotChecked {
		return ""
	} else if l := run.Library; l != nil && r.underEngine && (r.library == "MPI") == (l.Above() == "") && l.PnetCDF == "" {
		return cmp.Or(l.Above(), l.Version) + " itself ran"
	}
	return map[bool]string{true: "no MPI library ran", false: r.library + " itself did not run"}[r.library == "MPI"] + ", only calls like its own"
}

// own answers for the row's own evidence. A pass does not outweigh the mount's
// documents, since a race can be missed, and one client never proves it safe.
func (r row) own(run *report.Run, results map[string]report.Spec) report.Guarantee {
	broken, reason := r.brokenBy(run.Specs)
	if departure := r.documented(run); departure != nil {
		return report.Guarantee{Safety: report.Unsafe, Specs: broken, Reason: departure.Text, Remedy: departure.Remedy}
	}
	var missing []string
	checked, why := report.Checked{What: "assertion"}, "these specs gave no answer"
	for id := range strings.FieldsSeq(r.specs) {
		result := results[id]
		if c := result.Checked; c != nil && c.Clients > 1 {
			if checked.Times += c.Times; checked.Clients == 0 || c.Clients < checked.Clients {
				checked.Clients, checked.On = c.Clients, c.On
			}
			continue
		}
		if missing = append(missing, id); result.Signature != "" {
			why = fmt.Sprintf("%s met another fault first (%s)", id, result.Signature)
		}
	}
	switch has, probed := run.Mount.Capabilities[r.capability]; {
	case probed && !has:
		return report.Guarantee{Safety: report.Unsafe, Reason: "the mount lacks " + r.capability}
	case broken != nil:
		return report.Guarantee{Safety: report.Unsafe, Specs: broken, Reason: reason, Remedy: r.departure(run, true).Remedy}
	case !r.reopens && len(r.stale) > 0 && run.Staleness[r.stale[0]].Longest > 0:
		reason = fmt.Sprintf("another client saw stale %s for %s", r.stale[0].Plural(), run.Staleness[r.stale[0]].Length())
		return report.Guarantee{Safety: report.Unsafe, Specs: []string{"STALE-01"}, Reason: reason}
	case run.Clients < 2:
		return report.Guarantee{Safety: report.NotChecked, Reason: "the run used one client"}
	case missing != nil:
		return report.Guarantee{Safety: report.NotChecked, Specs: missing, Reason: why}
	}
	for _, result := range run.Specs {
		if i := slices.IndexFunc(result.Faults(), func(f report.Fault) bool { return r.doubtedBy(f, result.ID) }); i >= 0 && blame.Of(&result) == blame.Filesystem {
			why = fmt.Sprintf("its own specs pass, but %s found %s, which may concern it", result.ID, result.Faults()[i].Finding)
			return report.Guarantee{Safety: report.NotChecked, Specs: []string{result.ID}, Reason: why}
		}
	}
	return report.Guarantee{Safety: report.Safe, Specs: strings.Fields(r.specs), Checked: &checked}
}

// departure is the first of the mount's that takes the row away, among those that are assumed or among the others.
func (r row) departure(run *report.Run, assumed bool) report.Departure {
	for _, d := range run.Mount.Departures {
		if d.Assumed == assumed && slices.Contains(contract.Departure(d.Name).Effects().Breaks, r.id) {
			return d
		}
	}
	return report.Departure{}
}

// documented leaves out a departure that is only assumed, since the mount may have been set up without it.
func (r row) documented(run *report.Run) *report.Departure {
	if d := r.departure(run, false); d.Name != "" {
		return &d
	}
	return nil
}

// breach is a fault with which the mount broke a row.
type breach struct {
	id string
	report.Fault
}

// breaches has those of the row's own specs first.
func (r row) breaches(results []report.Spec) (all []breach) {
	for _, own := range []bool{true, false} {
		for _, result := range results {
			if slices.Contains(strings.Fields(r.specs), result.ID) != own || blame.Of(&result) != blame.Filesystem {
				continue
			}
			for _, f := range result.Faults() {
				if own && r.isAbout(f, &result) || r.disprovedBy(f, result.ID) {
					all = append(all, breach{result.ID, f})
				}
			}
		}
	}
	return all
}

// brokenBy lists the specs in which the mount broke the row, and gives the first fault that is more than staleness, or else the first.
func (r row) brokenBy(results []report.Spec) (ids []string, reason string) {
	all := r.breaches(results)
	for _, b := range all {
		ids = append(ids, b.id)
	}
	if all == nil {
		return nil, ""
	}
	first := all[max(slices.IndexFunc(all, func(b breach) bool { return !onlyStale(b.Fault) }), 0)]
	if first.Finding != nil {
		return slices.Compact(ids), forReaders(*first.Finding)
	}
	return slices.Compact(ids), first.Signature
}

var maskedNumber = regexp.MustCompile(`\bN\b`)

// forReaders leaves out a subject whose numbers have been masked, as only a signature needs.
func forReaders(f report.Finding) string {
	if maskedNumber.MatchString(f.Subject) {
		f.Subject = ""
	}
	return f.String()
}

// isAbout reports whether a fault in one of the row's own specs concerns the row. One that does not only kept the spec from its subject.
func (r row) isAbout(fault report.Fault, result *report.Spec) bool {
	inCall := func(call string) bool { return r.calls == "" || slices.Contains(strings.Fields(r.calls), call) }
	switch f := fault.Finding; {
	case fault.Verdict == report.Hang: // An outage says nothing of what the mount promises.
		return result.Diagnosis != nil && !result.ServerSilent && !result.MountSilent && inCall(judge.StuckCall(result.Diagnosis))
	case f == nil || f.Kind == report.ShortTransfer:
		return false
	case f.AboutAName():
		return r.aboutNames || r.calls == ""
	case f.Kind == report.Refusal:
		return inCall(f.Call)
	case f.AboutData():
		return r.concerns(f.Kind)
	}
	return true
}

func (r row) concerns(kind report.Kind) bool {
	if kind == report.Junk {
		return r.aboutData
	}
	return r.kinds == nil || slices.Contains(r.kinds, kind)
}

// disprovedBy takes a fault of any spec.
func (r row) disprovedBy(fault report.Fault, id string) bool {
	if f := fault.Finding; f != nil && f.Kind == report.Junk {
		return r.aboutData
	}
	return r.doubtedBy(fault, id) && fault.Finding.OtherClient && fault.Finding.Crossed != ""
}

// doubtedBy also takes what a client found of its own writes, or after unknown synchronisation.
// It leaves out racingSpecs, since a race can lose data that was visible.
func (r row) doubtedBy(fault report.Fault, id string) bool {
	f := fault.Finding
	return f != nil && f.AboutData() && r.concerns(f.Kind) && (fault.Verdict == report.Fail || f.Stale) && !slices.Contains(strings.Fields(racingSpecs), id) &&
		slices.ContainsFunc(r.seenAfter, func(s judge.Sync) bool { return f.Crossed == s.String() || f.Crossed == "" })
}

// Compare puts the weaker answer first.
func Compare(a, b report.Safety) int {
	order := []report.Safety{report.Unsafe, report.NotChecked, report.Safe}
	return slices.Index(order, a) - slices.Index(order, b)
}

// weaker combines two answers that must both be safe.
func weaker(a, b report.Guarantee) report.Guarantee {
	switch {
	case a.Safety == b.Safety:
		a.Specs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Specs, b.Specs))))
		if a.Remedy == "" && b.Remedy != "" { // what has a documented cause says more
			a.Reason, a.Remedy = b.Reason, b.Remedy
		}
	case Compare(b.Safety, a.Safety) < 0:
		return b
	}
	return a
}
