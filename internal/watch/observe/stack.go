package observe

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

// takeStack stops the thread for a moment. That would interrupt a call on some
// filesystems and never return on others, so the process must be in none.
func (t *Tree) takeStack(tid int, d unwind.Detail) (native.Stack, error) {
	if t.isTraced(tid) {
		return nil, errors.New("it is the launcher")
	}
	return unwind.Stack(tid, d, func(cmd *exec.Cmd) error { return t.runTool(cmd, unwindTimeout) })
}

const unwindTimeout = 15 * time.Second

// takeRegisters digests a thread's registers, all but the program counter, or
// returns "". A loop that leaves them alone computes nothing. The tracer is a
// process of its own, since a parent's wait would take the stop for an exit.
func (t *Tree) takeRegisters(tid int) string {
	var digest strings.Builder
	cmd := tracer.Command(strconv.Itoa(tid))
	cmd.Stdout = &digest
	if t.runTool(cmd, unwindTimeout) != nil {
		return ""
	}
	return digest.String()
}

var tracer = role.Define("tracer", printRegisters)

func printRegisters() {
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
