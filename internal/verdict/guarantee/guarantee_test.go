package guarantee

import (
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func passing(clients int) *report.Run {
	run := &report.Run{Clients: clients, Mount: &report.Mount{Capabilities: map[string]bool{}}}
	for _, id := range Specs() {
		run.Specs = append(run.Specs, report.Spec{ID: id, Verdict: report.Pass})
	}
	return run
}

func set(id string, verdict report.Verdict) func(*report.Run) {
	return func(run *report.Run) {
		run.Specs[slices.IndexFunc(run.Specs, func(s report.Spec) bool { return s.ID == id })].Verdict = verdict
	}
}

// shortAfterOpen is what META-02 found on CephFS, in a run where CONS-30 passed.
func shortAfterOpen(id string, verdict report.Verdict, otherClient bool) func(*report.Run) {
	return func(run *report.Run) {
		finding := &report.Finding{Kind: report.ShortFile, Crossed: "after close and open", OtherClient: otherClient}
		run.Specs = append(run.Specs, report.Spec{ID: id, Verdict: verdict, Finding: finding})
	}
}

func with(run *report.Run, safety report.Safety) string {
	var ids []string
	for _, g := range Of(run) {
		if g.Safety == safety {
			ids = append(ids, g.ID)
		}
	}
	return strings.Join(ids, " ")
}

func TestEachFaultTurnsItsOwnRows(t *testing.T) {
	for name, c := range map[string]struct {
		change            func(*report.Run)
		unsafe, unchecked string
	}{
		"nothing":     {func(*report.Run) {}, "", ""},
		"a failure":   {set("COLL-04", report.Fail), "hdf5", ""},
		"a deviation": {set("CONS-01", report.Deviation), "write-at-once hdf5-swmr", ""},
		"a hang":      {set("LOCK-04", report.Hang), "range-locks mpi-io hdf5 pnetcdf", ""},
		"an outage": {func(r *report.Run) {
			r.Specs[0].Verdict, r.Specs[0].Diagnosis = report.Hang, &report.Diagnosis{Cause: report.CauseNode}
		}, "", "write-at-once hdf5-swmr"},
		"another spec's finding":    {shortAfterOpen("META-02", report.Fail, true), "write-after-close checkpoint", ""},
		"the same on one client":    {shortAfterOpen("META-02", report.Fail, false), "", ""},
		"the same, excused":         {shortAfterOpen("META-02", report.Deviation, true), "", ""},
		"the same in a shared page": {shortAfterOpen("CONS-03", report.Fail, true), "shared-page", ""},
		"the same after a race":     {shortAfterOpen("CONS-16", report.Fail, true), "", ""},
		"a skip":                    {set("META-04", report.Skip), "", "rename checkpoint"},
		"an error":                  {set("CONS-05", report.Error), "", "append"},
		"no capability":             {func(r *report.Run) { r.Mount.Capabilities["flock"] = false }, "flock hdf5-locking", ""},
		"a lucky pass":              {func(r *report.Run) { r.Mount.Departures = []report.Departure{{Name: "racy-append"}} }, "append", ""},
		"a missing spec":            {func(r *report.Run) { r.Specs = r.Specs[1:] }, "", "write-at-once hdf5-swmr"},
	} {
		run := passing(2)
		c.change(run)
		if unsafe, unchecked := with(run, report.Unsafe), with(run, report.NotChecked); unsafe != c.unsafe || unchecked != c.unchecked {
			t.Errorf("%s: unsafe %q and not checked %q, want %q and %q", name, unsafe, unchecked, c.unsafe, c.unchecked)
		}
	}
}

func TestOneClientProvesNothingSafe(t *testing.T) {
	run := passing(1)
	set("CONS-05", report.Fail)(run)
	if safe, unsafe := with(run, report.Safe), with(run, report.Unsafe); safe != "" || unsafe != "append" {
		t.Errorf("safe %q and unsafe %q, want none and append", safe, unsafe)
	}
}

func TestAUseInheritsTheRemedy(t *testing.T) {
	run := passing(2)
	set("HINT-04", report.Deviation)(run)
	run.Mount.Departures = []report.Departure{{Name: "local-byte-range-locks", Remedy: "mount without nolock"}}
	table := Of(run)
	if hdf5 := table[slices.IndexFunc(table, func(g report.Guarantee) bool { return g.ID == "hdf5" })]; hdf5.Remedy != "mount without nolock" {
		t.Errorf("got %+v", hdf5)
	}
}
