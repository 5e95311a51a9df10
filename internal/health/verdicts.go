package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/health/culprit"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// terms say what a check tolerates, if it fails with no culprit. One client that differs from its peers has no excuse.
var terms = [culprit.Checks]judge.Terms{
	culprit.Data:     {Level: report.Must},
	culprit.Fresh:    {Level: report.Must, Excuses: []contract.Departure{contract.NoCloseToOpen}},
	culprit.Coherent: {Level: report.Informative},
	culprit.Fcntl:    {Level: report.Must, Excuses: []contract.Departure{contract.LocalRangeLocks}},
	culprit.Flock:    {Level: report.Must, Excuses: []contract.Departure{contract.LocalFlock}},
}

// tooSlow is the finding against an outlier.
const tooSlow report.Kind = "far slower than its peers"

func (s *series) explain(a *account) {
	for _, found := range s.judgement.Culprits {
		if s.mayBeTheServers(found) {
			failure := found.Example.Outcomes[found.Check].Failure
			a.undecided(topicOf(found.Check), failure.Finding, failure.Text+"; with one client, a fault of the servers looks the same")
		} else {
			s.explainCulprit(a, found)
		}
	}
	for check := range culprit.Checks {
		s.explainRest(a, check)
	}
	for _, p := range s.judgement.SeemSlow() {
		a.note(topicOf(culprit.Speed), "it seemed slow, and there was no time to make sure", s.name(p))
	}
	s.explainUntried(a)
}

// blames reports that a target, or a path to it, is named.
func (s *series) blames(t *target) bool {
	return slices.ContainsFunc(s.judgement.Culprits, func(c culprit.Culprit) bool { return c.Target != culprit.None && s.on[c.Target] == t })
}

// mayBeTheServers reports a client that had no peer to be compared with, and a failure that need not be its own.
func (s *series) mayBeTheServers(found culprit.Culprit) bool {
	if len(s.Fit) > 1 || found.Client == culprit.None || found.Check == culprit.Speed {
		return false
	}
	failure := found.Example.Outcomes[found.Check].Failure
	wrongData := failure.Crossed == judge.AfterCloseAndOpen || failure.Kind == report.Junk
	return !wrongData && !s.Fit[0].Mount.Explains(failure.Errno)
}

func (s *series) explainCulprit(a *account, found culprit.Culprit) {
	switch {
	case found.Target == culprit.None:
		a.BadNodes = append(a.BadNodes, s.Fit[found.Client].Node)
	case found.Client == culprit.None:
		a.BadTargets = append(a.BadTargets, s.on[found.Target].Name)
	default:
		if path := (report.Path{Node: s.Fit[found.Client].Node, Target: s.on[found.Target].Name}); !slices.Contains(a.BadPaths, path) {
			a.BadPaths = append(a.BadPaths, path)
		}
	}
	if lag := found.Lag; found.Check == culprit.Speed {
		a.add(topicOf(found.Check), judge.Finding{Kind: tooSlow}, fmt.Sprintf("its quickest %s of %d took %v, and its peers' median is %v",
			lag.Call, lag.Samples, lag.Quickest.Round(10*time.Microsecond), lag.Usual.Round(time.Microsecond)), s.name(found.Party))
		return
	}
	failure, controls := *found.Example.Outcomes[found.Check].Failure, ""
	if found.Controls > 0 {
		controls = fmt.Sprintf(", and %d of %d controls", found.ControlsFailed, found.Controls)
	}
	if failure.Kind == judge.Environment { // A limit that only some clients meet, such as a read-only mount, is their fault.
		failure.Kind = report.Refusal
	}
	a.add(topicOf(found.Check), failure.Finding, fmt.Sprintf("%s (%d of %d retests failed%s)", failure.Text, found.Failed, found.Retests, controls), s.name(found.Party))
}

// claims holds what most of the clients document.
func (s *series) claims() contract.Contract {
	claims, count := contract.Contract{SeveralClients: len(s.Fit) > 1, Documented: map[contract.Departure]string{}}, map[contract.Departure]int{}
	for _, cl := range s.Fit {
		for trait, statement := range cl.Mount.Documented {
			if count[trait]++; 2*count[trait] > len(s.Fit) {
				claims.Documented[trait] = statement
			}
		}
	}
	return claims
}

// explainRest accounts for the failures that no culprit explains.
func (s *series) explainRest(a *account, check culprit.Check) {
	j := s.judgement
	failed := j.Unexplained[check]
	if len(failed) == 0 {
		return
	}
	var findings []judge.Finding
	involved := map[string]int{}
	for _, r := range failed {
		failure := r.Outcomes[check].Failure
		if findings = append(findings, failure.Finding); check >= culprit.Fcntl && failure.Unsupported() && j.Everywhere(check) {
			findings[len(findings)-1] = judge.Finding{Kind: judge.Allowed}
		}
		if involved[s.Fit[r.Writer].Name]++; r.Reader != r.Writer && !failure.Alone {
			involved[s.Fit[r.Reader].Name]++
		}
	}
	names := slices.SortedFunc(maps.Keys(involved), func(a, b string) int { return cmp.Or(involved[b]-involved[a], cmp.Compare(a, b)) })
	where := "most often with " + strings.Join(names[:min(len(names), 3)], ", ")
	if j.Everywhere(check) {
		where = "on every client"
	}
	ruling := judge.Judge(judge.Outcome{Findings: findings}, terms[check], s.claims())
	text, count := failed[ruling.Decisive].Outcomes[check].Failure.Text, fmt.Sprintf(" (in %d of %d trials, %s)", len(failed), j.Ran[check], where)
	switch ruling.Verdict {
	case report.Deviation:
		a.add(topicOf(check), judge.Finding{Kind: judge.Allowed}, text+"; "+cmp.Or(ruling.Excuse, "no client has such locks"))
	case report.Info:
		a.note(topicOf(check), text+count+"; pfstest run judges that")
	default:
		a.undecided(topicOf(check), findings[ruling.Decisive], text+count)
	}
}

// explainUntried keeps a client or a target that no trial reached from passing.
func (s *series) explainUntried(a *account) {
	clients, on := map[int]bool{}, map[int]bool{}
	for _, r := range s.judgement.Results {
		clients[r.Writer], on[r.Target] = true, true
	}
	late, why := judge.Finding{Kind: judge.OutOfTime}, "not checked, as the --timeout is too short for the mount's speed"
	for i, cl := range s.Fit {
		if !clients[i] {
			a.undecided(firstCheck, late, why, cl.Name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, t := range s.on {
		switch {
		case on[i] || t.Name == "":
		case s.elsewhere[t] != "":
			a.note(targets, "not written: "+s.elsewhere[t], t.Name)
		default:
			a.undecided(targets, late, why, t.Name)
		}
	}
}
