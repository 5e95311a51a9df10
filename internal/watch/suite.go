package watch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/internal/watch/recorder"
	"github.com/pfstest/pfstest/internal/watch/testlog"
)

// surveyInterval is short, since a job that comes and goes between two surveys gets no result of its own.
const surveyInterval = 10 * time.Millisecond

// suite sorts the command's processes into scopes and jobs. A command that is one MPI job is the simplest suite.
type suite struct {
	// traceOrder is nil unless the command is traced.
	traceOrder *recorder.Order

	tree     *observe.Tree
	interval time.Duration
	// supervise watches a new scope until it has gone.
	supervise func(*scope)
	// These count the goroutines that may yet add to the results.
	supervising, tracing sync.WaitGroup

	mu        sync.Mutex
	root      *scope
	scopes    map[int]*scope // the live ones below the root, by pid
	live      map[int]*job
	jobs      []*job // all, in the order of their starts
	tests     []*scope
	wrappers  wrappers
	log       testlog.Log
	sawRunner bool
	loaded    []string // files of code
	ctestWas  string   // ctest's children and its running tests, at the last survey
}

func (s *suite) newScope(pid int, parent *scope) *scope {
	sc := &scope{pid: pid, parent: parent, gone: make(chan struct{}), inFilesystem: newStopwatch(s.interval)}
	sc.own = observe.New(s.tree, func() []int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.DeleteFunc(slices.Clone(sc.members), func(pid int) bool { return !s.tree.Alive(pid) })
	}, observe.IdentifyDescendant)
	go sc.own.Follow(sc.gone, s.interval, func(p observe.Poll) { s.note(sc, nil, p) })
	return sc
}

func (s *suite) newJob(pid int, line []string, sc *scope) *job {
	j := &job{
		pid: pid, line: line, folder: procinfo.Link(pid, "cwd"), scope: sc,
		gone: make(chan struct{}), isCommand: pid == s.tree.PID(), inFilesystem: newStopwatch(s.interval),
	}
	members := func() []int { return s.tree.Observable(pid) }
	if j.isCommand {
		members = func() []int { return s.tree.Observable(s.tree.Roots()...) }
	} else {
		s.jobs = append(s.jobs, j)
		s.tracing.Go(func() {
			status, known := s.tree.FollowExit(pid)
			s.mu.Lock()
			defer s.mu.Unlock()
			j.status, j.known = status, known
		})
	}
	j.observer = observe.New(s.tree, members, observe.IdentifyDescendant)
	go j.observer.Follow(j.gone, s.interval, func(p observe.Poll) { s.note(nil, j, p) })
	return j
}

// note takes what a poll found of a job or, if j is nil, of a scope's own processes.
func (s *suite) note(sc *scope, j *job, p observe.Poll) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j != nil {
		if sc = j.scope; p.InFileCall {
			j.inFilesystem.tick()
		}
	}
	if p.Moved {
		sc.watchdog.moved.Store(true)
	}
	for ; p.InFileCall && sc != nil; sc = sc.parent {
		sc.inFilesystem.tick()
	}
	for _, path := range p.Loaded {
		if !slices.Contains(s.loaded, path) {
			s.loaded = append(s.loaded, path)
		}
	}
}

func (s *suite) read(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.Read(line)
}

// follow keeps the scopes and jobs up to date.
func (s *suite) follow(ctx context.Context) {
	for {
		started := time.Now()
		if whole := s.survey(); whole {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(surveyInterval, 10*time.Since(started)), s.interval)):
		}
	}
}

// surveyResult is the scopes and jobs that one survey has found, by pid.
type surveyResult struct {
	scopes map[int]*scope
	jobs   map[int]*job
}

// survey walks the process tree, and updates the scopes and jobs. It reports whether the
// command is itself a launcher, in which case there is no more to find out.
func (s *suite) survey() (whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := surveyResult{map[int]*scope{}, map[int]*job{}}
	s.root.clear()
	for _, pid := range s.tree.Roots() {
		s.visit(c, pid, s.root)
	}
	for pid, sc := range s.scopes {
		if c.scopes[pid] == nil {
			sc.inFilesystem.stop()
			close(sc.gone)
		}
	}
	for pid, j := range s.live {
		if c.jobs[pid] == nil {
			j.ended = true
			j.inFilesystem.stop()
			j.scope.watchdog.newJob.Store(true)
			close(j.gone)
		}
	}
	s.scopes, s.live = c.scopes, c.jobs
	if whole = c.jobs[s.tree.PID()] != nil; whole {
		s.root.members = nil // the job has them all
	}
	return whole
}

func (sc *scope) clear() { sc.members, sc.jobs, sc.inner, sc.runner = nil, nil, 0, false }

func (s *suite) visit(c surveyResult, pid int, sc *scope) {
	if !s.tree.Alive(pid) || observe.IsWrapper(pid) {
		return
	}
	name := procinfo.Name(pid)
	if j := s.live[pid]; j != nil || cmdline.IsLauncher(name) {
		if j == nil {
			line := observe.CommandLine(pid)
			if line != nil && len(line) == 0 { // An exec sets the name before the arguments.
				return
			}
			j = s.newJob(pid, line, sc)
			sc.watchdog.newJob.Store(true)
		}
		c.jobs[pid], j.scope, sc.jobs = j, sc, append(sc.jobs, j)
		return
	}
	sc.members = append(sc.members, pid)
	children := procinfo.Children(pid)
	if procinfo.Name(pid) != name { // It may have become a launcher, whose children bear its name until their exec.
		return
	}
	if cmdline.IsRunner(name) {
		s.visitRunner(c, name, children, sc)
		return
	}
	// A shell may become the driver without a change of name, but not once it has started the test.
	if sc.pid != 0 && sc.harness == "" && len(children) > 0 && (cmdline.IsInterpreter(name) || name == "test-driver") {
		if test := automakeName(observe.CommandLine(pid)); test != "" {
			sc.harness, sc.test, sc.driver = testlog.Automake, test, pid
			s.tests, s.log.IsAutomake = append(s.tests, sc), true
		}
	}
	for _, child := range children {
		s.visit(c, child, sc)
	}
}

func (s *suite) visitRunner(c surveyResult, name string, children []int, sc *scope) {
	s.sawRunner, sc.runner = true, true
	for _, child := range children {
		if !s.tree.Alive(child) {
			continue
		}
		inner := s.scopes[child]
		if inner == nil {
			if inner = s.newScope(child, sc); name == "ctest" {
				inner.harness, s.tests = testlog.CTest, append(s.tests, inner)
			}
			s.supervising.Go(func() { s.supervise(inner) })
		}
		c.scopes[child], sc.inner = inner, sc.inner+1
		inner.clear()
		s.visit(c, child, inner)
	}
	if name == "ctest" && !sc.underCTest() {
		s.nameCTests(c, children)
	}
}

// nameCTests pairs ctest's children with the tests that it says are running: both are in the order of their
// starts. What it prints lags behind, so the two lists must have stayed the same since the last survey.
func (s *suite) nameCTests(c surveyResult, children []int) {
	running := s.log.Running()
	state := fmt.Sprint(children, running)
	if state == s.ctestWas && len(children) == len(running) {
		for i, child := range children {
			if sc := c.scopes[child]; sc != nil {
				sc.test = running[i]
			}
		}
	}
	s.ctestWas = state
}

// mayEnd reports whether a stuck scope cannot just be waiting for another.
func (s *suite) mayEnd(sc *scope) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.scopes {
		if sc.dependence() > 0 && other != sc && other.inner == 0 && (!other.stuck.Load() || other.dependence() < sc.dependence()) {
			return false
		}
	}
	return true
}

// contents is a scope's jobs, and whether there are scopes below it.
func (s *suite) contents(sc *scope) (jobs []*job, hasInner bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(sc.jobs), sc.inner > 0
}

// launchers lists the pids of the jobs that are running below the command.
func (s *suite) launchers() (pids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, j := range s.live {
		if !j.isCommand {
			pids = append(pids, pid)
		}
	}
	return pids
}
