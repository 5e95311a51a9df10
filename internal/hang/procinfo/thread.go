package procinfo

import (
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/hang/native"
)

// Thread is the kernel's view of one thread.
type Thread struct {
	PID, TID    int
	State       string // "" if the process could not be read
	WaitChannel string
	KernelStack string // only root may read it
}

// Uninterruptible reports a sleep that no signal ends. Lustre sleeps in state I.
func (t Thread) Uninterruptible() bool { return t.State == "D" || t.State == "I" }

// Stopped reports a stop by signal or by a debugger.
func (t Thread) Stopped() bool { return t.State == "T" || t.State == "t" }

// Runnable reports that the thread is on a core, or waiting for one.
func (t Thread) Runnable() bool { return t.State == "R" }

// Parked reports a wait for a futex, a timer or descriptors, which is where a runtime's idle threads sleep.
func (t Thread) Parked() bool {
	return native.ContainsAny(t.WaitChannel, "futex", "poll", "nanosleep") || t.State == "S" && t.WaitChannel == ""
}

// relevance is higher for a thread that is likelier to explain a stall.
func (t Thread) relevance() int {
	switch {
	case t.Uninterruptible():
		return 6
	case t.Stopped():
		return 5
	case t.State == "S" && !t.Parked():
		return 4
	case t.Runnable():
		return 3
	case strings.Contains(t.WaitChannel, "futex"): // where a rank waits for others
		return 2
	case t.State == "S":
		return 1
	}
	return 0
}

// Threads lists a process's threads, without kernel stacks.
func Threads(pid int) []Thread {
	tasks, _ := procfs.AllThreads(pid)
	var threads []Thread
	for _, task := range tasks {
		if stat, err := task.Stat(); err == nil {
			wchan, _ := task.Wchan()
			threads = append(threads, Thread{PID: pid, TID: task.PID, State: stat.State, WaitChannel: wchan})
		}
	}
	return threads
}

// MostRelevant picks the thread that says most about why a process is not moving.
func MostRelevant(threads []Thread) Thread {
	var best Thread
	for _, t := range threads {
		// Among equals go by name, so that like processes give like answers.
		if best.State == "" || t.relevance() > best.relevance() || t.relevance() == best.relevance() && t.WaitChannel > best.WaitChannel {
			best = t
		}
	}
	return best
}

// Inspect returns a process's MostRelevant thread, with its kernel stack if that may be read.
func Inspect(pid int) Thread {
	t := MostRelevant(Threads(pid))
	if !t.Parked() {
		t.KernelStack = strings.ReplaceAll(Read(pid, "task", t.TID, "stack"), "[<0>] ", "")
	}
	return t
}

// notFileWaits are parts of the names of wait channels that are no filesystem's doing.
// A lock that an MPI library waits for is most likely its own.
var notFileWaits = []string{"pause", "sigsuspend", "sigtimedwait", "select", "pipe", "unix_", "sk_wait", "do_wait", "setlk", "locks_lock"}

// InFileCall reports whether a thread, whose calls are not recorded, sleeps in a filesystem.
func (t Thread) InFileCall() bool {
	return t.Uninterruptible() || t.State == "S" && !t.Parked() && !native.ContainsAny(t.WaitChannel, notFileWaits...)
}

// Wakeups counts the times that the thread has gone to sleep, and so the times that it woke.
func (t Thread) Wakeups() uint64 {
	return number(Field(Read(t.PID, "task", t.TID, "status"), "voluntary_ctxt_switches:"))
}
