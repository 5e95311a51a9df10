// Package procinfo reads what the kernel shows of a process, with no need for
// root. Any read of a stuck process can block: call these through Within, or
// from another goroutine that can be abandoned.
package procinfo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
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

// Parked reports a sleep of the kind that idle runtime threads are in.
func (t Thread) Parked() bool {
	for _, idle := range []string{"futex", "poll", "nanosleep"} {
		if strings.Contains(t.WaitChannel, idle) {
			return true
		}
	}
	return t.State == "S" && t.WaitChannel == ""
}

func (t Thread) interest() int {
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
		if best.State == "" || t.interest() > best.interest() || t.interest() == best.interest() && t.WaitChannel > best.WaitChannel {
			best = t
		}
	}
	return best
}

// Inspect returns a process's MostRelevant thread, with its kernel stack if that may be read.
func Inspect(pid int) Thread {
	t := MostRelevant(Threads(pid))
	if !t.Parked() {
		stack, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/stack", pid, t.TID))
		t.KernelStack = strings.ReplaceAll(string(stack), "[<0>] ", "")
	}
	return t
}

// CPUTime is what all of a process's threads have used. It never blocks.
func CPUTime(pid int) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds the id
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano())
}

// Within makes a call that may block for ever, and abandons it at the limit.
func Within[T any](limit time.Duration, call func() T) (result T, returned bool) {
	done := make(chan T, 1)
	go func() { done <- call() }()
	select {
	case result = <-done:
		return result, true
	case <-time.After(limit):
		return result, false
	}
}

// notFileWaits are parts of the names of wait channels that are no filesystem's doing.
// A lock that an MPI library waits for is most likely its own.
var notFileWaits = []string{"pause", "sigsuspend", "sigtimedwait", "select", "pipe", "unix_", "sk_wait", "do_wait", "setlk", "locks_lock"}

// InFileCall reports whether a thread, whose calls are not recorded, sleeps in a filesystem.
func (t Thread) InFileCall() bool {
	return t.Uninterruptible() || t.State == "S" && !t.Parked() &&
		!slices.ContainsFunc(notFileWaits, func(part string) bool { return strings.Contains(t.WaitChannel, part) })
}

// LibraryMovedSince is MovedSince for a call of an MPI library. Any read or write
// that has returned data counts, and the wake-ups of a thread that only polls do not.
func (a Activity) LibraryMovedSince(before Activity) bool {
	return a.thread.PID == before.thread.PID && a.transferred != before.transferred ||
		a.thread.InFileCall() && before.thread.InFileCall() && a.MovedSince(before)
}

// Computing reports a thread that wants a core and, since an earlier reading, has used
// much CPU time for each time that it slept. One that polls and sleeps uses very little.
func (a Activity) Computing(before Activity) bool {
	const leastBetweenSleeps = 2 * time.Millisecond
	return a.thread.Runnable() && a.thread.TID == before.thread.TID &&
		a.cpu-before.cpu >= time.Duration(a.wakeups-before.wakeups)*leastBetweenSleeps
}

// NodeIdentity is the same for the processes of one node, whatever it is
// called. It is one boot of one kernel and, as containers share that, its
// namespaces. Not the mount namespace: PAM and Slurm make one for each login.
func NodeIdentity() (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	names, _ := os.Readlink("/proc/self/ns/uts")
	return strings.TrimSpace(string(boot)) + " " + network + " " + names, err
}

// MountID is the id of the mount that a descriptor is on, or -1.
func MountID(pid, fd int) int {
	words := fields(fmt.Sprintf("/proc/%d/fdinfo/%d", pid, fd))
	if i := slices.Index(words, "mnt_id:"); i >= 0 {
		return int(number(words[i+1]))
	}
	return -1
}

// Mount finds a mount by its id, as a process sees it.
func Mount(pid, id int) (mountinfo.Info, error) {
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
	mounts, _ := mountinfo.GetMountsFromReader(bytes.NewReader(table), func(m *mountinfo.Info) (skip, stop bool) { return m.ID != id, m.ID == id })
	if len(mounts) == 0 {
		return mountinfo.Info{}, cmp.Or(err, errors.New("the mount is not in mountinfo"))
	}
	return *mounts[0], nil
}
