// Package judge gives verdicts. Ranks say what they saw as typed findings, and
// Judge weighs those against the spec's terms and the mount's contract.
package judge

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/report"
)

// Terms are what a spec asks for, and what it can tolerate. The zero value tolerates nothing.
type Terms struct {
	Level report.Level
	// Tolerated narrows what a SHOULD or INFO level, or an excuse, may cover.
	// If it is nil, as in a spec that was written before findings had kinds, it narrows nothing.
	Tolerated *Tolerance
	// Excuses are the departures that excuse the spec, on a mount that promised them.
	Excuses []contract.Departure
}

// Tolerance lists kinds of finding, and the errors among refusals.
type Tolerance struct {
	Kinds  []report.Kind
	Errnos []unix.Errno
}

// Names lists the kinds, and then the errors.
func (t Tolerance) Names() (names []string) {
	for _, kind := range t.Kinds {
		names = append(names, string(kind))
	}
	for _, errno := range t.Errnos {
		names = append(names, unix.ErrnoName(errno))
	}
	return names
}

func (t Tolerance) covers(f Finding) bool {
	return slices.Contains(t.Kinds, f.Kind) || f.Kind == report.Refusal && slices.Contains(t.Errnos, f.Errno)
}

// Outcome is what a spec came to, over all its ranks and phases.
type Outcome struct {
	Findings []Finding
	// Noted says that a rank made an observation, which an INFO spec has to.
	Noted bool
	// Took is compared with Expected, unless that is 0.
	Took, Expected time.Duration
}

// Ruling is a verdict and its grounds.
type Ruling struct {
	Verdict report.Verdict
	// Decisive is the index of the finding that decided, or -1.
	Decisive int
	// Excuse is the mount's own statement that turned a fail into a deviation.
	Excuse string
	// Intolerable names what was seen, if it is of a kind that fails at every level.
	Intolerable string
}

// Explain adds the decisive finding, and the grounds of its verdict, to a result.
func (r Ruling) Explain(f Finding, terms Terms, result *report.Spec) {
	result.Finding = f.Stored()
	if f.Kind != report.Unclassified {
		result.Add("finding", "%s", result.Finding)
	}
	if result.Source != "" {
		result.Add("source", "%s", result.Source)
	}
	switch {
	case r.Excuse != "":
		result.Add("documented", "%s", r.Excuse)
	case r.Intolerable != "" && terms.Level != report.Must:
		result.Add("level", "%s is a failure at every level", r.Intolerable)
	}
}

var fixedVerdicts = map[report.Kind]report.Verdict{
	Stalled: report.Hang, OutOfTime: report.Timeout, Died: report.Crash,
	Environment: report.Error, Harness: report.Error,
	Unmet: report.Skip, NoEvidence: report.Skip,
	Allowed: report.Deviation, Observed: report.Info,
}

// gravity orders the verdicts that findings can have. The gravest decides, and the first among equals.
var gravity = []report.Verdict{report.Skip, report.Info, report.Deviation, report.Error, report.Fail, report.Crash, report.Timeout, report.Hang}

// Graver reports whether one verdict outweighs another.
func Graver(a, b report.Verdict) bool { return slices.Index(gravity, a) > slices.Index(gravity, b) }

// Judge gives a spec its verdict.
func Judge(outcome Outcome, terms Terms, promised contract.Contract) Ruling {
	ruling := Ruling{Decisive: -1}
	for i, finding := range outcome.Findings {
		if next := judgeOne(finding, terms, promised); Graver(next.Verdict, ruling.Verdict) {
			ruling, ruling.Decisive = next, i
		}
	}
	switch {
	case ruling.Decisive >= 0:
	case terms.Level == report.Informative && !outcome.Noted:
		ruling.Verdict = report.Error
	case terms.Level == report.Informative:
		ruling.Verdict = report.Info
	case outcome.Expected > 0 && outcome.Took > outcome.Expected:
		ruling.Verdict = report.Slow
	default:
		ruling.Verdict = report.Pass
	}
	return ruling
}

// Verdict is Judge for one finding that nothing tolerates.
func Verdict(kind report.Kind) report.Verdict {
	return Judge(Outcome{Findings: []Finding{{Kind: kind}}}, Terms{}, contract.Contract{}).Verdict
}

// MayTolerate reports whether a finding is short of a fail, as far as its evidence is known.
func MayTolerate(f Finding, terms Terms, promised contract.Contract) bool {
	return judgeOne(f, terms, promised).Verdict.ExitCode(false) == report.ExitOK
}

func judgeOne(f Finding, terms Terms, promised contract.Contract) Ruling {
	if verdict, fixed := fixedVerdicts[f.Kind]; fixed {
		return Ruling{Verdict: verdict}
	}
	if what := f.intolerable(); what != "" {
		return Ruling{Verdict: report.Fail, Intolerable: what}
	}
	if terms.Tolerated != nil && !terms.Tolerated.covers(f) {
		return Ruling{Verdict: report.Fail}
	}
	switch excuse := excuse(promised, f, terms.Excuses); {
	case terms.Level == report.Informative:
		return Ruling{Verdict: report.Info}
	case excuse != "" || terms.Level == report.Should:
		return Ruling{Verdict: report.Deviation, Excuse: excuse}
	}
	return Ruling{Verdict: report.Fail}
}

// excuse returns the statement of the first departure that explains the finding, or "".
func excuse(c contract.Contract, f Finding, departures []contract.Departure) string {
	for _, departure := range departures {
		effects := departure.Effects()
		explains := f.Kind == report.Unclassified || Tolerance{effects.Kinds, effects.Errnos}.covers(f)
		if departure == contract.CloseToOpen && f.settled() && !f.overwritten() {
			explains = false
		}
		// A cached name may lead to another file than the one that this client changed.
		betweenClients := c.SeveralClients && (f.Clients != SameClient || departure == contract.CachedNames)
		if statement := c.Statement(departure, betweenClients); explains && statement != "" {
			return statement
		}
	}
	return ""
}
