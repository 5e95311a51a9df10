// Package watch is the watchdog around a program or a test suite that is not ours. It judges
// progress from outside, and ends a job only when nothing in it can be working.
package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/internal/watch/recorder"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// ID is that of the result for the whole command.
const ID = "WATCH"

// Flags are those of run's flags that a watch takes.
var Flags = []string{"stall", "timeout", "failover-wait", "out", "junit-dialect", "interface", "ports"}

// NewSettings returns the defaults of a watch. The job is somebody's work, so it has no
// time limit, and a filesystem gets more than the 15 minutes that a Lustre failover may take.
func NewSettings() *settings.Settings {
	s := settings.New()
	s.Timeout, s.FailoverWait = 0, 20*time.Minute
	s.Flags.Lookup("timeout").DefValue, s.Flags.Lookup("failover-wait").DefValue = "0", s.FailoverWait.String()
	return s
}

const (
	// launcherGrace is how long a launcher gets to end its ranks and remove its files.
	launcherGrace = 3 * time.Second
	drainTimeout  = 10 * time.Second
)

// errOutOfTime tells the tests that the whole command has reached --timeout.
var errOutOfTime = errors.New("the command is out of time")

// Options is the flags that only a watch has.
type Options struct {
	TestTimeout time.Duration // 0 is none
	// KillBackground ends the processes that a finished command leaves running.
	KillBackground bool
	Tracing        Tracing
}

// session is one watched command.
type session struct {
	Options
	command      []string
	suite        *suite
	output       commandOutput
	terminations []*termination // guarded by the suite's mutex
	// recording is nil without --trace, and mount without --against.
	recording *recorder.Recording
	mount     *reliance.Mount

	saving sync.Mutex // guards the run
	*run.Run
}

// Run runs the command under the watchdog, writes the reports and returns the
// exit code. With code 2 comes the cause, for the caller to print.
func Run(ctx context.Context, s *settings.Settings, options Options, command []string) (int, error) {
	orphaned, isWatchdog := guarded()
	if !isWatchdog {
		return guard(ctx)
	}
	return run.Do(ctx, s, run.Options{}, func(r *run.Run) error {
		w := &session{Options: options, Run: r, command: command, suite: &suite{interval: pollInterval(s.Stall)}}
		r.Results.Dir, r.Results.Hints, r.Results.Settings = s.Base, nil, map[string]string{"command": shellquote.Join(command...)}
		for _, limit := range []string{"stall", "timeout", "failover-wait"} {
			if s.Given(limit) { // a default is no limit, and must not become one when bisect runs this again
				r.Results.Settings[limit] = s.Flags.Lookup(limit).Value.String()
			}
		}
		if err := w.start(); err != nil {
			return err
		}
		go w.dieWithGuard(orphaned)
		defer w.saving.Lock() // A test's watchdog that is still stuck must not save over the last reports.
		return w.run(ctx)
	})
}

func (w *session) start() (err error) {
	s, cmd := w.suite, role.Program(context.Background(), w.command...)
	// Its own session keeps Ctrl-C from it until the evidence has been taken.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	recorded, err := w.startTrace()
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Env = os.Stdin, append(os.Environ(), recorded...)
	s.mu.Lock() // until there is a tree for ranks and output to refer to
	defer s.mu.Unlock()
	if nodes := w.Settings.Nodes; nodes.Interface != "" || nodes.Ports != (link.Ports{}) || strings.Contains(strings.Join(w.command, " "), " "+observe.RankCommand) {
		contact, err := s.listen(link.Choice(nodes.Interface), nodes.Ports)
		if err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, observe.ContactVariable+"="+contact)
	}
	stdout, outErr := w.output.pipeTo(os.Stdout, s.read)
	stderr, errErr := w.output.pipeTo(os.Stderr, s.read)
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if err := errors.Join(outErr, errErr); err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if s.tree, err = observe.StartTree(cmd); err == nil {
		s.root = s.newScope(0, nil)
	}
	return err
}

// dieWithGuard ends the command and this process once the guard has died. It leaves the
// reports as they are, since another run may have the folder by now.
func (w *session) dieWithGuard(orphaned <-chan os.Signal) {
	<-orphaned
	w.saving.Lock()
	w.output.muted.Store(true)
	tree := w.suite.tree
	tree.EndBranches(append(tree.Roots(), w.suite.launchers()...), launcherGrace)
	os.Exit(128 + int(syscall.SIGKILL))
}

// run watches the command, gives the verdicts and ends what is left. An error means that the command never ran.
func (w *session) run(ctx context.Context) error {
	s := w.suite
	tests, endTests := context.WithCancelCause(ctx)
	defer endTests(nil)
	s.supervise = func(sc *scope) { w.supervise(tests, sc, sc.gone) }
	surveying, stopSurveying := context.WithCancel(context.Background())
	surveyed := make(chan struct{})
	go func() { defer close(surveyed); s.follow(surveying) }()
	how := w.supervise(ctx, s.root, s.tree.Exited)
	stopSurveying()
	<-surveyed

	if how == exited && s.tree.Status() != 0 && output.SignalFollows(ctx) {
		how = interrupted
	}
	whole := report.Spec{ID: ID, Text: shellquote.Join(w.command...), Seconds: time.Since(w.Results.Started).Seconds()}
	if how == exited {
		w.output.flush(ctx)
		w.handleBackground(&whole)
		if code := s.tree.Status().ExitStatus(); (code == cmdline.CannotRun || code == cmdline.NotFound) && w.shellCouldNotRun() {
			return fmt.Errorf("cannot run %q", w.command[0])
		}
	} else {
		w.output.muted.Store(true) // what a launcher says of its killed ranks would mislead
		endTests(errOutOfTime)
		w.stopAll(ctx, how, &whole)
	}
	s.survey()
	procinfo.Within(drainTimeout, func() bool { s.supervising.Wait(); s.tracing.Wait(); return true })
	w.conclude(how, whole)
	return nil
}

// stopAll diagnoses and ends the whole command.
func (w *session) stopAll(ctx context.Context, how ending, whole *report.Spec) {
	s := w.suite
	if jobs, hasInner := s.contents(s.root); !hasInner && (len(jobs) == 0 || jobs[0].isCommand) {
		found := w.diagnoseAll(ctx, s.root, how)[0]
		found.ID, found.Text, found.Seconds = whole.ID, whole.Text, whole.Seconds
		*whole = found.Spec
	} else {
		if len(jobs) > 0 {
			w.record(ctx, s.root, how)
		}
		if how == interrupted {
			rule(whole, judge.Finding{Kind: judge.NotReached, Text: context.Cause(ctx).Error()}, "")
		} else {
			rule(whole, judge.Finding{Kind: judge.OutOfTime, Text: fmt.Sprint("the command reached --timeout ", w.Settings.Timeout)}, "")
		}
	}
	s.supervising.Wait()
	w.saving.Lock()
	if how == interrupted {
		w.Stopped(ctx, context.Cause(ctx).Error())
	}
	w.saving.Unlock()
	w.save(*whole) // in case we are killed in the clean-up

	left := s.allWrappers().end()
	if launchers := s.launchers(); len(launchers) > 0 { // The command's SIGTERM may not reach them, and they have files to remove.
		left = appendSurvivors(left, s.tree.EndBranches(append(launchers, s.tree.PID()), launcherGrace))
	}
	w.addSurvivors(whole, appendSurvivors(left, s.tree.End(launcherGrace)))
	w.output.drain(time.Second / 4)
}

func appendSurvivors(left []report.Survivors, pids []int) []report.Survivors {
	if len(pids) == 0 {
		return left
	}
	return append(left, report.Survivors{Node: observe.NodeName(), PIDs: words.Ranges(pids)})
}

// shellCouldNotRun tells a command that was not found from one that ran and gave the same status.
func (w *session) shellCouldNotRun() bool {
	text, _ := w.output.last()
	return strings.HasPrefix(text, "pfstest: ") && strings.Contains(text, w.command[0])
}

// handleBackground deals with what a command that has exited left running.
func (w *session) handleBackground(result *report.Spec) {
	t := w.suite.tree
	switch {
	case t.EmptyWithin(time.Second):
	case w.KillBackground:
		result.Add("ended", "%s, which the command left running", words.Count(len(t.All()), "background job"))
		output.AddSurvivors(result, appendSurvivors(nil, t.End(0))...)
	default:
		result.Add("not watched", "pid %s, which the command left running", words.Ranges(t.All()))
		w.output.handOver()
	}
	w.output.drain(drainTimeout)
}
