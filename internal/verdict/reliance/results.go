package reliance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/guarantee"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// The findings against a traced program.
const (
	unordered report.Kind = "a race in the program"
	notGiven  report.Kind = "a guarantee that the program needs and the mount lacks"
)

// Judge gives a trace its answer, and returns a result for each need, race and piece of advice, and one for the whole. The mount may be nil.
func Judge(t *report.Trace, m *Mount) (results []report.Spec) {
	reasons := map[report.Safety][]string{}
	note := func(safety report.Safety, text string) {
		if !slices.Contains(reasons[safety], text) {
			reasons[safety] = append(reasons[safety], text)
		}
	}
	for i, r := range t.Races {
		results = append(results, raceResult(i, r))
		if r.Doubt == "" {
			note(report.Unsafe, "the program races")
		} else if reasons[report.Unsafe] == nil {
			note(report.NotChecked, "the program may race")
		}
	}
	for _, id := range guarantee.IDs() {
		alike := slices.DeleteFunc(slices.Clone(t.Needs), func(n report.Need) bool { return n.Guarantee != id })
		if len(alike) == 0 {
			continue
		}
		result, safety := needResult(alike, m)
		if results = append(results, result); safety == report.Unsafe {
			note(safety, "it needs "+id+", which that mount lacks")
		} else {
			note(safety, "it needs "+id+", which is not known to be enough or to hold there")
		}
	}
	for _, a := range t.Advice {
		results = append(results, adviceResult(a))
	}
	if t.Safety, t.Against = "", ""; m != nil {
		for _, capability := range t.Uses {
			note(m.Has(capability))
		}
		if m.doubt != "" {
			note(report.NotChecked, m.doubt)
		}
	}
	switch {
	case len(t.Unseen) > 0:
		note(report.NotChecked, "part of the program was not seen")
	case t.Calls == 0:
		note(report.NotChecked, "the program made no call under "+t.Folder)
	case t.Unfinished:
		note(report.NotChecked, "the traced run did not end well, so it may not have made all its calls")
	}
	return append(results, conclude(t, m, reasons[report.Unsafe], reasons[report.NotChecked]))
}

func conclude(t *report.Trace, m *Mount, unsafe, open []string) report.Spec {
	whole := report.Spec{ID: report.TraceID, Text: fmt.Sprintf("%s by %s under %s", words.Count(int(t.Calls), "call"), words.Count(t.Processes, "process"), t.Folder)}
	for _, what := range t.Unseen {
		whole.Add("not seen", "%s", what)
	}
	var f judge.Finding
	switch {
	case m == nil:
		f = judge.Finding{Kind: judge.Observed, Text: strings.Join(slices.Concat(unsafe, open, []string{needsInWords(t)}), "; ")}
	case unsafe != nil:
		f, t.Safety, t.Against = judge.Finding{Kind: notGiven, Text: strings.Join(unsafe, "; ")}, report.Unsafe, m.name
	case open != nil:
		f, t.Safety, t.Against = judge.Finding{Kind: judge.NoEvidence, Text: strings.Join(open, "; ")}, report.NotChecked, m.name
	default:
		t.Safety, t.Against = report.Safe, m.name
	}
	if m != nil {
		whole.Add("against", "%s", m.name)
	}
	rule(&whole, f, "traced call", t.Calls)
	return whole
}

func needsInWords(t *report.Trace) string {
	var ids []string
	for _, n := range t.Needs {
		ids = append(ids, n.Guarantee)
	}
	if ids == nil {
		return "no call that was seen needs a guarantee across clients"
	}
	return "across clients it needs " + strings.Join(slices.Compact(ids), ", ")
}

// rule takes a finding of no kind for a pass.
func rule(result *report.Spec, f judge.Finding, what string, times int64) {
	outcome := judge.Outcome{Caller: judge.Program, Checked: report.Checked{What: what, Times: int(times)}}
	if f.Kind != "" {
		outcome.Findings = []judge.Finding{f}
	}
	judge.Rule(result, outcome, judge.Terms{Level: report.Must}, contract.Contract{})
	result.Facts = slices.DeleteFunc(result.Facts, func(f report.Fact) bool { return f.Label == "finding" }) // The summary says that.
}

// Facts names a pair's calls.
func Facts(p report.Pair) []report.Fact {
	facts := []report.Fact{{Label: "first", Text: p.First.String()}, {Label: "second", Text: p.Second.String()}}
	if p.Between != "" {
		facts = append(facts, report.Fact{Label: "between", Text: p.Between})
	}
	if p.Count > 1 {
		facts = append(facts, report.Fact{Label: "like it", Text: words.Count(int(p.Count), "pair")})
	}
	return facts
}

func raceResult(i int, r report.Race) report.Spec {
	result := report.Spec{ID: fmt.Sprint("RACE-", i+1), Text: r.First.Short() + " and " + r.Second.Short(), Facts: Facts(r.Pair)}
	if r.Doubt != "" {
		rule(&result, judge.Finding{Kind: judge.Observed, Text: "it may be a race, but " + r.Doubt}, "", 0)
		return result
	}
	rule(&result, judge.Finding{Kind: unordered, Subject: r.First.Name + " and " + r.Second.Name, Text: "the program races: these two could come in either order"}, "", 0)
	blame.Assign(&result, blame.Program, "")
	return result
}

// needResult takes the needs of one guarantee, and shows the one that the mount meets least.
func needResult(alike []report.Need, m *Mount) (report.Spec, report.Safety) {
	n := alike[0]
	if m != nil {
		n = slices.MinFunc(alike, m.compare)
	}
	result := report.Spec{ID: "NEED-" + n.Guarantee, Text: guarantee.Text(n.Guarantee), Facts: Facts(n.Pair)}
	if n.Broken != "" {
		result.Add("as traced", "%s", n.Broken)
	}
	if m == nil {
		for _, doubted := range alike {
			if doubted.Doubt != "" {
				result.Add("may need", "%s, since for some pairs %s", doubted.SureWith, doubted.Doubt)
			}
		}
		rule(&result, judge.Finding{Kind: judge.Observed, Text: "the program relies on this, if the two are on different clients"}, "", 0)
		return result, report.Safe
	}
	var f judge.Finding
	safety, why := m.Gives(n)
	switch safety {
	case report.Unsafe:
		f = judge.Finding{Kind: notGiven, Subject: n.Guarantee, Text: "unsafe on different clients: " + why}
		result.Add("remedy", "%s", strings.Join(m.Remedies(n.Guarantee), "\nor "))
	case report.NotChecked:
		f = judge.Finding{Kind: judge.Observed, Text: "not known: " + why}
	}
	rule(&result, f, "pair", n.Count)
	return result, safety
}

func adviceResult(a report.Advice) report.Spec {
	result := report.Spec{ID: "CRASH-" + a.ID, Text: "advice, which has no part in the answer"}
	for _, call := range a.Calls {
		result.Add("call", "%s", call)
	}
	if a.Count > 1 {
		result.Add("like it", "%s", words.Count(int(a.Count), "case"))
	}
	rule(&result, judge.Finding{Kind: judge.Observed, Text: a.Text}, "", 0)
	return result
}

var ownID = regexp.MustCompile(`^(TRACE$|RACE-\d+$|NEED-|CRASH-)`)

// IsResult reports whether an id is one that Judge gives.
func IsResult(id string) bool { return ownID.MatchString(id) }
