package observe

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

// sleep is the kind of system call in which a thread waits.
type sleep int

const (
	otherSleep sleep = iota
	forTime
	forDescriptors
	forEvents // as forDescriptors, but a debugger would make it fail with EINTR
	forFutex
	forSignal
	forChild
	forBytes
)

// sleepCall describes one system call. Its timeout is an argument, counted from 1: a pointer, or else milliseconds.
type sleepCall struct {
	sleep
	pointer, milliseconds int
}

var sleepCalls = map[int]sleepCall{
	unix.SYS_NANOSLEEP: {sleep: forTime}, unix.SYS_CLOCK_NANOSLEEP: {sleep: forTime}, unix.SYS_RESTART_SYSCALL: {sleep: forTime},
	unix.SYS_PPOLL: {forDescriptors, 3, 0}, unix.SYS_PSELECT6: {forDescriptors, 5, 0},
	unix.SYS_EPOLL_PWAIT: {forEvents, 0, 4}, unix.SYS_EPOLL_PWAIT2: {forEvents, 4, 0}, unix.SYS_IO_URING_ENTER: {forEvents, 5, 0},
	unix.SYS_IO_GETEVENTS: {forEvents, 5, 0}, unix.SYS_RT_SIGTIMEDWAIT: {forEvents, 3, 0}, unix.SYS_SEMTIMEDOP: {forEvents, 4, 0},
	unix.SYS_MQ_TIMEDRECEIVE: {otherSleep, 5, 0}, unix.SYS_FUTEX_WAITV: {otherSleep, 4, 0},
	unix.SYS_FUTEX: {forFutex, 4, 0}, unix.SYS_RT_SIGSUSPEND: {sleep: forSignal},
	unix.SYS_WAIT4: {sleep: forChild}, unix.SYS_WAITID: {sleep: forChild},
	unix.SYS_READ: {sleep: forBytes}, unix.SYS_WRITE: {sleep: forBytes},
}

// readSleep says what a thread waits for, and what may end the wait.
func (e *examination) readSleep(t procinfo.Thread) (sleep, native.Waker) {
	const privateFutex = 128
	c, ok := readSystemCall(t)
	call := cmp.Or(sleepCalls[c.number], olderSleepCalls[c.number])
	if call.sleep == forDescriptors && c.args[0] == 0 && c.args[1] == 0 { // how pause(2) is made on architectures that lack it
		call.sleep = forSignal
	}
	switch {
	case !ok: // it has just woken, or cannot be read
		return otherSleep, native.Timer
	case call.sleep == forTime, call.pointer > 0 && c.args[call.pointer-1] != 0, call.milliseconds > 0 && int32(c.args[call.milliseconds-1]) >= 0:
		// A rank that woke from its timed wait and did no work is polling for something outside.
		// The first inspection's debugger wakes it too, so that wake-up does not count.
		if e.ID.Rank != native.NoRank && e.before.inspections > 1 && e.now.threads[t.TID] != e.before.threads[t.TID] {
			return call.sleep, native.Outside
		}
		return call.sleep, native.Timer
	case call.sleep == forChild, call.sleep == forFutex && c.args[1]&privateFutex != 0,
		call.sleep == forSignal && (e.ID.Rank != native.NoRank || !procinfo.Catches(e.pid, unix.SIGUSR1, unix.SIGUSR2, unix.SIGHUP, unix.SIGTERM)),
		call.sleep == forBytes && isOwnPipe(e.pid, c.args[0]) && (c.args[0] != 0 || e.ID.Rank == native.NoRank): // a launcher feeds a rank's input
		return call.sleep, native.TheJob
	}
	return call.sleep, native.Outside
}

// waker says what may wake a process's sleeping threads, which are those that are not busy.
func (e *examination) waker(threads, busy []procinfo.Thread) (waker native.Waker) {
	isRank, inMPI := e.ID.Rank != native.NoRank, e.Condition == native.WaitsInMPI || e.sleepsInMPI()
	for _, t := range threads {
		if slices.Contains(busy, t) || t.TID == e.pid && inMPI {
			continue
		}
		// MPI libraries keep threads that wait for the launcher and the network, with timeouts.
		if kind, by := e.readSleep(t); !isRank || t.TID == e.pid || kind == forTime || kind == forFutex && by == native.Timer && !inMPI {
			waker = max(waker, by)
		}
	}
	switch {
	case inMPI:
		return waker
	case hasTimer(e.pid):
		return native.Timer
	case e.memory.maps("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/accel"): // it may wait for a GPU
		return max(waker, native.Outside)
	}
	return waker
}

// sleepsInMPI takes one stack in each stall, since the debugger changes a sleeper's memory.
func (e *examination) sleepsInMPI() bool {
	if e.now.sleepsInMPI = e.before.sleepsInMPI; e.before.inspections == 0 && e.Condition == native.Asleep && e.ID.Rank != native.NoRank {
		if kind, by := e.readSleep(procinfo.Thread{PID: e.pid, TID: e.pid}); kind != forEvents && by != native.TheJob {
			frames, _ := e.tree.takeStack(e.pid, unwind.NamesOnly)
			e.now.sleepsInMPI = frames.MPICall() >= 0
		}
	}
	return e.now.sleepsInMPI
}

// hasTimer counts a handler for SIGALRM as one, since the kernel does not show the time left of alarm.
func hasTimer(pid int) bool {
	armed := func(d procinfo.Descriptor) bool {
		return d.Target == "anon_inode:[timerfd]" && d.Info("it_value") != "(0, 0)"
	}
	return procinfo.Read(pid, "timers") != "" || procinfo.Catches(pid, unix.SIGALRM) || slices.ContainsFunc(procinfo.Descriptors(pid), armed)
}

// isOwnPipe reports a pipe that the job made. One that it inherited is open in this process too.
func isOwnPipe(pid int, fd uint64) bool {
	target := procinfo.Link(pid, "fd", fd)
	same := func(d procinfo.Descriptor) bool { return d.Target == target }
	return strings.HasPrefix(target, "pipe:") && !slices.ContainsFunc(procinfo.Descriptors(os.Getpid()), same)
}

// lockedFiles lists the files on which the kernel knows a process to hold a lock.
func lockedFiles(pid int) (files []string) {
	for _, d := range procinfo.Descriptors(pid) {
		if filepath.IsAbs(d.Target) && d.Info("lock") != "" {
			files = append(files, d.Target)
		}
	}
	return files
}
