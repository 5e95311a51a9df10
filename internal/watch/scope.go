package watch

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/internal/watch/testlog"
)

// scope is processes that may wait for each other, and so are judged together: one test of
// ctest, one recipe of make, or the command without those. The suite's mutex guards its fields.
type scope struct {
	pid      int // of its first process; 0 for the command's own scope
	parent   *scope
	gone     chan struct{}
	own      *observe.Observer // of the members
	watchdog watchdog

	members []int // the processes that belong to no job
	jobs    []*job
	inner   int  // the number of scopes below it
	runner  bool // a member is make or ctest

	harness testlog.Harness // that it is a test of, or ""
	test    string          // that test's name, if known
	driver  int             // the pid of Automake's test-driver, which must live to report

	inFilesystem stopwatch
	// stuck is set while the last inspection says that it is hung, and onLock if for a file lock.
	stuck, onLock atomic.Bool
}

// job is one use of an MPI launcher.
type job struct {
	pid      int
	line     []string
	folder   string
	scope    *scope
	observer *observe.Observer
	gone     chan struct{}
	// isCommand says that the launcher is the watched command itself.
	isCommand bool

	inFilesystem stopwatch
	// The suite's mutex guards the rest.
	status       syscall.WaitStatus
	known, ended bool
	stopped      bool // by us
}

// enclosingTest is the nearest scope, from this one up, that is a harness's test. It may be nil.
func (sc *scope) enclosingTest() (test *scope) {
	for ; sc != nil; sc = sc.parent {
		if sc.test != "" {
			return sc
		}
		if test == nil && sc.harness != "" {
			test = sc
		}
	}
	return test
}

func (sc *scope) underCTest() bool {
	return sc != nil && (sc.harness == testlog.CTest || sc.parent.underCTest())
}

// dependence says how likely it is that a scope only waits for another. Of several stuck scopes,
// those with the lowest value are ended first. One with 0 is ended whatever the others do.
func (sc *scope) dependence() int {
	switch {
	case sc.runner: // as a make that waits for a free slot
		return 2
	case sc.onLock.Load() || len(sc.jobs) == 0 && sc.enclosingTest() == nil:
		return 1
	}
	return 0
}

// automakeName reads a test's name from the command line of Automake's test-driver, or returns "".
func automakeName(line []string) string {
	i := slices.Index(line, "--test-name")
	if i < 0 || i+1 == len(line) || !slices.ContainsFunc(line, func(word string) bool { return strings.HasPrefix(word, "--trs-file") }) {
		return ""
	}
	return line[i+1]
}
