package launch

import (
	"slices"
	"strings"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
)

// Without returns the plan less some of its hosts.
func (p *Plan) Without(names []string) *Plan {
	rest := *p
	rest.List.Hosts = slices.DeleteFunc(slices.Clone(p.List.Hosts), func(h hostlist.Host) bool { return slices.Contains(names, h.Name) })
	return &rest
}

// mostSplit keeps a mistake that fails on every host from flooding a scheduler with commands.
const mostSplit = 256

// PerHost returns a plan in which a host that cannot start takes no other with it,
// as each has a command of its own. It is nil if that is no change, or cannot be done.
func (p *Plan) PerHost() *Plan {
	takesHosts := p.Kind != template || strings.Contains(p.Launcher, hostsField)
	if hosts := len(p.List.Hosts); p.perHost || !takesHosts || hosts < 2 || hosts > mostSplit {
		return nil
	}
	split := *p
	split.perHost = true
	return &split
}

// Retry starts a host's own process once more, if it has ended.
func (l *Launch) Retry(host int) {
	old := l.processOf(host)
	if !l.perHost || old.again == nil || old.running() {
		return
	}
	next, err := old.again()
	if old.again = nil; err == nil {
		l.processes[host], next.again = next, nil
	}
}

// GiveUp kills a host's own process, if it has one, and reports whether the other hosts can go on.
// They cannot if one process served all hosts and has ended, since their agents may have ended with it.
func (l *Launch) GiveUp(host int) (othersGoOn bool) {
	if l.perHost {
		l.processes[host].signal(syscall.SIGKILL)
	}
	return l.perHost || l.Serves(host)
}
