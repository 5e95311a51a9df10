package health

import (
	"errors"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/health/culprit"
	"github.com/pfstest/pfstest/internal/run/clients"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

var refused = judge.Finding{Kind: report.Refusal}

// explain turns all that was seen into results.
func (c *Check) explain(run *report.Run) {
	a := &account{Health: report.Health{BadNodes: []string{}, BadTargets: []string{}, BadPaths: []report.Path{}, Undecided: c.problems != nil}}
	c.explainAbsent(a)
	c.explainTargets(a)
	for _, s := range c.series {
		s.explain(a)
	}
	a.BadNodes, a.BadTargets, a.Differences = inOrder(a.BadNodes), inOrder(a.BadTargets), c.differences()
	c.tabulate(a)
	for about := range topics {
		result := a.result(about, c.notChecked(about))
		result.CrossedClients = c.Caches() > 1
		run.Specs = append(run.Specs, result)
	}
	run.Health, run.Problems, run.Clients, run.Dir, run.LeftOut = &a.Health, c.problems, c.Caches(), c.site.Folder(), c.site.Absences()
	run.Nodes = c.site.DescribedNodes()
	if len(c.Fit) > 0 {
		m := c.Fit[0].Mount
		run.Mount = &report.Mount{Type: m.Type, Source: m.Source, Options: strings.Join(m.Options, ","), Driver: c.driver, ClientVersion: m.ClientVersion}
	}
}

// notChecked says why a topic cannot pass, or returns "".
func (c *Check) notChecked(about topic) string {
	ran := func(check culprit.Check) bool {
		return slices.ContainsFunc(c.series, func(s *series) bool { return s.judgement.Ran[check] > 0 })
	}
	switch check := culprit.Check(about - firstCheck); {
	case about == targets && len(c.targets) == 0:
		return "no targets are known"
	case about < firstCheck:
	case !ran(min(check, culprit.Fresh)):
		return "no trial got that far"
	case check == culprit.Speed && len(c.Fit) < 3 && len(c.series[0].on) < 3:
		return "it takes three clients or three targets to tell"
	case check > culprit.Fresh && check != culprit.Speed && c.Caches() == 1:
		return "it takes two clients to tell"
	case check == culprit.Coherent && !ran(check):
		return "no trial got that far"
	}
	return ""
}

// refusal is why nothing was checked, if the folder is of no use to any client.
func (c *Check) refusal() error {
	if slices.ContainsFunc(c.All, func(cl *clients.Client) bool { return cl.Unfit == nil || cl.Unfit.Kind != judge.Unmet }) {
		return nil
	}
	return errors.New(c.All[0].Unfit.Text)
}

// explainAbsent accounts for the nodes that took no part in the trials.
func (c *Check) explainAbsent(a *account) {
	for _, absence := range c.site.LeftOut {
		if absence.Unsure || c.nodes == 1 {
			a.undecided(starts, judge.Finding{Kind: judge.OutOfTime}, absence.Why)
		} else {
			a.BadNodes = append(a.BadNodes, absence.Nodes...)
			a.add(starts, refused, absence.Why)
		}
	}
	// A launcher may end all its agents when one dies.
	gone := len(slices.DeleteFunc(slices.Clone(c.All), func(cl *clients.Client) bool { return cl.Server.Gone() == nil }))
	usable := c.refusal() == nil
	for _, cl := range c.All {
		if cl.Unfit == nil {
			continue
		}
		f, about := judge.Finding{Kind: cl.Unfit.Kind}, mounts
		switch f.Kind {
		case judge.Unmet:
			f = refused
		case judge.Died:
			about = starts
		}
		compared := c.Trusted && usable && (f.Kind != judge.Died || 2*gone <= len(c.All))
		if sure := c.nodes == 1 && cl.Unfit.Own || compared; sure && !cl.Unfit.Doubtful {
			a.BadNodes = append(a.BadNodes, cl.Node)
			a.add(about, f, cl.Unfit.Text, cl.Name)
		} else {
			a.undecided(about, f, cl.Unfit.Text, cl.Name)
		}
	}
}

// explainTargets accounts for what the targets say of themselves.
func (c *Check) explainTargets(a *account) {
	for _, gap := range c.gaps {
		a.note(targets, gap)
	}
	for _, t := range c.targets {
		switch a.Targets = append(a.Targets, t.Name); {
		case t.down:
			a.BadTargets = append(a.BadTargets, t.Name)
			a.add(targets, refused, "it "+t.Trouble, t.Name)
		case t.doubted && !slices.ContainsFunc(c.series, func(s *series) bool { return s.blames(t) }):
			a.undecided(targets, refused, "to some clients it "+t.Trouble, t.Name)
		case t.Trouble != "" && !t.doubted:
			a.note(targets, "it "+t.Trouble, t.Name)
		}
	}
}
