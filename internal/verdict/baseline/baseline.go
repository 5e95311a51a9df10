// Package baseline is a site's list of known failures and hangs.
package baseline

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

// Entry is one way in which a spec is known to go wrong.
type Entry struct {
	Spec string `yaml:"spec"` // an id, or a pattern such as CONS-*
	// Cell is a cell's whole name, and Where some of a run's settings. With
	// neither, the entry holds everywhere.
	Cell    string           `yaml:"cell,omitempty"`
	Where   runconfig.Config `yaml:"where,omitempty"`
	Verdict report.Verdict   `yaml:"verdict,omitempty"`
	// Signature is that of the one fault which the entry excuses. Without it the entry excuses any.
	Signature string `yaml:"signature,omitempty"`
	// AtFault keeps an entry for one layer's fault from excusing another's that looks the same.
	AtFault blame.Layer `yaml:"at-fault,omitempty"`
	// Flaky says that a pass is no surprise.
	Flaky  bool   `yaml:"flaky,omitempty"`
	Reason string `yaml:"reason"`
}

// Baseline is a list of entries. A nil one excuses nothing.
type Baseline []Entry

// AllowStock is the flag by which the faults of a library's stock release are known without an entry.
const AllowStock = "allow-stock"

// Apply marks the specs of one run.
func (b Baseline) Apply(run *report.Run) {
	for i := range run.Specs {
		b.Mark(run, &run.Specs[i])
	}
	for i := range run.Problems {
		if run.Problems[i].Finding != nil { // Any other problem means that something was not checked.
			b.Mark(run, &run.Problems[i])
		}
	}
}

// Mark sets Known if the baseline lists what went wrong, or lists a spec that
// passed. The run must be the spec's own cell, not a whole matrix.
func (b Baseline) Mark(run *report.Run, spec *report.Spec) {
	// A resumed matrix may have another baseline than it began with.
	spec.Known = ""
	spec.Facts = slices.DeleteFunc(spec.Facts, func(f report.Fact) bool { return f.Label == "baseline" })
	switch s := spec.Stock; {
	case s == nil || run.Settings[AllowStock] != "true":
	case s.Standing == report.AsInStock:
		spec.Known = "stock " + s.Release + " does the same"
		return
	case s.MayBeStock:
		spec.Known = "not checked to its end, and stock " + s.Release + " has a fault that could account for it"
		return
	}
	entries := b.about(run, spec.ID)
	if len(entries) == 0 {
		return
	}
	if spec.Verdict.Passed() {
		if i := slices.IndexFunc(entries, func(e Entry) bool { return !e.Flaky }); i >= 0 {
			if spec.Known = entries[i].Reason; run.Clients == 1 {
				spec.Add("baseline", "it passed on one client, which says nothing of a fault between clients")
			}
		}
		return
	}
	if entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.AtFault.Contradicts(blame.Of(spec)) }); len(entries) == 0 {
		spec.Add("baseline", "lists no fault of %s for this spec, so it counts", blame.Of(spec).Text())
		return
	}
	var reasons []string
	for _, f := range faultsOf(spec, run.Strict) {
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.covers(f) })
		if i < 0 && slices.ContainsFunc(entries, func(e Entry) bool { return e.covers(report.Fault{Verdict: f.Verdict, Signature: e.Signature}) }) {
			spec.Add("baseline", "does not list the signature %q for this spec, so it counts", f.Signature)
			return
		} else if i < 0 {
			spec.Add("baseline", "does not list the verdict %s for this spec, so it counts", f.Verdict)
			return
		}
		reasons = append(reasons, entries[i].Reason)
	}
	spec.Known = strings.Join(slices.Compact(reasons), "; ")
}

// wholeCommand is the id of a watched command. An entry for it covers each test that the command runs.
const wholeCommand = "WATCH"

func (b Baseline) about(run *report.Run, id string) []Entry {
	var entries []Entry
	for _, e := range b {
		named, _ := path.Match(strings.ToUpper(e.Spec), strings.ToUpper(id))
		if !named && strings.EqualFold(e.Spec, wholeCommand) && run.Settings[runconfig.Command] != "" {
			named, e.Flaky = true, true // the command's other tests may pass
		}
		if named && e.holdsIn(run) {
			entries = append(entries, e)
		}
	}
	return entries
}

// holdsIn reports whether a run matches Cell and Where. A private variable's value matches its fingerprint.
func (e Entry) holdsIn(run *report.Run) bool {
	if e.Cell != "" && runconfig.CellKey(e.Cell) != runconfig.CellKey(run.Cell) {
		return false
	}
	all := runconfig.Config{}
	for key, value := range diff.Surroundings(run) {
		all[strings.ReplaceAll(key, " ", "-")] = value // as in "client-version"
	}
	for key, want := range e.Where {
		if got, ok := all[key]; !ok || !runconfig.SameValue(key, got, want) {
			return false
		}
	}
	return true
}

// covers reports whether the entry excuses a fault. It excuses pfstest's own errors only if it names them.
func (e Entry) covers(f report.Fault) bool {
	sameWords := strings.EqualFold(strings.Join(strings.Fields(e.Signature), " "), f.Signature)
	return (e.Verdict == f.Verdict || e.Verdict == "" && f.Verdict != report.Error) && (e.Signature == "" || sameWords)
}

// faultsOf lists the faults that an excuse must cover. A deviation beside a failure needs none, unless deviations count.
func faultsOf(spec *report.Spec, strict bool) []report.Fault {
	return slices.DeleteFunc(spec.Faults(), func(f report.Fault) bool {
		return f.Verdict != spec.Verdict && f.Verdict.ExitCode(strict) == report.ExitOK
	})
}

func isBad(verdict report.Verdict) bool { return verdict.ExitCode(true) != report.ExitOK }

// From makes a baseline of the results that count against a run, and those already known.
func From(run *report.Run) Baseline {
	b := Baseline{}
	for _, cell := range run.Split() {
		findings := slices.DeleteFunc(slices.Clone(cell.Problems), func(p report.Spec) bool { return p.Finding == nil })
		for _, spec := range slices.Concat(cell.Specs, findings) {
			for _, f := range faultsOf(&spec, cell.Strict) {
				if f.Verdict.ExitCode(cell.Strict) == report.ExitOK && spec.Known == "" {
					continue
				}
				seen := fmt.Sprintf("seen %s: %s", cell.Started.Format("2006-01-02"), cmp.Or(f.Summary, string(f.Verdict)))
				flaky := spec.Flaky || spec.Soak != nil && spec.Soak.Bad < spec.Soak.Rounds
				entry := Entry{Spec: spec.ID, Cell: cell.Cell, Verdict: f.Verdict, Signature: f.Signature, Flaky: flaky, Reason: cmp.Or(spec.Known, seen)}
				if layer := blame.Of(&spec); cell.Library != nil && slices.Contains(blame.OfTheStack, layer) {
					entry.AtFault = layer
				}
				b = append(b, entry)
			}
		}
	}
	return b
}
