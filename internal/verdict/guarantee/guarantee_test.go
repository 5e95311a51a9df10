package guarantee

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

func passing(clients int) *report.Run {
	run := &report.Run{Clients: clients, Mount: &report.Mount{Capabilities: map[string]bool{}}}
	for _, id := range Specs() {
		run.Specs = append(run.Specs, report.Spec{ID: id, Verdict: report.Pass, Checked: &report.Checked{Times: 1, Clients: clients}})
	}
	return run
}

func put(run *report.Run, result report.Spec) {
	run.Specs = append(slices.DeleteFunc(run.Specs, func(s report.Spec) bool { return s.ID == result.ID }), result)
}

func finds(id string, level report.Level, by judge.Caller, f judge.Finding) func(*report.Run) {
	return func(run *report.Run) {
		result := report.Spec{ID: id}
		judge.Rule(&result, judge.Outcome{Findings: []judge.Finding{f}, Caller: by}, judge.Terms{Level: level}, contract.Contract{})
		put(run, result)
	}
}

func set(id string, kind report.Kind) func(*report.Run) {
	return finds(id, report.Must, judge.Pfstest, judge.Finding{Kind: kind})
}

func refuses(id, call string, errno unix.Errno) func(*report.Run) {
	return finds(id, report.Must, judge.Pfstest, judge.Finding{Kind: report.Refusal, Call: call, Errno: errno})
}

func hangs(id string, cause report.Cause, call string, mountSilent bool) func(*report.Run) {
	return func(run *report.Run) {
		result := report.Spec{ID: id, MountSilent: mountSilent, Diagnosis: &report.Diagnosis{Cause: cause, Groups: []report.RankGroup{{In: call + "(data)"}}}}
		judge.Record(&result, judge.Finding{Kind: judge.Stalled})
		put(run, result)
	}
}

// staleAfterOpen is like what META-02 found on CephFS, in a run where CONS-30 passed.
func staleAfterOpen(id string, level report.Level, clients judge.Clients) func(*report.Run) {
	return finds(id, level, judge.Pfstest, judge.Finding{Kind: report.OlderData, Crossed: judge.AfterCloseAndOpen, Clients: clients})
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
		"nothing":                              {func(*report.Run) {}, "", ""},
		"a failure":                            {set("COLL-04", report.ZerosForData), "hdf5", "write-at-once write-after-close mpi-io hdf5-swmr pnetcdf checkpoint"},
		"a deviation":                          {finds("CONS-01", report.Should, judge.Pfstest, judge.Finding{Kind: report.OlderData}), "write-at-once hdf5-swmr", ""},
		"a library's fault":                    {finds("HINT-04", report.Must, judge.Library, judge.Finding{Kind: report.Junk}), "", "mpi-io hdf5 pnetcdf"},
		"a library's deviation":                {finds("COLL-01", report.Must, judge.Library, judge.Finding{Kind: judge.Allowed}), "", "mpi-io hdf5 pnetcdf"},
		"a hang":                               {hangs("LOCK-04", report.CauseLock, "F_SETLKW", false), "range-locks mpi-io hdf5 pnetcdf", ""},
		"a hang in another call":               {hangs("LOCK-07", report.CauseFilesystem, "close", false), "", "flock hdf5-locking"},
		"a lost node":                          {hangs("CONS-01", report.CauseNode, "pwrite", false), "", "write-at-once hdf5-swmr"},
		"a dead mount":                         {hangs("CONS-01", report.CauseFilesystem, "pwrite", true), "", "write-at-once hdf5-swmr"},
		"a missing file in a lock's spec":      {refuses("LOCK-07", "open", unix.ENOENT), "", "flock hdf5-locking"},
		"an error from the lock":               {refuses("LOCK-07", "flock", unix.ENOLCK), "flock hdf5-locking", ""},
		"junk in any spec":                     {set("FLUSH-05", report.Junk), "write-at-once write-after-close new-file shared-page shared-file direct-io mapped-io mpi-io hdf5 hdf5-swmr pnetcdf checkpoint", ""},
		"another spec's finding":               {staleAfterOpen("META-02", report.Must, judge.OtherClient), "write-at-once write-after-close mpi-io hdf5 hdf5-swmr pnetcdf checkpoint", "exclusive-create"},
		"the same on one client":               {staleAfterOpen("META-02", report.Must, judge.SameClient), "", "write-at-once write-after-close exclusive-create mpi-io hdf5 hdf5-swmr pnetcdf checkpoint"},
		"the same, tolerated":                  {staleAfterOpen("META-02", report.Should, judge.OtherClient), "", "exclusive-create"},
		"the same in a shared page":            {staleAfterOpen("CONS-03", report.Must, judge.OtherClient), "shared-page", ""},
		"the same after a race":                {staleAfterOpen("CONS-16", report.Must, judge.OtherClient), "", ""},
		"the same after a sieving write":       {staleAfterOpen("HINT-04", report.Must, judge.OtherClient), "mpi-io hdf5 pnetcdf", ""},
		"a size that another spec finds wrong": {finds("CONS-06", report.Must, judge.Pfstest, judge.Finding{Kind: report.LongFile, Crossed: judge.AfterWrite, Clients: judge.OtherClient}), "size-at-once", ""},
		"zeros in a spec of names":             {finds("META-09", report.Should, judge.Pfstest, judge.Finding{Kind: report.ZerosForData}), "", "rename checkpoint"},
		"two winners":                          {set("META-01", report.NotAtomic), "exclusive-create", ""},
		"a hidden file":                        {refuses("META-12", "open", unix.ENOENT), "name-at-once exclusive-create", ""},
		"a stale handle":                       {refuses("META-05", "pread", unix.ESTALE), "unlinked-file", ""},
		"a skip":                               {set("META-04", judge.Unmet), "", "rename checkpoint"},
		"an error":                             {set("CONS-05", judge.Harness), "", "append"},
		"a pass on one client": {func(r *report.Run) {
			put(r, report.Spec{ID: "CONS-01", Verdict: report.Pass, Checked: &report.Checked{Times: 1, Clients: 1}})
		}, "", "write-at-once hdf5-swmr"},
		"no capability": {func(r *report.Run) { r.Mount.Capabilities["flock"] = false }, "flock hdf5-locking", ""},
		"a lucky pass":  {func(r *report.Run) { r.Mount.Departures = []report.Departure{{Name: "racy-append"}} }, "append", ""},
		"a missing spec": {func(r *report.Run) {
			r.Specs = slices.DeleteFunc(r.Specs, func(s report.Spec) bool { return s.ID == "CONS-01" })
		}, "", "write-at-once hdf5-swmr"},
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
	set("CONS-05", report.NotAtomic)(run)
	if safe, unsafe := with(run, report.Safe), with(run, report.Unsafe); safe != "" || unsafe != "append" {
		t.Errorf("safe %q and unsafe %q, want none and append", safe, unsafe)
	}
}

func TestAUseInheritsTheRemedy(t *testing.T) {
	run := passing(2)
	set("HINT-04", report.OlderData)(run)
	run.Mount.Departures = []report.Departure{{Name: "local-byte-range-locks", Remedy: "mount without nolock"}}
	table := Of(run)
	if hdf5 := table[slices.IndexFunc(table, func(g report.Guarantee) bool { return g.ID == "hdf5" })]; hdf5.Remedy != "mount without nolock" {
		t.Errorf("got %+v", hdf5)
	}
}

func TestWhatAContractPromises(t *testing.T) {
	for name, want := range map[string]string{
		"posix":     strings.Join(IDs(), " "),
		"nfs":       "write-after-close new-file range-locks flock mpi-io hdf5 hdf5-locking pnetcdf",
		"glusterfs": "flock hdf5-locking",
		"seaweedfs": "",
	} {
		var safe []string
		for _, g := range Promised(contract.Builtin(name).On(contract.Mount{})) {
			if g.Safety == report.Safe {
				safe = append(safe, g.ID)
			}
		}
		if got := strings.Join(safe, " "); got != want {
			t.Errorf("%s promises %q, want %q", name, got, want)
		}
	}
}
