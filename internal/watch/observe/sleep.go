package observe

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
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

func sleepCallOf(number int) sleepCall {
	if call, ok := olderSleepCalls[number]; ok {
		return call
	}
	return map[int]sleepCall{
		unix.SYS_NANOSLEEP: {sleep: forTime}, unix.SYS_CLOCK_NANOSLEEP: {sleep: forTime}, unix.SYS_RESTART_SYSCALL: {sleep: forTime},
		unix.SYS_PPOLL: {forDescriptors, 3, 0}, unix.SYS_PSELECT6: {forDescriptors, 5, 0},
		unix.SYS_EPOLL_PWAIT: {forEvents, 0, 4}, unix.SYS_EPOLL_PWAIT2: {forEvents, 4, 0}, unix.SYS_IO_URING_ENTER: {forEvents, 5, 0},
		unix.SYS_IO_GETEVENTS: {forEvents, 5, 0}, unix.SYS_RT_SIGTIMEDWAIT: {forEvents, 3, 0}, unix.SYS_SEMTIMEDOP: {forEvents, 4, 0},
		unix.SYS_MQ_TIMEDRECEIVE: {otherSleep, 5, 0}, unix.SYS_FUTEX_WAITV: {otherSleep, 4, 0},
		unix.SYS_FUTEX: {forFutex, 4, 0}, unix.SYS_RT_SIGSUSPEND: {sleep: forSignal},
		unix.SYS_WAIT4: {sleep: forChild}, unix.SYS_WAITID: {sleep: forChild},
		unix.SYS_READ: {sleep: forBytes}, unix.SYS_WRITE: {sleep: forBytes},
	}[number]
}

// readSleep says what a thread waits for, and what may end the wait.
func (e *examination) readSleep(t procinfo.Thread) (sleep, native.Waker) {
	const privateFutex = 128
	c, ok := readSystemCall(t)
	call := sleepCallOf(c.number)
	if call.sleep == forDescriptors && c.args[0] == 0 && c.args[1] == 0 { // pause, where there is no such call
		call.sleep = forSignal
	}
	switch {
	case !ok: // it has just woken, or cannot be read
		return otherSleep, native.Timer
	case call.sleep == forTime, call.pointer > 0 && c.args[call.pointer-1] != 0, call.milliseconds > 0 && int32(c.args[call.milliseconds-1]) >= 0:
		// A rank whose timer has run out polls. The first inspection's debugger wakes it too, so that one does not count.
		if e.ID.Rank != native.NoRank && e.before.inspections > 1 && e.now.threads[t.TID] != e.before.threads[t.TID] {
			return call.sleep, native.Outside
		}
		return call.sleep, native.Timer
	case call.sleep == forChild, call.sleep == forFutex && c.args[1]&privateFutex != 0,
		call.sleep == forSignal && (e.ID.Rank != native.NoRank || !catches(e.pid, unix.SIGUSR1, unix.SIGUSR2, unix.SIGHUP, unix.SIGTERM)),
		call.sleep == forBytes && isOwnPipe(e.pid, c.args[0]) && (c.args[0] != 0 || e.ID.Rank == native.NoRank): // a launcher feeds a rank's input
		return call.sleep, native.TheJob
	}
	return call.sleep, native.Outside
}

// waker says what may set a process going again, whose other threads than these are asleep.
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
	case slices.ContainsFunc(e.memory.regions, func(r *procfs.ProcMap) bool { return accelerator.MatchString(r.Pathname) }):
		return max(waker, native.Outside)
	}
	return waker
}

var accelerator = regexp.MustCompile(`^/dev/(nvidia|kfd|dri/|accel)`)

// sleepsInMPI takes one stack in each stall, since the debugger leaves marks in a sleeper's memory.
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
	timers, _ := os.ReadFile(fmt.Sprintf("/proc/%d/timers", pid))
	return len(timers) > 0 || catches(pid, unix.SIGALRM) || slices.ContainsFunc(descriptors(pid), func(d descriptor) bool {
		return d.target == "anon_inode:[timerfd]" && !strings.Contains(d.info(), "it_value: (0, 0)")
	})
}

func catches(pid int, signals ...unix.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "SigCgt:\t")
	caught, _ := strconv.ParseUint(rest[:min(len(rest), 16)], 16, 64)
	return slices.ContainsFunc(signals, func(s unix.Signal) bool { return caught&(1<<(s-1)) != 0 })
}

// isOwnPipe reports a pipe that the job made. One that it inherited is open here too.
func isOwnPipe(pid int, fd uint64) bool {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	return strings.HasPrefix(target, "pipe:") && !slices.ContainsFunc(descriptors(os.Getpid()), func(d descriptor) bool { return d.target == target })
}

// lockedFiles lists the files on which the kernel knows a process to hold a lock.
func lockedFiles(pid int) (files []string) {
	for _, d := range descriptors(pid) {
		if filepath.IsAbs(d.target) && strings.Contains(d.info(), "\nlock:") {
			files = append(files, d.target)
		}
	}
	return files
}

// descriptor is one open file of a process. Reading about it never touches the file.
type descriptor struct {
	pid, fd int
	target  string
}

func descriptors(pid int) (all []descriptor) {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
		all = append(all, descriptor{pid, fd, target})
	}
	return all
}

func (d descriptor) info() string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", d.pid, d.fd))
	return string(text)
}
