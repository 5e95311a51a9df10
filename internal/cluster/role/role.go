// Package role starts child processes: this executable again, as an agent, a rank
// or another of its roles, or any other program.
package role

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Role is a job other than the coordinator's.
type Role string

var mains = map[Role]func(){}

// Define names a role, and says what its process does. The process ends when main returns.
func Define(name string, main func()) Role {
	mains[Role(name)] = main
	return Role(name)
}

// Enter is the first call in any executable that holds specs. It returns only
// in a coordinator, which then runs from memory.
func Enter() {
	RunFromMemory()
	if main := mains[Current()]; main != nil {
		main()
		os.Exit(0)
	}
}

// Agent is the role whose executable a launcher starts, and which so must move into memory by itself.
const Agent Role = "agent"

const (
	flagPrefix = "--internal-role="
	// originVariable carries the executable's path over the move into memory.
	originVariable = "PFSTEST_INTERNAL_EXECUTABLE"
	// Image is this process's executable, even if its file has gone or is in memory.
	Image = "/proc/self/exe"
)

// Flag is the first argument of a process in the role.
func (r Role) Flag() string { return flagPrefix + string(r) }

// Current is this process's role, or "" for a coordinator.
func Current() Role {
	if len(os.Args) > 1 {
		if name, ok := strings.CutPrefix(os.Args[1], flagPrefix); ok {
			return Role(name)
		}
	}
	return ""
}

// Self prepares this executable as a child that is killed when we exit. The
// kernel sends that signal when the forking thread ends, so no goroutine may
// exit while it is locked to its thread.
func Self(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, Image, args...)
	cmd.Args[0], cmd.SysProcAttr = os.Args[0], &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Command prepares a child in the role. It gets neither our standard streams nor
// our working folder, which it would hold for ever if it got stuck.
func (r Role) Command(args ...string) *exec.Cmd {
	cmd := Self(context.Background(), append([]string{r.Flag()}, args...)...)
	cmd.Dir = "/"
	return cmd
}

// Program prepares another program as a child. A shell searches PATH and makes
// the exec, because either would block us if the program is on a dead mount.
func Program(ctx context.Context, words ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "pfstest"}, words...)...)
}

// OutliveSignals is for a child that its parent needs in order to end well. A signal
// that is sent to all of a job's processes then leaves it to the parent to end it.
func OutliveSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// Executable is the path that this program was first started from.
func Executable() string { return os.Getenv(originVariable) }

// RunFromMemory restarts the process from a copy of its executable in memory,
// unless it is one already. The file often lives on the mount under test, where
// a page fault can block for ever. Call it first.
func RunFromMemory() {
	// os.Getwd stats the working folder if this is set, and that may be on the mount too.
	_ = os.Unsetenv("PWD")
	path, _ := os.Readlink(Image)
	if strings.HasPrefix(path, "/memfd:") {
		// The exec named the process after a descriptor. Let ps and pgrep find it.
		_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
		return
	}
	if Current() != "" && Current() != Agent {
		return // its parent has tried already, and printed why that failed
	}
	_ = os.Setenv(originVariable, path)
	err := execCopy()
	if errors.Is(err, unix.EFBIG) {
		err = errors.New("it is larger than ulimit -f allows")
	}
	fmt.Fprintf(os.Stderr, "pfstest: cannot run from memory (%v): keep the executable off the mount under test\n", err)
}

// execCopy returns only if it fails.
func execCopy() error {
	fd, err := unix.MemfdCreate("pfstest", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	memory := os.NewFile(uintptr(fd), "pfstest")
	defer func() { _ = memory.Close() }()
	disk, err := os.Open(Image)
	if err != nil {
		return err
	}
	_, err = io.Copy(memory, disk)
	_ = disk.Close()
	if err != nil {
		return err
	}
	return syscall.Exec(fmt.Sprintf("/proc/self/fd/%d", fd), os.Args, os.Environ())
}

const parentFD = 3

// Start starts a Command and returns a socket to it. The child finds the other
// end with Parent, and the files with Inherited.
func Start(cmd *exec.Cmd, files ...*os.File) (*os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "child"), os.NewFile(uintptr(fds[1]), "parent")
	defer func() { _ = theirs.Close() }()
	cmd.ExtraFiles = append([]*os.File{theirs}, files...)
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}

// Parent is the socket to the process that called Start.
func Parent() *os.File {
	_ = unix.SetNonblock(parentFD, true) // so that waiting on it takes no thread
	return inherit(parentFD)
}

// Inherited is the nth of the files that were passed to Start.
func Inherited(n int) *os.File { return inherit(parentFD + 1 + n) }

func inherit(fd int) *os.File {
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}
