// Package health is the coordinator's half of pfstest health. It has the fit
// clients run the trials that check/culprit plans, and has an answer by its
// deadline whatever they do.
package health

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/clients"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// DefaultTimeout allows for the start of the nodes, and for a round of retests that hang.
func DefaultTimeout(nodes int) time.Duration {
	if nodes == 1 {
		return 10 * time.Second
	}
	return 30*time.Second + time.Duration(nodes/50)*time.Second
}

// Check is one health check.
type Check struct {
	site     *run.Site
	nodes    int // that were asked for
	deadline time.Time
	*clients.Set

	driver  string
	targets []*target
	// gaps say which targets could not be listed, and problems are those of the whole check.
	gaps     []string
	problems []report.Spec
	series   []*series
	// badNodes is set once the check has been explained.
	badNodes []string
}

// New starts the local agent. Close must follow.
func New(s *settings.Settings, view *terminal.View) (*Check, error) {
	s.Ranks, s.Nodes.RanksPerNode = 1, 1
	site, err := run.NewSite(s, view)
	if err != nil {
		return nil, err
	}
	if !s.Given("timeout") {
		s.Timeout = DefaultTimeout(site.Planned())
	}
	return &Check{site: site, nodes: site.Planned()}, nil
}

// Run fills in the results, by the timeout after their start. An error means that nothing could be checked.
func (c *Check) Run(ctx context.Context, results *report.Run) error {
	c.deadline = results.Started.Add(c.site.Timeout)
	ctx, cancel := context.WithDeadlineCause(ctx, c.deadline, clients.ErrSilent)
	defer cancel()
	if err := c.site.StartUnlinked(ctx, results.Started.Add(c.site.Timeout/2)); err != nil {
		return err
	}
	// The patience leaves room for the survey, the first round and two rounds of retests to run out of it.
	c.Set = clients.Survey(ctx, c.site.Agents, c.site.Folders(), c.site.Settings, time.Until(c.deadline)/5)
	var working sync.WaitGroup
	working.Go(func() { c.LookAgain(ctx) })
	if len(c.Fit) > 0 && c.listTargets(ctx) {
		c.series = c.planSeries()
	}
	for _, s := range c.series {
		working.Go(func() { s.run(ctx) })
	}
	working.Wait()
	c.explain(results)
	return c.refusal()
}

// These are how long the scratch folder's removal, and then the agents' end, may run past the deadline.
const tidyTime, endTime = 200 * time.Millisecond, 500 * time.Millisecond

// Close removes the scratch folder, if there is time and the mount allows, and ends the agents.
func (c *Check) Close() (left []string) {
	if c.Set != nil {
		var sound *clients.Client
		if i := slices.IndexFunc(c.Fit, func(cl *clients.Client) bool { return !slices.Contains(c.badNodes, cl.Node) }); i >= 0 {
			sound = c.Fit[i]
		}
		ctx, cancel := context.WithTimeout(context.Background(), max(time.Until(c.deadline), 0)+tidyTime)
		defer cancel()
		left = c.Tidy(ctx, sound)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.site.Close()
	}()
	// Agents that are not waited for still kill their ranks, and a launcher is signalled when we exit.
	select {
	case <-ended:
	case <-time.After(max(time.Until(c.deadline.Add(endTime)), tidyTime)):
	}
	return left
}
