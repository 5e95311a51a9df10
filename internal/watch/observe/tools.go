package observe

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

const (
	toolStep = 100 * time.Millisecond
	// ToolLimit bounds a tool that keeps working, as gdb does for long on a node whose cores are all taken.
	ToolLimit = 2 * time.Minute
)

// runTool runs a child that is no part of the command. It gives up on one that has not run for the limit.
func (t *Tree) runTool(cmd *exec.Cmd, limit time.Duration) error {
	t.mu.Lock()
	err := cmd.Start()
	if err == nil {
		t.tools[cmd.Process.Pid] = true
	}
	t.mu.Unlock()
	if err != nil {
		return err
	}
	t.awaitedTools.Add(1)
	defer t.awaitedTools.Add(-1)
	pid, started := cmd.Process.Pid, time.Now()
	err, ended := withinIdle(limit, func() bool {
		return time.Since(started) < ToolLimit && procinfo.MostRelevant(procinfo.Threads(pid)).Runnable()
	}, func() error {
		defer func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.tools, pid)
		}()
		return cmd.Wait()
	})
	if !ended {
		_ = cmd.Process.Kill()
		return os.ErrDeadlineExceeded
	}
	return err
}

// withinIdle is procinfo.Within, but it does not count the time in which the call is known to be working.
func withinIdle[T any](limit time.Duration, working func() bool, call func() T) (result T, returned bool) {
	done := make(chan T, 1)
	go func() { done <- call() }()
	for limit > 0 {
		select {
		case result = <-done:
			return result, true
		case <-time.After(toolStep):
		}
		if !working() {
			limit -= toolStep
		}
	}
	return result, false
}

// lockedBuffer can be read while an abandoned tool may still write.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
