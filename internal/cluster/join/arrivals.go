package join

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/words"
)

// arrivals matches each agent that connects to a host of the list.
type arrivals struct {
	Request
	launched *launch.Launch
	arrived  []*member
	byHost   []*member // by host
	// unlisted holds the agents whose host name is not on the list.
	unlisted []*member
	leftOut  []Absence
	// began is when the launcher started, and latest when an agent last called in.
	began, latest time.Time
	pastDeadline  bool
}

// await returns when all agents have connected, when the launcher of the rest has ended, or on timeout.
func (r *arrivals) await(ctx context.Context, connected <-chan *member) error {
	r.began = time.Now()
	var deadline <-chan time.Time
	if !r.Deadline.IsZero() {
		deadline = time.After(time.Until(r.Deadline))
	}
	for len(r.arrived) < len(r.byHost) {
		absent := r.absent()
		if r.MinNodes > 0 { // A node gets a second chance before it is left out.
			for _, host := range absent {
				r.launched.Retry(host)
			}
		}
		if !slices.ContainsFunc(absent, r.launched.Serves) {
			return r.leaveOutAbsent(ctx)
		}
		waiting, stop := link.WithTimeout(ctx, r.nextAgentTimeout(), nil)
		over := false
		select {
		case m := <-connected:
			r.add(m)
		case <-r.launched.Exits:
		case <-waiting.Done():
			over = true
		case <-deadline:
			over, r.pastDeadline = true, true
		}
		if stop(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if over {
			return r.leaveOutAbsent(ctx)
		}
	}
	for i, host := range r.absent() {
		r.assign(host, r.unlisted[i])
	}
	return nil
}

func (r *arrivals) add(m *member) {
	r.arrived, r.latest = append(r.arrived, m), time.Now()
	if host, err := strconv.Atoi(m.HostID); err == nil && host >= 0 && host < len(r.byHost) && r.byHost[host] == nil {
		r.assign(host, m)
		return
	}
	name := cmp.Or(m.HostID, m.Hostname)
	for _, form := range []func(string) string{strings.TrimSpace, shortName} {
		for host, listed := range r.List.Hosts {
			if r.byHost[host] == nil && strings.EqualFold(form(listed.Name), form(name)) {
				r.assign(host, m)
				return
			}
		}
	}
	r.unlisted = append(r.unlisted, m)
}

func shortName(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return short
}

func (r *arrivals) assign(host int, m *member) {
	r.byHost[host], m.name, m.slots = m, r.List.Hosts[host].Name, r.List.Hosts[host].Slots
	if slices.Contains(r.unlisted, m) {
		m.name = m.Hostname // since its place in the list is only a guess
	}
}

func (r *arrivals) absent() (hosts []int) {
	for host, m := range r.byHost {
		if m == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (r *arrivals) names(hosts []int) (names []string) {
	for _, host := range hosts {
		names = append(names, r.List.Hosts[host].Name)
	}
	return names
}

func (r *arrivals) explainAbsence(ctx context.Context, absent []int) error {
	names := r.names(absent)
	text := "node " + shortList(names) + " never called in"
	if len(r.unlisted) > 0 {
		text = fmt.Sprintf("%d of the nodes %s never called in (%s did)", len(names)-len(r.unlisted), shortList(names), shortList(hostnames(r.unlisted)))
	}
	var unknown []string
	if !r.Kind.OwnNodeNames && !r.pastDeadline {
		unknown = unresolved(ctx, names)
	}
	if len(unknown) > 0 {
		text += "; the name " + shortList(unknown) + " does not resolve"
	}
	printed, ending := r.launched.Output(absent[0])
	if strings.Contains(printed, ErrNoSecret.Error()) {
		return fmt.Errorf("%s: %w", text, ErrNoSecret)
	}
	noProgram := strings.Contains(printed, r.Executable) || r.Kind.Quiet && ending == "" && len(unknown) == 0
	if ending == "" && r.pastDeadline {
		ending = fmt.Sprintf("is still running after %s, which is all that --timeout allows", words.Seconds(r.Deadline.Sub(r.began)))
	} else if ending == "" {
		ending = fmt.Sprintf("is still running after %v (--launch-timeout)", r.Timeout)
	} else {
		ending = "ended with " + ending
	}
	text += "; " + r.Program() + " " + ending
	if noProgram {
		text += "; every node must be able to run " + r.Executable
	}
	if printed = oneLine(printed); printed != "" {
		text += "; it said: " + printed
	}
	return absentError(text)
}

func hostnames(members []*member) (names []string) {
	for _, m := range members {
		names = append(names, m.Hostname)
	}
	return names
}

func shortList(names []string) string { return words.Cut(words.Nodes(names), 80) }

// oneLine shortens a launcher's output. If an agent printed an error, only that is kept.
func oneLine(printed string) string {
	var lines []string
	for line := range strings.Lines(printed) {
		if strings.Contains(line, "pfstest on ") {
			lines = []string{line}
			break
		}
		if strings.ContainsFunc(line, unicode.IsLetter) {
			lines = append(lines, line)
		}
	}
	printable := strings.FieldsFunc(strings.Join(lines, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return words.Cut(strings.Join(printable, " "), 400)
}

// unresolved lists the names that DNS does not know. It is used only to explain
// a failure, since a launcher may know names that the resolver does not.
func unresolved(ctx context.Context, names []string) []string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names = slices.Clone(names[:min(len(names), 32)])
	var looking sync.WaitGroup
	for i, name := range names {
		looking.Go(func() {
			if _, err := net.DefaultResolver.LookupHost(ctx, name[strings.Index(name, "@")+1:]); err == nil {
				names[i] = ""
			}
		})
	}
	looking.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
