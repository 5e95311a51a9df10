package observe

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// KillTimeout is how long killed processes get to exit.
const KillTimeout = 2 * time.Second

// Tree is the command and all that it starts on this node. We adopt its
// orphans, so nothing leaves the tree and nothing else can enter it.
type Tree struct {
	cmd    *exec.Cmd
	Exited chan struct{}

	mu    sync.Mutex
	tools map[int]bool // children that are ours and not the command's
	// abandoned holds the processes of ended jobs that outlived SIGKILL.
	abandoned map[int]bool

	traced       sync.Map // the pids that FollowExit traces
	awaitedTools atomic.Int32
}

// StartTree starts the command.
func StartTree(cmd *exec.Cmd) (*Tree, error) {
	if _, err := os.Stat(procinfo.Path(os.Getpid(), "task", os.Getpid(), "children")); err != nil {
		return nil, fmt.Errorf("this kernel does not list a process's children (CONFIG_PROC_CHILDREN): %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot adopt the command's orphans: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &Tree{cmd: cmd, Exited: make(chan struct{}), tools: map[int]bool{}, abandoned: map[int]bool{}}
	go func() {
		_ = cmd.Wait()
		close(t.Exited)
	}()
	return t, nil
}

// Status is how the command ended, once Exited is closed.
func (t *Tree) Status() syscall.WaitStatus { return t.cmd.ProcessState.Sys().(syscall.WaitStatus) }

// ExitCode is Status as a shell gives it.
func (t *Tree) ExitCode() int {
	if status := t.Status(); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return t.Status().ExitStatus()
}

// PID is the command's.
func (t *Tree) PID() int { return t.cmd.Process.Pid }

// Roots is the command and its orphans.
func (t *Tree) Roots() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	ours, _ := unix.Getsid(0)
	apart := t.cmd.SysProcAttr.Setsid // the command has its own session, so a child in ours is a helper, such as the report writer
	return slices.DeleteFunc(procinfo.Children(os.Getpid()), func(pid int) bool {
		session, _ := unix.Getsid(pid)
		return t.tools[pid] || apart && session == ours
	})
}

// Alive reports a process that has neither ended nor been given up on. It reaps an orphan that has ended.
func (t *Tree) Alive(pid int) bool {
	gone := procinfo.Dead(pid)
	t.mu.Lock()
	defer t.mu.Unlock()
	if gone {
		if delete(t.abandoned, pid); pid != t.PID() && !t.isTraced(pid) && !t.tools[pid] {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
	return !gone && !t.abandoned[pid]
}

// below lists processes and their descendants, leaving out any that skip picks, and theirs. It reads
// only files that a stuck process cannot block.
func (t *Tree) below(tops []int, skip func(pid int) bool) (all []int) {
	for queue := slices.Clone(tops); len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; t.Alive(pid) && !skip(pid) {
			all, queue = append(all, pid), append(queue, procinfo.Children(pid)...)
		}
	}
	return all
}

func none(int) bool { return false }

// All lists the pids in the tree.
func (t *Tree) All() []int { return t.below(t.Roots(), none) }

// Observable lists processes and their descendants, but for ranks that have an observer of their own.
func (t *Tree) Observable(tops ...int) []int { return t.below(tops, IsWrapper) }

// IsWrapper recognises a process of RankCommand.
func IsWrapper(pid int) bool { return procinfo.Name(pid) == wrapperName }

// End asks the command to end, so that a launcher can clean up, and then kills
// the whole tree. It returns the pids that outlived SIGKILL.
func (t *Tree) End(grace time.Duration) []int {
	_ = t.cmd.Process.Signal(syscall.SIGTERM)
	return kill(t.All, grace)
}

// EndBranches is End for some processes of the tree and their descendants. What is left no longer counts as part of the tree.
func (t *Tree) EndBranches(tops []int, grace time.Duration) (left []int) {
	// Those whose parent ends first become our orphans, so they are remembered.
	known := t.below(tops, none)
	branches := func() []int {
		all := t.All()
		known = slices.Compact(slices.Sorted(slices.Values(t.below(slices.DeleteFunc(known, func(pid int) bool { return !slices.Contains(all, pid) }), none))))
		return slices.Clone(known)
	}
	signalAll(func() []int {
		return slices.DeleteFunc(branches(), func(pid int) bool { return !slices.Contains(tops, pid) })
	}, syscall.SIGTERM)
	left = kill(branches, grace)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pid := range left {
		t.abandoned[pid] = true
	}
	return left
}

func kill(list func() []int, grace time.Duration) (left []int) {
	if emptyWithin(list, grace, func() {}) || emptyWithin(list, KillTimeout, func() { signalAll(list, syscall.SIGKILL) }) {
		return nil
	}
	return list()
}

// EmptyWithin waits for all processes to end.
func (t *Tree) EmptyWithin(limit time.Duration) bool { return emptyWithin(t.All, limit, func() {}) }

// emptyWithin calls meanwhile between checks.
func emptyWithin(list func() []int, limit time.Duration, meanwhile func()) bool {
	const step = 20 * time.Millisecond
	for ; len(list()) > 0; limit -= step {
		if limit <= 0 {
			return false
		}
		meanwhile()
		time.Sleep(step)
	}
	return true
}

// signalAll takes a handle on each process before it checks that the pid is still
// listed, so a pid that has been reused is never hit.
func signalAll(list func() []int, signal syscall.Signal) {
	handles := map[int]*os.Process{}
	for _, pid := range list() {
		handles[pid], _ = os.FindProcess(pid) // never fails on Linux
		defer handles[pid].Release()          //nolint:errcheck // only closes the handle
	}
	for _, pid := range list() {
		if handle := handles[pid]; handle != nil {
			_ = handle.Signal(signal)
		}
	}
}
