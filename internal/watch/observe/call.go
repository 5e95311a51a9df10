package observe

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/report"
)

// systemCall is what a thread that is off its core has asked of the kernel.
type systemCall struct {
	number       int
	args         [6]uint64
	stackPointer uint64
}

func readSystemCall(t procinfo.Thread) (c systemCall, ok bool) {
	text := procinfo.Read(t.PID, "task", t.TID, "syscall")
	a := &c.args
	_, err := fmt.Sscan(text, &c.number, &a[0], &a[1], &a[2], &a[3], &a[4], &a[5], &c.stackPointer)
	return c, err == nil
}

// operand says how a call names its file.
type operand int

const (
	byDescriptor operand = iota
	byRange              // descriptor, buffer, length, offset
	byPath
	byPathAt // folder's descriptor, path
)

func fileCallNamed(number int) (string, operand) {
	for how, names := range []map[int]string{
		byDescriptor: {
			unix.SYS_READ: "read", unix.SYS_WRITE: "write", unix.SYS_READV: "readv", unix.SYS_WRITEV: "writev",
			unix.SYS_PREADV: "preadv", unix.SYS_PWRITEV: "pwritev", unix.SYS_FSYNC: "fsync", unix.SYS_FDATASYNC: "fdatasync",
			unix.SYS_SYNCFS: "syncfs", unix.SYS_CLOSE: "close", unix.SYS_FTRUNCATE: "ftruncate", unix.SYS_FALLOCATE: "fallocate",
			unix.SYS_FCNTL: "fcntl", unix.SYS_FLOCK: "flock", unix.SYS_IOCTL: "ioctl", unix.SYS_LSEEK: "lseek",
			unix.SYS_FSTAT: "fstat", unix.SYS_FSTATFS: "fstatfs", unix.SYS_GETDENTS64: "getdents",
		},
		byRange:  {unix.SYS_PREAD64: "pread", unix.SYS_PWRITE64: "pwrite"},
		byPath:   {unix.SYS_STATFS: "statfs", unix.SYS_TRUNCATE: "truncate", unix.SYS_CHDIR: "chdir", unix.SYS_EXECVE: "execve"},
		byPathAt: {unix.SYS_OPENAT: "open", unix.SYS_STATX: "statx", unix.SYS_UNLINKAT: "unlink", unix.SYS_MKDIRAT: "mkdir"},
	} {
		if name := names[number]; name != "" {
			return name, operand(how)
		}
	}
	return "", 0
}

// fileCall is a call on a filesystem that a thread is asleep in.
type fileCall struct {
	report.Operation
	thread  procinfo.Thread
	forLock bool
	mountID int
}

// readFileCall never touches the file: the kernel has its name in memory.
func readFileCall(t procinfo.Thread) (call fileCall, found bool) {
	asleep := t.Uninterruptible() || t.State == "S" && (t.WaitChannel == "" || !t.Parked())
	if !asleep || native.ContainsAny(t.WaitChannel, "pipe", "fifo", "wait_for_partner") {
		return call, false
	}
	c, ok := readSystemCall(t)
	name, how := fileCallNamed(c.number)
	call = fileCall{thread: t, Operation: report.Operation{Call: name, Running: true}}
	switch {
	case !ok || name == "":
		// Any other call, or a page fault, counts if a filesystem's own code holds it.
		call.Call = "a filesystem call"
		return call, native.ContainsAny(t.WaitChannel, "request_wait_answer", "fuse_", "rpc_wait", "nfs", "ptlrpc", "ldlm_", "cl_sync_io", "cxiWait")
	case name == "close": // the descriptor is gone before the filesystem is asked, so the file is unknown
	case how == byPath:
		call.File = readPath(t.PID, unix.AT_FDCWD, c.args[0])
	case how == byPathAt:
		call.File = readPath(t.PID, int32(c.args[0]), c.args[1])
	default:
		fd := int(int32(c.args[0]))
		call.File = procinfo.Link(t.PID, "fd", fd)
		call.mountID = procinfo.MountID(t.PID, fd)
		if device := strings.HasPrefix(call.File, "/dev/"); device || !strings.HasPrefix(call.File, "/") {
			return call, false
		}
	}
	if how == byRange {
		call.Length, call.Offset = int64(c.args[2]), int64(c.args[3])
	}
	call.forLock = name == "flock" || name == "fcntl" && (c.args[1] == unix.F_SETLKW || c.args[1] == unix.F_OFD_SETLKW)
	return call, true
}

func readPath(pid int, folder int32, address uint64) string {
	path, _, _ := strings.Cut(string(readMemory(pid, address, unix.PathMax)), "\x00")
	if filepath.IsAbs(path) {
		return path
	}
	if folder == unix.AT_FDCWD {
		return filepath.Join(procinfo.Link(pid, "cwd"), path)
	}
	return filepath.Join(procinfo.Link(pid, "fd", folder), path)
}

// mount is the zero value if the call names its file by a path.
func (c fileCall) mount() mountinfo.Info {
	m, _ := procinfo.Mount(c.thread.PID, c.mountID)
	return m
}
