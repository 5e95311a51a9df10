package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/report"
)

func TestJudge(t *testing.T) {
	inMPI := func(call string) Process {
		return Process{Condition: native.WaitsInMPI, Stack: native.Stack{{Function: "P" + call}, {Function: "main"}}}
	}
	writing := func(waitChannel string, woke bool) Process {
		call := report.Operation{Call: "pwrite", File: "/m/f", Seconds: 30}
		return Process{Condition: native.InFileCall, Call: call, Woke: woke, Thread: procinfo.Thread{State: "D", WaitChannel: waitChannel}}
	}
	barrier, stuck, gone := inMPI("MPI_Barrier"), writing("cl_sync_io_wait", false), Process{PID: -1}
	lock := Process{Condition: native.BehindLock, Call: report.Operation{Call: "fcntl", Seconds: 30}}
	for _, c := range []struct {
		name      string
		ranks     []Process
		local     bool
		certainty report.Certainty
		culprits  string
		summary   string
	}{
		{"a stuck write", []Process{barrier, stuck, barrier}, true, report.Sure, "1", "rank 1 in pwrite(f) for 30 s, state D; ranks 0,2 wait in MPI_Barrier"},
		{"writers behind it", []Process{writing("rwsem_down_write_slowpath", false), stuck}, true, report.Sure, "1", "rank 0 queues"},
		{"a lock behind it", []Process{lock, stuck}, true, report.Sure, "1", "rank 1 in pwrite"},
		{"a write that wakes", []Process{barrier, writing("cl_sync_io_wait", true)}, true, report.Unsure, "1", "still alive"},
		{"a stuck write beside work", []Process{{Condition: native.Computing}, stuck}, true, report.Unsure, "1", "rank 1 in pwrite"},
		{"a stuck write and no stacks", []Process{{Condition: native.Opaque}, stuck}, true, report.Likely, "1", "rank 1 in pwrite"},
		{"a sleeper and no stacks", []Process{{Condition: native.Opaque}, {Condition: native.Asleep}}, true, report.Unsure, "1", "rank 1 asleep"},
		{"a lock whose holder computes", []Process{lock, {Condition: native.Computing}}, true, report.Unsure, "1", "rank 1 running"},
		{"a starved rank", []Process{barrier, {Condition: native.Starved}}, true, report.Unsure, "1", "short of a core"},
		{"one sighting", []Process{barrier, {Condition: native.Asleep, SeenOnce: true}}, true, report.Unsure, "1", "rank 1 asleep"},
		{"the odd call", []Process{barrier, barrier, inMPI("MPI_Recv")}, true, report.Likely, "2", "rank 2 in MPI_Recv < main"},
		{"no majority", []Process{barrier, inMPI("MPI_Recv")}, true, report.Likely, "0-1", "; rank 1 in MPI_Recv"},
		{"all alike", []Process{barrier, barrier}, true, report.Likely, "0-1", "none differs"},
		{"a rank that has exited", []Process{barrier, gone, barrier}, true, report.Likely, "1", "rank 1 exited; ranks 0,2 wait in MPI_Barrier"},
		{"a rank on another node", []Process{stuck, gone}, false, report.Unsure, "0", "rank 0 in pwrite"},
		{"a lost node", []Process{barrier, {Condition: native.Silent}}, false, report.Likely, "1", "rank 1 not answering"},
	} {
		launcher := Process{ID: native.Identity{Rank: native.NoRank}, Name: "mpiexec", Parent: true}
		s := Program{Stall: 30 * time.Second, Still: 30 * time.Second, StallIsLimit: true, Processes: []Process{launcher}}
		for rank, p := range c.ranks {
			if p.ID = (native.Identity{Rank: rank, Size: len(c.ranks)}); c.local {
				p.ID.LocalSize = p.ID.Size
			}
			if p.PID != gone.PID {
				s.Processes = append(s.Processes, p)
			}
		}
		f := s.Judge()
		if culprits := f.diagnosis().Culprits; f.Certainty != c.certainty || culprits != c.culprits || !strings.Contains(f.Summary, c.summary) {
			t.Errorf("%s: got %s, ranks %q, %q; want %s, ranks %q, %q", c.name, f.Certainty, culprits, f.Summary, c.certainty, c.culprits, c.summary)
		}
	}
}

func TestNoSamplesAreNoEvidence(t *testing.T) {
	f := Program{Processes: []Process{{ID: native.Identity{Size: 1}, Condition: native.WaitsInMPI, Stack: native.Stack{{Function: "PMPI_Barrier"}}}}}.Judge()
	if strings.Contains(f.Reason, "sample") || !strings.Contains(f.Reason, "sleeps in MPI") {
		t.Errorf("got %q", f.Reason)
	}
}

func TestOnlyWhatIsSurelyStuckIsEndedByDefault(t *testing.T) {
	barrier := Process{Condition: native.WaitsInMPI, Stack: native.Stack{{Function: "PMPI_Barrier"}}}
	writing := Process{Condition: native.InFileCall, Call: report.Operation{Call: "pwrite", Seconds: 30}}
	lock := Process{Condition: native.BehindLock, Call: report.Operation{Call: "fcntl", File: "/f", Seconds: 30}}
	holder, stopped := barrier, Process{Condition: native.Stopped, Thread: procinfo.Thread{State: "T"}}
	holder.Holds = []string{"/f"}
	for name, c := range map[string]struct {
		ranks                          []Process
		atOnce, afterFailover, ifStall bool
	}{
		"a deadlock":                 {[]Process{barrier, barrier}, true, true, true},
		"a wait with no timer":       {[]Process{barrier, {}}, true, true, true},
		"a lock that the job holds":  {[]Process{holder, lock}, true, true, true},
		"one stopped rank":           {[]Process{barrier, stopped}, true, true, true},
		"a call on a filesystem":     {[]Process{{Waker: native.Timer}, writing}, false, true, true},
		"a wait in the kernel":       {[]Process{barrier, {Condition: native.InKernel}}, false, true, true},
		"a paused job":               {[]Process{stopped, stopped}, false, false, true},
		"a rank under a debugger":    {[]Process{barrier, {Condition: native.Stopped, Thread: procinfo.Thread{State: "t"}}}, false, false, true},
		"another job's lock":         {[]Process{barrier, lock}, false, false, true},
		"a wait for a GPU or a peer": {[]Process{barrier, {Condition: native.Spinning, Waker: native.Outside}}, false, false, true},
		"a silent node":              {[]Process{barrier, {Condition: native.Silent}}, false, false, true},
		"a timed wait":               {[]Process{barrier, {Waker: native.Timer}}, false, false, false},
	} {
		for rank := range c.ranks {
			c.ranks[rank].PID, c.ranks[rank].ID = rank, native.Identity{Rank: rank, Size: 2, LocalSize: 2}
		}
		ended := func(still time.Duration, stallGiven bool) bool {
			return Program{Processes: c.ranks, Stall: 30 * time.Second, Still: still, FailoverWait: 20 * time.Minute, StallIsLimit: stallGiven}.Judge().Hung()
		}
		if a, b, given := ended(time.Minute, false), ended(time.Hour, false), ended(time.Hour, true); a != c.atOnce || b != c.afterFailover || given != c.ifStall {
			t.Errorf("%s is ended at once: %v, after a failover: %v, and with --stall: %v", name, a, b, given)
		}
	}
}
