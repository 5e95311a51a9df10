// Package baseline is a site's list of known failures and hangs.
package baseline

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/runconfig"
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
	// Flaky says that a pass is no surprise.
	Flaky  bool   `yaml:"flaky,omitempty"`
	Reason string `yaml:"reason"`
}

// Baseline is a list of entries. A nil one excuses nothing.
type Baseline []Entry

// Apply marks the specs of one run.
func (b Baseline) Apply(run *report.Run) {
	for i := range run.Specs {
		b.Mark(run, &run.Specs[i])
	}
}

// Mark sets Known if the baseline lists what went wrong, or lists a spec that
// passed. The run must be the spec's own cell, not a whole matrix.
func (b Baseline) Mark(run *report.Run, spec *report.Spec) {
	// A resumed matrix may have another baseline than it began with.
	spec.Known = ""
	spec.Facts = slices.DeleteFunc(spec.Facts, func(f report.Fact) bool { return f.Label == "baseline" })
	entries := b.about(run, spec.ID)
	if len(entries) == 0 {
		return
	}
	if spec.Verdict == report.Pass || spec.Verdict == report.Slow {
		if i := slices.IndexFunc(entries, func(e Entry) bool { return !e.Flaky }); i >= 0 {
			spec.Known = entries[i].Reason
		}
		return
	}
	var reasons []string
	for _, verdict := range badVerdicts(spec) {
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.covers(verdict) })
		if i < 0 {
			spec.Add("baseline", "does not list the verdict %s for this spec, so it counts", verdict)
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

// covers reports whether the entry excuses a verdict. It excuses pfstest's own errors only if it names them.
func (e Entry) covers(verdict report.Verdict) bool {
	return e.Verdict == verdict || e.Verdict == "" && verdict != report.Error
}

// badVerdicts lists each bad verdict that a spec had: a soak may have seen several.
func badVerdicts(spec *report.Spec) []report.Verdict {
	var verdicts []report.Verdict
	if isBad(spec.Verdict) {
		verdicts = append(verdicts, spec.Verdict)
	}
	if spec.Soak != nil {
		for _, group := range spec.Soak.Groups {
			if !slices.Contains(verdicts, group.First.Verdict) {
				verdicts = append(verdicts, group.First.Verdict)
			}
		}
	}
	return verdicts
}

func isBad(verdict report.Verdict) bool { return verdict.ExitCode(true) != report.ExitOK }

// From makes a baseline of the results that count against a run, and those already known.
func From(run *report.Run) Baseline {
	b := Baseline{}
	for _, cell := range run.Split() {
		for _, spec := range cell.Specs {
			for _, verdict := range badVerdicts(&spec) {
				if verdict.ExitCode(cell.Strict) == report.ExitOK && spec.Known == "" {
					continue
				}
				seen := fmt.Sprintf("seen %s: %s", cell.Started.Format("2006-01-02"), cmp.Or(spec.Summary, string(verdict)))
				flaky := spec.Soak != nil && spec.Soak.Bad < spec.Soak.Rounds
				b = append(b, Entry{Spec: spec.ID, Cell: cell.Cell, Verdict: verdict, Flaky: flaky, Reason: cmp.Or(spec.Known, seen)})
			}
		}
	}
	return b
}
