package observe

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/hang/native"
)

// unwind prefers eu-stack, which stops only the one thread, and for less long.
const unwind = `if command -v eu-stack >/dev/null; then exec eu-stack -1 -n 128 $2 -p "$1"; fi
exec gdb -batch -nx -iex "$3" -iex 'set auto-load off' -ex 'set print frame-info location-and-address' \
	-ex 'set print frame-arguments none' -ex 'backtrace 128' -p "$1"`

// detail is an option for eu-stack and a command for gdb. Reading debug information is most of what either costs.
// With -readnever, gdb could not unwind either.
type detail [2]string

var namesOnly, withLines = detail{"", "set debug-file-directory /dev/null"}, detail{"-s", "echo"}

const (
	unwindTimeout = 15 * time.Second
	// The shell's exit statuses for a program that it cannot run, or find.
	CannotRun, NotFound = 126, 127
)

var errNoAnswer = errors.New("the debugger did not answer; is the program on a dead mount?")

// TakeStack is takeStack for a process outside any tree. It returns no frames if it fails.
func TakeStack(pid int) native.Stack {
	frames, _ := (&Tree{tools: map[int]bool{}}).takeStack(pid, readMap(pid), namesOnly)
	return frames
}

// takeStack stops the thread for a moment. That would interrupt a call on some
// filesystems and never return on others, so the process must be in none.
func (t *Tree) takeStack(tid int, m memory, d detail) (native.Stack, error) {
	if t.isTraced(tid) {
		return nil, errors.New("it is the launcher")
	}
	var printed, complaint bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", unwind, "pfstest", strconv.Itoa(tid), d[0], d[1])
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "LC_ALL=C") // no downloads while a rank is held
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", &printed, &complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C in mid-attach would leave the rank stopped
	if err := t.runTool(cmd, unwindTimeout); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errNoAnswer
	}
	frames := native.ParseStack(printed.String())
	for i, f := range frames {
		frames[i].InMPI = strings.HasPrefix(filepath.Base(m.fileAt(f.Address)), "libmpi")
	}
	switch {
	case len(frames) > 0:
		return frames, nil
	case cmd.ProcessState.ExitCode() == NotFound:
		return nil, errors.New("neither eu-stack (elfutils) nor gdb is installed")
	case strings.Contains(complaint.String(), "not permitted"):
		return nil, errors.New("ptrace is not permitted (see kernel.yama.ptrace_scope)")
	}
	first, _, _ := strings.Cut(complaint.String(), "\n")
	return nil, errors.New(cmp.Or(first, "the debugger printed no frames"))
}

// takeRegisters digests a thread's registers, all but the program counter, or
// returns "". A loop that leaves them alone computes nothing. The tracer is a
// process of its own, since a parent's wait would take the stop for an exit.
func (t *Tree) takeRegisters(tid int) string {
	var digest strings.Builder
	cmd := role.Tracer.Command(strconv.Itoa(tid))
	cmd.Stdout = &digest
	if t.runTool(cmd, unwindTimeout) != nil {
		return ""
	}
	return digest.String()
}

// TracerMain runs that process.
func TracerMain() {
	runtime.LockOSThread()
	tid, _ := strconv.Atoi(os.Args[2])
	var status unix.WaitStatus
	if unix.PtraceSeize(tid) != nil || unix.PtraceInterrupt(tid) != nil {
		os.Exit(1)
	}
	if _, err := unix.Wait4(tid, &status, unix.WALL, nil); err != nil {
		os.Exit(1)
	}
	var general unix.PtraceRegs
	var floating [1024]byte
	ok := readRegisters(tid, elf.NT_PRSTATUS, &general) && readRegisters(tid, elf.NT_FPREGSET, &floating)
	if forSignal := status>>16 == 0; forSignal { // it must still be delivered
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(status.StopSignal()), 0, 0)
	} else {
		_ = unix.PtraceDetach(tid)
	}
	if !ok {
		os.Exit(1)
	}
	general.SetPC(0)
	fmt.Printf("%x", sha256.Sum256(fmt.Append(floating[:], general)))
	os.Exit(0)
}

func readRegisters[T any](tid int, set elf.NType, into *T) bool {
	buffer := unix.Iovec{Base: (*byte)(unsafe.Pointer(into))}
	buffer.SetLen(int(unsafe.Sizeof(*into)))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), uintptr(set), uintptr(unsafe.Pointer(&buffer)), 0, 0)
	return errno == 0
}
