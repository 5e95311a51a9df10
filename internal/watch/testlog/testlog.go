// Package testlog reads what CTest and Automake's test harness print. The harness has the
// last word on a test that ends by itself, since only it knows which failures are expected.
package testlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/report"
)

// Harness is a program that runs tests and reports on each.
type Harness string

// The harnesses.
const (
	CTest    Harness = "ctest"
	Automake Harness = "make check"
)

// Result is what a harness said of one test.
type Result struct {
	Harness Harness
	Name    string
	Verdict report.Verdict
	Said    string // such as "Failed" or "XFAIL"
	Seconds float64
	Output  string // what ctest --output-on-failure printed

	provisional bool // ctest --repeat may run it again
}

// Log takes a suite's output line by line.
type Log struct {
	ctest, automake []Result
	running         []started
	// IsAutomake says that lines such as "PASS: x" are Automake's. Any program may print them.
	IsAutomake bool
	inReplay   bool // of test-suite.log, as under VERBOSE=1
	inOutput   bool // of the last of ctest's results
}

type started struct{ number, name string }

const outputLimit = 16 << 10

var (
	colour       = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)
	ctestStart   = regexp.MustCompile(`^ +Start +(\d+): (.+?)(?: \(run \d+/\d+\))?$`)
	ctestEnd     = regexp.MustCompile(`^ *(\d+/\d+ +)?(?:Test|MemCheck) +#(\d+): .*?(?:\.* +(Passed)|\.*((?:Subprocess [a-z]+|Child aborted)?\*\*\*.*?))(?: +([\d.]+) sec)?$`)
	ctestSummary = regexp.MustCompile(`^\d+% tests passed`)
	automakeEnd  = regexp.MustCompile(`^(PASS|XFAIL|SKIP|FAIL|XPASS|ERROR): (\S.*)$`)
)

// Read takes one line, without its line feed.
func (l *Log) Read(line string) {
	line = strings.TrimRight(colour.ReplaceAllString(line, ""), "\r")
	if m := ctestStart.FindStringSubmatch(line); m != nil {
		l.running = append(slices.DeleteFunc(l.running, func(s started) bool { return s.number == m[1] }), started{m[1], m[2]})
		l.inOutput = false
		return
	}
	if m := ctestEnd.FindStringSubmatch(line); m != nil && l.endCTest(m[2], m[3]+m[4], m[5], m[1] == "") {
		return
	}
	switch m := automakeEnd.FindStringSubmatch(line); {
	case ctestSummary.MatchString(line):
		l.inOutput = false
	case l.inOutput:
		last := &l.ctest[len(l.ctest)-1]
		last.Output += line + "\n"
		last.Output = last.Output[max(len(last.Output)-outputLimit, 0):]
	case strings.HasPrefix(line, "Testsuite summary"):
		l.IsAutomake, l.inReplay = true, false
	case strings.HasPrefix(line, "   ") && strings.HasSuffix(line, "test-suite.log"):
		l.inReplay = true
	case m != nil && !l.inReplay:
		verdict := map[string]report.Verdict{"PASS": report.Pass, "XFAIL": report.Pass, "SKIP": report.Skip}[m[1]]
		if verdict == "" {
			verdict = report.Fail
		}
		l.automake = append(l.automake, Result{Harness: Automake, Name: m[2], Verdict: verdict, Said: m[1]})
	}
}

// endCTest goes by the test's number, since the line may cut its name short.
func (l *Log) endCTest(number, said, seconds string, provisional bool) (known bool) {
	i := slices.IndexFunc(l.running, func(s started) bool { return s.number == number })
	if i < 0 {
		return false
	}
	said = strings.TrimSuffix(strings.Join(strings.Fields(strings.ReplaceAll(said, "***", " ")), " "), ":")
	r := Result{Harness: CTest, Name: l.running[i].name, Verdict: report.Fail, Said: said, provisional: provisional}
	r.Seconds, _ = strconv.ParseFloat(seconds, 64)
	switch first, _, _ := strings.Cut(said, " "); {
	case first == "Passed":
		r.Verdict = report.Pass
	case first == "Skipped" || strings.HasPrefix(said, "Not Run (Disabled)"):
		r.Verdict = report.Skip
	case first == "Timeout":
		r.Verdict = report.Timeout
	case first != "Failed" && strings.Contains(said, "Exception"):
		r.Verdict = report.Crash
	}
	l.running = slices.Delete(l.running, i, i+1)
	l.ctest = append(slices.DeleteFunc(l.ctest, func(old Result) bool { return old.provisional && old.Name == r.Name }), r)
	l.inOutput = r.Verdict != report.Pass && r.Verdict != report.Skip
	return true
}

// Running names the tests that ctest has started and not yet reported, in the order of their starts.
func (l *Log) Running() (names []string) {
	for _, s := range l.running {
		names = append(names, s.name)
	}
	return names
}

// Heard reports whether a harness's lines reach this log.
func (l *Log) Heard(h Harness) bool {
	return h == CTest && len(l.ctest)+len(l.running) > 0 || h == Automake && l.IsAutomake && len(l.automake) > 0
}

// Results lists the tests that have ended.
func (l *Log) Results() []Result {
	if l.IsAutomake {
		return slices.Concat(l.ctest, l.automake)
	}
	return slices.Clone(l.ctest)
}
