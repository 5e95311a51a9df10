package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/report"
)

// Calls are traces of the command as given. Either may be nil.
type Calls struct {
	Wrong, Right *report.Trace
	// Promised is the contract of the folder under test.
	Promised contract.Contract
	// Apart says that the ranks were put on different clients there.
	Apart bool
}

// The kinds of answer that a trace can give. They are stored in results.
const (
	raceInProgram = "race"
	notPromised   = "not-promised"
	promiseBroken = "promise-broken"
)

// Traces lists those that there are.
func (c Calls) Traces() []*report.Trace {
	return slices.DeleteFunc([]*report.Trace{c.Wrong, c.Right}, func(t *report.Trace) bool { return t == nil })
}

// Whole reports that a run was seen with nothing left out.
func (c Calls) Whole() bool {
	return slices.ContainsFunc(c.Traces(), func(t *report.Trace) bool { return len(t.Unseen) == 0 && t.Calls > 0 })
}

// partial reports that some run was not seen whole. What was missed may order two calls, or hold a race of its own.
func (c Calls) partial() bool {
	return slices.ContainsFunc(c.Traces(), func(t *report.Trace) bool { return len(t.Unseen) > 0 })
}

// race is the likeliest to be the cause. Decisive says that it came out one way in the run that went wrong, and not in
// the one that went right, and that both were seen whole.
func (c Calls) race() (_ *report.Race, decisive bool) {
	alike := func(a, b report.Call) bool { return a.Name == b.Name && a.Source == b.Source }
	var all []report.Race
	for _, t := range c.Traces() {
		all = append(all, t.Races...)
	}
	for i := 0; c.Wrong != nil && c.Right != nil && i < len(c.Wrong.Races); i++ {
		r := c.Wrong.Races[i]
		if r.Lost && !slices.ContainsFunc(c.Right.Races, func(other report.Race) bool {
			return other.Lost && alike(r.First, other.First) && alike(r.Second, other.Second)
		}) {
			return &r, r.Doubt == "" && !c.partial()
		}
	}
	if len(all) == 0 {
		return nil, false
	}
	return &all[max(slices.IndexFunc(all, func(r report.Race) bool { return r.Doubt == "" }), 0)], false
}

// needs has those that were put to the test, as their calls were on different clients.
func (c Calls) needs() (all []report.Need) {
	for _, t := range c.Traces() {
		for _, n := range t.Needs {
			if t != c.Wrong || len(t.Unseen) > 0 { // A process that was not seen may have made the difference.
				n.Broken = ""
			}
			if n.Crossed || n.Broken != "" {
				all = append(all, n)
			}
		}
	}
	slices.SortStableFunc(all, byWeight)
	return all
}

// byWeight puts a lock before other needs, since those may follow from its failing.
func byWeight(a, b report.Need) int {
	weight := func(n report.Need) string {
		return fmt.Sprint(n.Broken == "", n.Guarantee != "range-locks" && n.Guarantee != "flock", n.Doubt != "")
	}
	return cmp.Compare(weight(a), weight(b))
}

// unpromised is for a mount that died before the program could be traced there. It names what the program would lack even on a live one.
func (c Calls) unpromised() []report.Fact {
	if c.Right == nil || !c.Apart {
		return nil
	}
	for _, n := range slices.SortedStableFunc(slices.Values(c.Right.Needs), byWeight) {
		if safety, why := reliance.Promised("", c.Promised).Gives(n); safety == report.Unsafe {
			text := fmt.Sprintf("as traced in a run that went right, the program needs %s, which this mount does not promise: %s", n.Guarantee, why)
			return append([]report.Fact{{Label: "also", Text: text}}, reliance.Facts(n.Pair)...)
		}
	}
	return nil
}

// raced blames the program. That is only likely, unless the caller gives a certainty.
func (c Calls) raced(r *report.Race, reason string) answer {
	a := answer{blame: blame.Program, kind: raceInProgram, suspect: "it races", reason: reason, facts: reliance.Facts(r.Pair)}
	if a.doubt = r.Doubt; a.doubt == "" && c.partial() {
		a.doubt = "part of the program was not seen, and may order them"
	}
	a.doubt = cmp.Or(a.doubt, "no trace shows that this race is what went wrong")
	return a
}

// undecidedBy is for a race that leaves the answer open.
func undecidedBy(r *report.Race, format string, args ...any) answer {
	a := undecided(format, args...)
	a.facts = reliance.Facts(r.Pair)
	return a
}

// suspects has the needs that could explain the fault. One across clients cannot, if it comes on one client too.
func (e *Experiment) suspects(calls Calls) []report.Need {
	return slices.DeleteFunc(calls.needs(), func(n report.Need) bool { return n.Crossed && e.Persists(e.oneClient()) })
}

// byCalls is for a command that no setting mends, and that is not known to go wrong on the control folder. It reports false if the traces decide nothing.
func (e *Experiment) byCalls(c Circumstances) (_ answer, decided bool) {
	race, decisive := c.Calls.race()
	var mount *reliance.Mount
	unmet := e.suspects(c.Calls)
	if len(unmet) > 0 {
		mount = reliance.Measured("", c.CheckMount(reliance.Rows(unmet)...))
		unmet = slices.DeleteFunc(unmet, func(n report.Need) bool {
			safety, _ := mount.Gives(n)
			return n.Broken == "" && safety != report.Unsafe
		})
	}
	sure := race != nil && race.Doubt == ""
	switch {
	case len(unmet) > 0 && (unmet[0].Broken != "" && !decisive || !sure):
		return e.unmet(unmet, mount, c.Calls), true
	case len(unmet) > 0:
		return undecidedBy(race, "the program races, and it also needs %s, which this mount lacks: mend the race first", unmet[0].Guarantee), true
	case decisive:
		a := c.Calls.raced(race, "nothing orders these two calls, and in a run that went wrong the look came before the change")
		a.certainty = string(report.Sure) + ": that order is one that any filesystem may give, and the run that went right did not have it"
		return a, true
	case race == nil || !sure && !race.Lost:
		return answer{}, false
	}
	if doubt := e.notCleared(reliance.Measured("", c.CheckMount()), c.Calls); doubt != "" {
		return undecidedBy(race, "the program may race, but the mount is not cleared either: %s", doubt), true
	} else if e.Persists(e.oneClient()) {
		return c.Calls.raced(race, "nothing orders these two calls, and it goes wrong with all ranks on one client too"), true
	}
	return c.Calls.raced(race, "nothing orders these two calls, and the mount gives all that the other traced calls need"), true
}

// notCleared says why a mount may have a part in the fault, or is "".
func (e *Experiment) notCleared(mount *reliance.Mount, calls Calls) string {
	reasons := []string{mount.Doubt()}
	for _, n := range e.suspects(calls) {
		if safety, why := mount.Gives(n); safety != report.Safe {
			reasons = append(reasons, fmt.Sprintf("it needs %s, which is not known to be enough or to hold here (%s)", n.Guarantee, why))
		}
	}
	for _, t := range calls.Traces() {
		for _, capability := range t.Uses {
			_, why := mount.Has(capability)
			reasons = append(reasons, why)
		}
	}
	return cmp.Or(reasons...)
}

// caught is for a mount that has begun to hang, so that no spec can run. It reports whether a trace had already
// shown a fault of it, and nothing else explains the run that went wrong.
func (e *Experiment) caught(calls Calls) (answer, bool) {
	needs := slices.DeleteFunc(e.suspects(calls), func(n report.Need) bool { return n.Broken == "" })
	if _, decisive := calls.race(); decisive || len(needs) == 0 {
		return answer{}, false
	}
	return e.unmet(needs, reliance.Promised("", calls.Promised), calls), true
}

func (e *Experiment) oneClient() *Trial { return e.find(Placement, func(*Trial) bool { return true }) }

// unmet tells a mount that never promised what the program needs from one that broke its promise.
func (e *Experiment) unmet(needs []report.Need, mount *reliance.Mount, calls Calls) answer {
	n, oneClient := needs[0], e.oneClient()
	a := answer{blame: blame.Filesystem, kind: promiseBroken, guarantee: n.Guarantee, facts: reliance.Facts(n.Pair)}
	a.suspect = fmt.Sprintf("it broke its promise of %s", n.Guarantee)
	if safety, why := reliance.Promised("", calls.Promised).Gives(report.Need{Guarantee: n.Guarantee}); safety != report.Safe && n.Crossed {
		a.kind, a.suspect = notPromised, fmt.Sprintf("the program needs %s, which this mount does not promise", n.Guarantee)
		a.facts = append(a.facts, report.Fact{Label: "contract", Text: why})
	}
	if _, why := mount.Gives(n); n.Broken == "" {
		a.reason, a.doubt = fmt.Sprintf("these two calls rely on %s, and pfstest's own specs find that it does not hold here (%s)", n.Guarantee, why), "no trace caught the mount at it"
	} else {
		a.reason, a.doubt = "in a run that went wrong, "+n.Broken, "the runs on one client and on the control folder do not bear it out"
	}
	var others []string
	for _, other := range needs {
		if other.Guarantee != n.Guarantee && !slices.Contains(others, other.Guarantee) {
			others = append(others, other.Guarantee)
		}
	}
	if others != nil {
		a.facts = append(a.facts, report.Fact{Label: "also unmet", Text: strings.Join(others, ", ")})
	}
	remedies := mount.Remedies(n.Guarantee)
	if a.restsOn = slices.DeleteFunc([]*Trial{e.control(), oneClient}, func(t *Trial) bool { return !t.clean() }); oneClient.clean() {
		a.reason += "; it is right with all ranks on one client"
		remedies = append([]string{"keep all ranks on one client (measured with this program)"}, slices.DeleteFunc(remedies, func(r string) bool { return r == reliance.NoRemedy })...)
	}
	if a.facts = append(a.facts, report.Fact{Label: "remedy", Text: strings.Join(remedies, "\nor ")}); n.Broken != "" && len(a.restsOn) > 0 {
		a.doubt = ""
	}
	return a
}
