package task

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

var (
	fcntls = map[program.Call]int{
		program.Setlk: unix.F_SETLK, program.Setlkw: unix.F_SETLKW, program.Getlk: unix.F_GETLK, program.OFDSetlk: unix.F_OFD_SETLK, program.OFDSetlkw: unix.F_OFD_SETLKW,
	}
	lockTypes  = map[program.Lock]int16{program.ReadLock: unix.F_RDLCK, program.WriteLock: unix.F_WRLCK, program.Unlock: unix.F_UNLCK}
	flockTypes = map[program.Lock]int{program.ReadLock: unix.LOCK_SH, program.WriteLock: unix.LOCK_EX, program.Unlock: unix.LOCK_UN}
)

func (a *action) lock(offset int64) error {
	lock := unix.Flock_t{Type: lockTypes[a.Lock], Start: offset, Len: a.Length}
	switch a.Call {
	case program.Flock:
		return a.file.Flock(flockTypes[a.Lock] | unix.LOCK_NB)
	case program.FlockWait:
		return a.file.Flock(flockTypes[a.Lock])
	case program.FlockSignalled:
		return a.untilSignal("flock", func(fd int) error { return unix.Flock(fd, flockTypes[a.Lock]) })
	case program.SetlkwSignalled:
		return a.untilSignal("F_SETLKW", func(fd int) error { return unix.FcntlFlock(uintptr(fd), unix.F_SETLKW, &lock) })
	}
	err := a.file.Fcntl(fcntls[a.Call], &lock)
	if a.Call == program.Getlk && lock.Type != unix.F_UNLCK {
		a.result.Value = 1
	}
	return err
}

// errSignalled stands for an EINTR that is meant, and so must not be retried.
var errSignalled = errors.New("a signal ended the wait")

// untilSignal waits for a lock, and has this thread signalled after the step's time. The signal
// is repeated, since the first may come before the call has begun. It is SIGALRM, as in a program
// that sets an alarm, and because Lustre's waits let only that and the fatal signals through.
func (a *action) untilSignal(name string, wait func(fd int) error) error {
	stopRestarting()
	thread, returned := unix.Gettid(), make(chan struct{})
	var signalling sync.WaitGroup
	signalling.Go(func() {
		for ticks := time.Tick(time.Duration(a.Value) * time.Millisecond); ; {
			select {
			case <-ticks:
				_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGALRM)
			case <-returned:
				return
			}
		}
	})
	defer unix.Gettid() // A last signal is delivered on the way out of this call, and so cannot disturb the next step.
	defer signalling.Wait()
	defer close(returned)
	return a.file.ChangeLock(name, lockTypes[a.Lock], a.Offset, a.Length, func(fd int) error {
		if err := wait(fd); !errors.Is(err, unix.EINTR) {
			return err
		}
		return errSignalled
	})
}

// stopRestarting takes SA_RESTART from Go's handler of SIGALRM, which does nothing else with that signal.
var stopRestarting = sync.OnceFunc(func() {
	const restart, maskBytes = 0x10000000, 8
	var action struct{ _, flags, _, _ uint64 } // the kernel's struct sigaction
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGALRM), 0, uintptr(unsafe.Pointer(&action)), maskBytes, 0, 0)
	action.flags &^= restart
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGALRM), uintptr(unsafe.Pointer(&action)), 0, maskBytes, 0, 0)
})
