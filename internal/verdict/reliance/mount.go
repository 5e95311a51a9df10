// Package reliance holds what a traced program needs against what a mount promises, or was seen to do.
package reliance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/guarantee"
	"github.com/pfstest/pfstest/report"
)

// Mount is what is known of one.
type Mount struct {
	name  string
	table []report.Guarantee
	// measured says that the table is of a run. Only then are there capabilities.
	measured     bool
	capabilities map[string]bool
	// doubt says why even a program that needs nothing may not be safe there.
	doubt string
}

// Measured is a mount as a run found it.
func Measured(name string, run *report.Run) *Mount {
	m := &Mount{name: name, table: guarantee.Of(run), measured: true}
	if run.Mount != nil {
		m.capabilities = run.Mount.Capabilities
	}
	if run.Count(report.Pass)+run.Count(report.Slow) == 0 {
		m.doubt = "no spec passed there"
	}
	for _, result := range run.Specs {
		for _, f := range result.Faults() {
			if f.Verdict == report.Fail && f.Finding != nil && blame.Of(&result) == blame.Filesystem && (f.Finding.Kind == report.Junk || !result.CrossedClients) {
				m.doubt = cmp.Or(m.doubt, fmt.Sprintf("%s found %s there, which can harm any program", result.ID, f.Finding))
			}
		}
	}
	return m
}

// Promised is a mount that keeps a contract.
func Promised(name string, c contract.Contract) *Mount {
	return &Mount{name: name, table: guarantee.Promised(c)}
}

func (m *Mount) row(id string) report.Guarantee {
	if i := slices.IndexFunc(m.table, func(g report.Guarantee) bool { return g.ID == id }); i >= 0 {
		return m.table[i]
	}
	return report.Guarantee{ID: id, Safety: report.NotChecked, Reason: "none of its specs ran"}
}

// Gives says whether the mount meets a need, and why not.
func (m *Mount) Gives(n report.Need) (_ report.Safety, why string) {
	switch g := m.row(n.Guarantee); {
	case n.SureWith != "" && m.row(n.SureWith).Safety == report.Safe:
		return report.Safe, ""
	case g.Safety == report.Safe && n.Doubt != "":
		return report.NotChecked, fmt.Sprintf("%s holds there, but %s", g.ID, n.Doubt)
	default:
		return g.Safety, g.Reason
	}
}

// compare puts first the need that the mount meets less.
func (m *Mount) compare(a, b report.Need) int {
	ofA, _ := m.Gives(a)
	ofB, _ := m.Gives(b)
	return guarantee.Compare(ofA, ofB)
}

// Has says whether the mount takes a kind of call, and why not. A contract lists all its departures, and none refuses a call.
func (m *Mount) Has(capability string) (_ report.Safety, why string) {
	switch has, probed := m.capabilities[capability]; {
	case has || !m.measured:
		return report.Safe, ""
	case probed:
		return report.Unsafe, "it uses " + capability + ", which that mount lacks"
	}
	return report.NotChecked, "it uses " + capability + ", for which that mount was not probed"
}

// Doubt says why even a program that needs nothing may not be safe there, or is "".
func (m *Mount) Doubt() string { return m.doubt }

// An alternative is a change to a program, and the guarantees that it would then need.
type alternative struct {
	change string
	needs  []string
}

var (
	reopen     = alternative{"have the first process close the file, and the second open it only after that", []string{"write-after-close"}}
	lockRange  = alternative{"hold an fcntl lock on those bytes for each of the two calls", []string{"range-locks"}}
	flockApart = alternative{"take a flock on a file of its own, and open and close the data file while you hold it", []string{"flock", "write-after-close"}}
	newFile    = alternative{"write each version to a new name, which nobody looks for before it is closed", []string{"new-file"}}
	useFcntl   = alternative{"use an fcntl lock in its place", []string{"range-locks"}}
	useFlock   = alternative{"use a flock in its place, on a file that is never removed", []string{"flock"}}

	alternatives = map[string][]alternative{
		"write-at-once": {reopen, lockRange}, "size-at-once": {reopen}, "shared-page": {reopen, lockRange}, "shared-file": {reopen}, "mapped-io": {reopen},
		"append": {lockRange, flockApart}, "range-locks": {flockApart}, "flock": {useFcntl}, "exclusive-create": {useFlock, useFcntl}, "write-after-close": {lockRange, newFile},
	}
)

// Rows lists the guarantees that bear on some needs, with those that their remedies rest on.
func Rows(needs []report.Need) (ids []string) {
	for _, n := range needs {
		ids = append(ids, n.Guarantee, cmp.Or(n.SureWith, n.Guarantee))
		for _, a := range alternatives[n.Guarantee] {
			ids = append(ids, a.needs...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// NoRemedy stands in for an empty list of remedies.
const NoRemedy = "none is known to work there; keep the two processes on one client"

// Remedies lists the ways round a guarantee that the mount lacks. Each says what it rests on.
func (m *Mount) Remedies(id string) (remedies []string) {
	g, grounds := m.row(id), "promised by the contract"
	if m.measured {
		grounds = "measured there"
	}
	for _, a := range alternatives[id] {
		if !slices.ContainsFunc(a.needs, func(id string) bool { return m.row(id).Safety != report.Safe }) {
			remedies = append(remedies, fmt.Sprintf("%s (%s)", a.change, grounds))
		}
	}
	if g.Condition != nil {
		remedies = append(remedies, fmt.Sprintf("make the second call only %s (%s)", g.Condition, grounds))
	}
	if g.Remedy != "" {
		remedies = append(remedies, g.Remedy+" (documented, not measured)")
	}
	if remedies == nil {
		return []string{NoRemedy}
	}
	return remedies
}
