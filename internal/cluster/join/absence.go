package join

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/words"
)

// Absence is nodes that a run can go on without, and why. As an error, it asks for another try without them.
type Absence struct {
	Nodes []string
	Why   string
	// Unsure says that the time ran out while other nodes were still calling in.
	Unsure bool
}

func (a Absence) Error() string { return a.Why }

// absentError says that nodes never called in.
type absentError string

func (e absentError) Error() string { return string(e) }

// TooFew is the error of a run that has fewer nodes left than it needs.
func TooFew(left, needed int, leftOut []Absence) error {
	text := fmt.Sprintf("%s can take part, and --min-nodes asks for %d", words.Count(left, "node"), needed)
	for _, absence := range leftOut[:min(len(leftOut), 3)] {
		text += "; " + absence.Why
	}
	return errors.New(text)
}

// nextAgentTimeout is how long to wait for the next agent.
// A launcher that has started none must leave time to try each host by a command of its own.
func (r *arrivals) nextAgentTimeout() time.Duration {
	if len(r.arrived) == 0 && !r.Deadline.IsZero() && r.PerHost() != nil {
		return min(r.Timeout, r.Deadline.Sub(r.began)*2/5)
	}
	return r.Timeout
}

// leaveOutAbsent goes on without the nodes that have not called in, if the run may, and if it is known which they are.
func (r *arrivals) leaveOutAbsent(ctx context.Context) error {
	absent := r.absent()
	if r.MinNodes == 0 || len(r.arrived) == 0 || len(r.unlisted) > 0 {
		return r.explainAbsence(ctx, absent)
	}
	byEnding := map[string][]int{}
	for _, host := range absent {
		_, ending := r.launched.Output(host)
		byEnding[ending] = append(byEnding[ending], host)
	}
	stillArriving := time.Since(r.latest) < max(r.latest.Sub(r.began), time.Second)
	for _, ending := range slices.Sorted(maps.Keys(byEnding)) {
		why := r.explainAbsence(ctx, byEnding[ending])
		for _, host := range byEnding[ending] {
			if !r.launched.GiveUp(host) {
				return why
			}
		}
		r.leftOut = append(r.leftOut, Absence{Nodes: r.names(byEnding[ending]), Why: why.Error(), Unsure: stillArriving && ending == ""})
	}
	return nil
}

// cutOff lists the nodes that reach no other, or that no other reaches.
// It lists none if they are half of all, since either half may then be at fault.
func cutOff(members []*member, reports []linkReport) (names []string) {
	reached := map[int]bool{}
	for _, report := range reports {
		for peer := range report.By {
			reached[peer] = true
		}
	}
	for i, m := range members {
		if len(reports[i].By) == 0 || !reached[i] {
			names = append(names, m.name)
		}
	}
	if 2*len(names) >= len(members) {
		return nil
	}
	return names
}
