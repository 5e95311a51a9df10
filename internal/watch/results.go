package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/watch/testlog"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// The suite's mutex is held for all in this file.

// testName leaves out the number and the text that Automake adds for each check of a TAP test.
func testName(r testlog.Result) string {
	if r.Harness == testlog.Automake {
		name, _, _ := strings.Cut(r.Name, " ")
		return name
	}
	return r.Name
}

// testResults has a result for each test that a harness reported, and for each job that none covers.
// succeeded says that the command has exited with 0.
func (w *session) testResults(succeeded bool) (results []report.Spec) {
	s, unclaimed, reported := w.suite, slices.Clone(w.terminations), map[string]int{}
	slow := map[string]string{}
	for _, test := range s.tests {
		if summary := test.inFilesystem.slow(w.Settings.Stall); summary != "" {
			slow[test.test] = summary
		}
	}
	for _, r := range s.log.Results() {
		result, name := w.reportedResult(r, slow), testName(r)
		if i := slices.IndexFunc(unclaimed, func(x *termination) bool { return x.test != nil && x.ID == name && x.after <= reported[name] }); i >= 0 {
			ended := unclaimed[i].Spec
			ended.ID, ended.Text, ended.Output = result.ID, result.Text, result.Output
			result, unclaimed = ended, slices.Delete(unclaimed, i, i+1)
		}
		results, reported[name] = append(results, result), reported[name]+1
	}
	for _, x := range unclaimed {
		results = append(results, x.Spec)
	}
	for _, j := range s.jobs {
		if test := j.scope.enclosingTest(); j.ended && !j.stopped && (test == nil || !s.log.Heard(test.harness)) {
			results = append(results, w.jobResult(j, test, succeeded))
		}
	}
	numberRepeatedIDs(results)
	return results
}

// numberRepeatedIDs appends "#2", "#3" and so on to repeated ids. It goes in the order of the
// command lines, so that a job has the same id in each run.
func numberRepeatedIDs(results []report.Spec) {
	order := make([]*report.Spec, len(results))
	for i := range results {
		order[i] = &results[i]
	}
	slices.SortStableFunc(order, func(a, b *report.Spec) int { return strings.Compare(a.Text, b.Text) })
	taken := map[string]int{ID: 1}
	for _, result := range order {
		if taken[result.ID]++; taken[result.ID] > 1 {
			result.ID += fmt.Sprint("#", taken[result.ID])
		}
	}
}

func (w *session) reportedResult(r testlog.Result, slow map[string]string) report.Spec {
	result := report.Spec{ID: r.Name, Text: "a test of " + string(r.Harness), Seconds: r.Seconds}
	rule(&result, judge.Finding{Kind: r.Kind, Subject: r.Said, Text: string(r.Harness) + " says: " + r.Said}, slow[r.Name])
	if result.Flaky = r.Kind == "" && r.Earlier != ""; result.Flaky {
		result.Add("flaky", "it passed in try %d; of an earlier one, %s said: %s", r.Tries, r.Harness, r.Earlier)
	}
	if result.Flaky || result.Verdict.ExitCode(false) != report.ExitOK {
		result.Repeat = w.repeatOf(&scope{harness: r.Harness, test: r.Name}, nil)
	}
	if strings.TrimSpace(r.Output) != "" {
		result.Output = []report.Output{{Rank: native.NoRank, Text: r.Output}}
	}
	for _, test := range w.suite.tests {
		if r.Harness == testlog.Automake && test.test == r.Name { // it prints no times
			result.Seconds = test.inFilesystem.lifetime().Seconds()
		}
	}
	return result
}

func (w *session) jobResult(j *job, test *scope, succeeded bool) report.Spec {
	result := report.Spec{ID: cmdline.ProgramOf(j.line), Text: j.text(), Seconds: j.inFilesystem.lifetime().Seconds()}
	if test != nil && test.test != "" {
		result.ID = test.test
	}
	judgeExit(&result, "the job", j.status, j.inFilesystem.slow(w.Settings.Stall))
	switch {
	case !j.known:
		rule(&result, judge.Finding{Kind: judge.Observed, Text: "the job's exit status could not be seen; that takes ptrace"}, "")
	case j.status != 0 && succeeded: // as for a test that is meant to fail
		rule(&result, judge.Finding{Kind: judge.Observed, Text: result.Summary + ", which the command did not count as a failure"}, "")
	case j.status != 0:
		result.Repeat = w.repeatOf(test, j)
	}
	return result
}

func judgeExit(result *report.Spec, what string, status syscall.WaitStatus, slow string) {
	var f judge.Finding
	switch {
	case status.Signaled():
		f = judge.Finding{Kind: judge.Died, Text: what + " was killed by " + unix.SignalName(status.Signal())}
	case status.ExitStatus() != 0:
		result.ExitStatus = status.ExitStatus()
		f = judge.Finding{Kind: judge.Exited, Subject: fmt.Sprint("status ", result.ExitStatus), Text: fmt.Sprintf("%s exited with status %d", what, result.ExitStatus)}
	}
	rule(result, f, slow)
}

// rule has the judge rule on one run of the user's. A finding of no kind means that it ended well, by its own account.
func rule(result *report.Spec, f judge.Finding, slow string) {
	outcome := judge.Outcome{Caller: judge.Program, Checked: report.Checked{What: "reported success", Times: 1}, Waited: slow}
	if f.Kind != "" {
		outcome.Findings = []judge.Finding{f}
	}
	judge.Rule(result, outcome, judge.Terms{}, contract.Contract{})
}

func (j *job) text() string {
	redact.Learn(j.line)
	return shellquote.Join(j.line...)
}

// allResults combines the command's own result with those of its tests. A command that is only one
// job has one result. A suite's own result is left out if its tests' results explain its exit status.
func (w *session) allResults(whole report.Spec) []report.Spec {
	s := w.suite
	succeeded := whole.Verdict.Passed()
	tests := w.testResults(succeeded)
	isSuite := s.sawRunner || len(s.log.Results()) > 0
	explained := succeeded || whole.Verdict == report.Fail && slices.ContainsFunc(tests, func(t report.Spec) bool { return t.ExitCode(false) != report.ExitOK })
	switch {
	case !isSuite && len(s.jobs) == 1 && len(w.terminations) == 1:
		only := w.terminations[0].Spec
		only.ID, only.Text, only.Seconds, only.Repeat, only.Output = whole.ID, whole.Text, whole.Seconds, w.repeat(w.command), whole.Output
		if whole.Diagnosis == nil {
			output.AddSurvivors(&only, whole.Survivors...)
		}
		return []report.Spec{only}
	case !isSuite && len(s.jobs) <= 1 && len(w.terminations) == 0:
		return []report.Spec{whole}
	case isSuite && explained && len(tests) > 0 && whole.Survivors == nil:
		return tests
	}
	return append(tests, whole)
}

// repeatOf is the command that runs one test or job again. Either may be nil.
func (w *session) repeatOf(test *scope, j *job) string {
	switch {
	case test != nil && test.harness == testlog.CTest && test.test != "" && filepath.Base(w.command[0]) == "ctest":
		return w.repeat(append(slices.Clone(w.command), "-R", "^"+regexp.QuoteMeta(test.test)+"$"))
	case j != nil && j.folder != w.Settings.Base && j.folder != "":
		return "cd " + words.Quote(j.folder) + " && " + w.repeat(j.line)
	case j != nil:
		return w.repeat(j.line)
	}
	return w.repeat(w.command)
}

func (w *session) repeat(command []string) string {
	line := []string{os.Args[0], "watch"}
	if strings.Contains(line[0], "/") && !slices.Equal(command, w.command) {
		line[0] = w.Settings.Abs(line[0])
	}
	for _, name := range Flags {
		if name != "out" && w.Settings.Given(name) {
			line = append(line, "--"+name, w.Settings.Flags.Lookup(name).Value.String())
		}
	}
	if w.TestTimeout > 0 {
		line = append(line, "--test-timeout", w.TestTimeout.String())
	}
	if t := w.Tracing; t.Folder != "" {
		line = append(line, "--trace", w.Settings.Abs(t.Folder))
	}
	line = slices.Concat(line, []string{"--"}, command)
	for i, word := range line {
		line[i] = words.Quote(word)
	}
	return strings.Join(append(provenance.Assignments(), line...), " ")
}
