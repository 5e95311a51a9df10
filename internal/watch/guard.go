package watch

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

// A watch is two processes, so that the command is ended even if one of them gets SIGKILL.
// The guard is the one that the user started. It only passes signals on to the watchdog, its child.

const (
	// guardVariable holds the guard's pid, in the watchdog.
	guardVariable = "PFSTEST_INTERNAL_WATCH_GUARD"
	guardDied     = syscall.SIGUSR2
)

// guard runs this command line again, as the watchdog, and returns its exit code.
func guard(ctx context.Context) (int, error) {
	cmd := role.Self(context.Background(), os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), guardVariable+"="+strconv.Itoa(os.Getpid()))
	// Its own session keeps it from a signal to our process group, as from timeout(1).
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: guardDied}
	tree, err := observe.StartTree(cmd)
	if err != nil {
		return report.ExitNothingChecked, err
	}
	select {
	case <-ctx.Done():
		_ = cmd.Process.Signal(syscall.Signal(output.ExitCode(ctx, 0) - 128))
		<-tree.Exited
	case <-tree.Exited:
	}
	if tree.Status().Signaled() {
		tree.EndBranches(tree.Roots(), launcherGrace)
	}
	return tree.ExitCode(), nil
}

// guarded reports whether this is the watchdog. If so, the channel is signalled when the guard has died.
func guarded() (orphaned <-chan os.Signal, is bool) {
	pid, is := os.LookupEnv(guardVariable)
	if !is {
		return nil, false
	}
	_ = os.Unsetenv(guardVariable) // the command may hold another watch
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, guardDied)
	if pid != strconv.Itoa(os.Getppid()) {
		os.Exit(128 + int(syscall.SIGKILL))
	}
	return signals, true
}
