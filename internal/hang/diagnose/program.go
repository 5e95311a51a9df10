package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Process is the evidence about one process.
type Process struct {
	ID        native.Identity
	Node      string
	PID       int
	Name      string
	Parent    bool // it has children
	Condition native.Condition
	Waker     native.Waker // if it waits, and not in the filesystem
	Holds     []string     // files that it has locked
	Thread    procinfo.Thread
	Call      report.Operation // Seconds is how long it has gone without waking
	Mount     string
	Stack     native.Stack
	Samples   int
	SeenOnce  bool   // there is no earlier inspection to compare with
	Woke      bool   // in its file call, since the earlier one
	NoStack   string // why not

	// The rest is gathered only before a job is ended.
	Python    []string // frames, innermost first
	NoPython  string   // why a Python process has none
	Inventory *Inventory
}

// Inventory is what a process has loaded and opened, in lines for a reader. A few processes of each node have one.
type Inventory struct {
	Libraries, Files, Mounts []string
	Left                     int // the pid of the process that asked, if the mount has not let it go
}

// Program is a watched program at one inspection.
type Program struct {
	Processes    []Process
	Finished     []int // ranks that watch-rank saw exit
	Wrapped      bool  // some rank still runs under watch-rank
	Still, Stall time.Duration
	// FailoverWait is how long a call on a filesystem may go unanswered.
	FailoverWait time.Duration
	// StallIsLimit says that the user set Stall. Then a wait for something outside the job is a hang too.
	StallIsLimit bool
}

// ProgramFinding is the diagnosis of a watched program.
type ProgramFinding struct {
	Cause     report.Cause
	Certainty report.Certainty
	Reason    string // for the certainty
	Summary   string
	// Failover says that the job would be called hung, but for FailoverWait.
	Failover bool
	culprits []Process
	others   []Process
	exited   []int  // the culprits, if they have no process
	unseen   string // what may be running on nodes that cannot be observed, or ""
}

// all lists the culprits, and then the others.
func (f ProgramFinding) all() []Process { return slices.Concat(f.culprits, f.others) }

// Hung reports that the evidence is enough to end the job.
func (f ProgramFinding) Hung() bool { return f.Certainty != report.Unsure }

func in(conditions ...native.Condition) func(Process) bool {
	return func(p Process) bool { return slices.Contains(conditions, p.Condition) }
}

// IsLauncherOrShell reports a process that has no rank, and has started others.
func (p Process) IsLauncherOrShell() bool { return p.Parent && !hasRank(p) }

func hasRank(p Process) bool { return p.ID.Rank != native.NoRank }

// subjects leaves out launchers and shells that only wait.
func (s Program) subjects() []Process {
	ranked := slices.ContainsFunc(s.Processes, hasRank)
	subjects := pick(s.Processes, func(p Process) bool {
		bystander := p.Parent && (!hasRank(p) || p.Thread.WaitChannel == "do_wait") || ranked && !hasRank(p)
		return p.Condition != native.Asleep || !bystander
	})
	if len(subjects) == 0 {
		subjects = slices.Clone(s.Processes)
	}
	slices.SortFunc(subjects, func(a, b Process) int { return cmp.Or(cmp.Compare(uint(a.ID.Rank), uint(b.ID.Rank)), a.PID-b.PID) })
	return subjects
}

// quiet reports a file call that has shown no sign of life for about the stall time.
func (s Program) quiet(p Process) bool { return !p.Woke && p.Call.Seconds >= s.Stall.Seconds()*3/4 }

// absent accounts for the ranks that have no process here. Those that are not known
// to have exited may be alive on another node, and unseen names them.
func (s Program) absent() (exited []int, unseen string) {
	size, allLocal, seen := 0, true, map[int]bool{}
	for _, p := range s.Processes {
		if hasRank(p) {
			size, allLocal, seen[p.ID.Rank] = max(size, p.ID.Size), allLocal && p.ID.LocalSize == p.ID.Size, true
		}
	}
	var elsewhere []int
	for rank := range size {
		switch {
		case seen[rank]:
		case allLocal || slices.Contains(s.Finished, rank):
			exited = append(exited, rank)
		default:
			elsewhere = append(elsewhere, rank)
		}
	}
	if len(elsewhere) > 0 {
		return exited, words.Ranks(elsewhere)
	}
	if size > 0 || s.Wrapped {
		return exited, ""
	}
	for _, p := range s.Processes {
		if startsRemoteWork(p.Name) || len(seen) > 0 {
			return nil, "whatever " + p.Name + " has started on other nodes"
		}
	}
	return nil, ""
}

// Judge finds the processes that the others wait for, and says how sure it is that the program is hung.
func (s Program) Judge() ProgramFinding {
	subjects := s.subjects()
	if len(subjects) == 0 {
		return ProgramFinding{Cause: report.CauseUnknown, Certainty: report.Unsure, Summary: "no process of the command could be seen", Reason: "there is no evidence"}
	}
	f := blameProcesses(subjects, s)
	exited, unseen := s.absent()
	f.unseen = unseen
	f.setCertainty(subjects, s)
	if len(exited) > 0 && len(f.others) == 0 && subjects[0].Condition == native.WaitsInMPI && len(byPlace(subjects)) == 1 {
		f.Cause, f.Summary = report.CauseMismatch, words.Ranks(exited)+" exited"
		f.culprits, f.others, f.exited = nil, subjects, exited
	} else if len(exited) > 0 {
		f.Summary = words.Ranks(exited) + " exited; " + f.Summary
	}
	if queued := pick(f.others, func(p Process) bool { return p.Condition == native.InFileCall && p.queues() }); len(queued) > 0 {
		f.Summary += fmt.Sprintf("; %s %s for the file in the kernel", who(queued), verb(queued, "queues", "queue"))
	}
	if waiters := pick(f.others, in(native.WaitsInMPI)); len(waiters) > 0 {
		group := largest(waiters)
		f.Summary += fmt.Sprintf("; %s %s in %s", who(group), verb(group, "waits", "wait"), group[0].Stack.MPICallName())
		if call := group[0].Stack.LibraryCall(); call != "" {
			f.Summary += " < " + call
		}
	}
	return f
}

// blameProcesses picks the processes that the others most plausibly wait for.
func blameProcesses(subjects []Process, s Program) ProgramFinding {
	for _, suspect := range []struct {
		is    func(Process) bool
		cause report.Cause
	}{
		{in(native.Silent), report.CauseNode},
		{in(native.Stopped), report.CauseStopped},
		{func(p Process) bool { return p.Condition == native.InFileCall && s.quiet(p) && !p.queues() }, report.CauseFilesystem},
		{func(p Process) bool { return p.Condition == native.InFileCall && !p.queues() }, report.CauseFilesystem},
		{in(native.InFileCall), report.CauseFilesystem},
		{in(native.InKernel, native.Unreadable), report.CauseUnknown},
		{in(native.Computing), report.CauseUnknown},
		{in(native.Spinning), report.CauseSpinning},
		{in(native.BehindLock), report.CauseLock},
		{in(native.Asleep), report.CauseUnknown},
		{in(native.Opaque, native.Starved, native.Cycling), report.CauseUnknown},
	} {
		if culprits := pick(subjects, suspect.is); len(culprits) > 0 {
			others := slices.DeleteFunc(slices.Clone(subjects), suspect.is)
			alike := largest(culprits)
			summary := fmt.Sprintf("%s %s", who(alike), alike[0].doing(len(alike) == 1, s.Still))
			if more := len(culprits) - len(alike); more > 0 {
				summary += fmt.Sprintf(" (and %d more elsewhere)", more)
			}
			return ProgramFinding{Cause: suspect.cause, Summary: summary, culprits: culprits, others: others}
		}
	}
	return oddOneOut(subjects, s.Still)
}

// oddOneOut is for a job whose every rank waits in MPI.
func oddOneOut(subjects []Process, still time.Duration) ProgramFinding {
	groups := byPlace(subjects)
	if len(groups) == 1 {
		summary := who(subjects) + " " + subjects[0].doing(false, still) + verb(subjects, "", ", and none differs")
		return ProgramFinding{Cause: report.CauseUnknown, culprits: subjects, Summary: summary}
	}
	f := ProgramFinding{Cause: report.CauseMismatch, culprits: subjects}
	if len(groups[0]) > len(groups[1]) {
		f.others, groups = groups[0], groups[1:]
		f.culprits = slices.Concat(groups...)
	}
	var parts []string
	for _, group := range groups[:min(len(groups), 2)] {
		parts = append(parts, who(group)+" "+group[0].doing(false, still))
	}
	f.Summary = strings.Join(parts, "; ")
	return f
}

// queues reports a wait for the file's lock in the kernel, which another call holds.
func (p Process) queues() bool {
	return native.ContainsAny(p.Thread.WaitChannel, "rwsem_down", "fuse_file_write_iter", "fuse_direct_write_iter", "fuse_cache_write_iter", "inode_lock")
}

// startsRemoteWork recognises the programs whose work may be done on other nodes.
func startsRemoteWork(program string) bool {
	family, _, _ := strings.Cut(program, ".")
	return cmdline.IsLauncher(program) || slices.Contains([]string{
		"sbatch", "salloc", "ssh", "rsh", "pdsh", "clush", "blaunch", "qrsh", "pbsdsh", "pbs_tmrsh", "flux", "docker",
	}, family)
}
