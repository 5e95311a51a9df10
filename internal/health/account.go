package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/health/culprit"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// topic is what one result of a health check is about.
type topic int

// Those from firstCheck on are in the order of culprit.Check.
const (
	starts topic = iota
	mounts
	targets
	firstCheck
	topics = firstCheck + topic(culprit.Speed) + 1
)

func topicOf(check culprit.Check) topic { return firstCheck + topic(check) }

var topicTexts = [topics]string{
	"every node starts", "every node has the same filesystem at the folder", "every target answers and takes files",
	"nodes write, sync, and read each other's files", "a reader that opens a file again sees its next version",
	"it sees that at once, even if it kept the file open", "fcntl locks hold between clients", "flock holds between clients",
	"no node or target is far slower than its peers",
}

// account gathers the findings of a check.
type account struct {
	report.Health
	findings [topics][]judge.Finding
	lines    [topics]namesByText
}

// add records a finding. Without a name it is about the whole filesystem.
func (a *account) add(about topic, f judge.Finding, text string, names ...string) {
	a.findings[about] = append(a.findings[about], f)
	a.lines[about].add(text, names...)
}

// note records what is worth knowing, and no fault.
func (a *account) note(about topic, text string, names ...string) {
	a.add(about, judge.Finding{Kind: judge.Observed}, text, names...)
}

func (a *account) undecided(about topic, f judge.Finding, text string, names ...string) {
	a.Undecided = true
	a.add(about, f, "undecided: "+text, names...)
}

// result has the judge rule on a topic. NotChecked is the reason, if any, why it cannot pass.
func (a *account) result(about topic, notChecked string) report.Spec {
	result := report.Spec{ID: fmt.Sprintf("HEALTH-%02d", about+1), Text: topicTexts[about], Level: report.Must}
	ruling := judge.Judge(judge.Outcome{Findings: a.findings[about]}, judge.Terms{Level: report.Must}, contract.Contract{})
	lines := a.lines[about].lines(": ")
	if result.Verdict = ruling.Verdict; len(lines) > 0 {
		result.Summary = lines[0]
		for _, line := range lines[1:] {
			result.Add("also", "%s", line)
		}
	} else if notChecked != "" {
		result.Verdict, result.Summary = judge.Verdict(judge.Unmet), notChecked
	}
	return result
}

// namesByText gathers the names that have the same text.
type namesByText struct {
	texts []string
	names map[string][]string
}

func (f *namesByText) add(text string, names ...string) {
	if f.names == nil {
		f.names = map[string][]string{}
	}
	if _, known := f.names[text]; !known {
		f.texts = append(f.texts, text)
	}
	f.names[text] = append(f.names[text], names...)
}

// lines writes each text after its names, the commonest first.
func (f *namesByText) lines(between string) (lines []string) {
	slices.SortStableFunc(f.texts, func(a, b string) int { return len(f.names[b]) - len(f.names[a]) })
	for _, text := range f.texts {
		lines = append(lines, strings.TrimPrefix(fold(f.names[text])+between+text, between))
	}
	return lines
}

// fold makes ranges of nodes, but not of targets or paths, whose numbers are hexadecimal.
func fold(names []string) string {
	if names = inOrder(names); slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "OST") || strings.Contains(name, "MDT") }) {
		return strings.Join(names, ", ")
	}
	return words.Nodes(names)
}

// inOrder sorts names so that n9 comes before n10, and drops repeats.
func inOrder(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return slices.Compact(names)
}
