package observe

import (
	"errors"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// FollowExit waits for a descendant to end, and says how it did. Only a parent or a tracer is told
// that, so this traces the process, for nothing else: it passes each signal straight on.
// The result is false if tracing is not permitted.
func (t *Tree) FollowExit(pid int) (syscall.WaitStatus, bool) {
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	t.traced.Store(pid, true)
	defer t.traced.Delete(pid)
	if unix.PtraceSeize(pid) != nil {
		return 0, false
	}
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, unix.WALL, nil)
		switch signal := status.StopSignal(); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, false
		case !status.Stopped():
			return status, true
		case status>>16 != unix.PTRACE_EVENT_STOP:
			_ = unix.PtraceCont(pid, int(signal))
		case slices.Contains([]syscall.Signal{syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU}, signal):
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_LISTEN, uintptr(pid), 0, 0, 0, 0) // it stays stopped, until SIGCONT
		default:
			_ = unix.PtraceCont(pid, 0)
		}
	}
}

func (t *Tree) isTraced(pid int) bool {
	_, traced := t.traced.Load(pid)
	return traced
}
