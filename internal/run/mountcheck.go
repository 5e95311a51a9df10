package run

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/run/task/servers"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Reasons for which a run cannot go on.
const (
	nodeLost    = "a node or a link is lost"
	mountDead   = "the mount does not answer"
	mountFails  = "the mount gives errors"
	setUpFailed = "the run could not be set up"
)

const failoverAdvice = "if that is a failover, --failover-wait waits it out"

// watch is Job.Watch, but it waits longer while a server is not answering.
// It returns Stalled, with the evidence, only if an inspection of the ranks confirms it.
func (s *Site) watch(ctx context.Context, job *jobs.Job, l limits, result *report.Spec) (jobs.Ending, diagnose.Scene) {
	var wait failoverWait
	defer func() {
		if wait.spent > 0 {
			result.Add("failover", "waited %s for a server that was not answering", words.Seconds(wait.spent))
		}
	}()
	for {
		if ending := job.Watch(ctx, l.Limits); ending != jobs.Stalled {
			return ending, diagnose.Scene{}
		}
		if s.waitsOutFailover(ctx, &wait, l, result.ID) {
			l.Hard += l.Stall
		} else if scene := job.Inspect(); !job.Moved() && !scene.MayBeStarved() {
			return jobs.Stalled, scene
		}
	}
}

// failoverWait is how much of --failover-wait one job has used.
type failoverWait struct {
	spent   time.Duration
	wasDown bool
}

// waitsOutFailover reports whether a stall is to be put down to a server that is not answering.
func (s *Site) waitsOutFailover(ctx context.Context, wait *failoverWait, l limits, id string) bool {
	if wait.spent >= l.failover {
		return false
	}
	asked := time.Now()
	down := s.serverDown(ctx)
	// A server that has just come back gets one more stall time to catch up.
	if down == "" && !wait.wasDown {
		return false
	}
	if wait.spent == 0 {
		s.View.Line("%s: %s; waiting up to %v", id, down, l.failover)
	}
	wait.wasDown = down != ""
	wait.spent += l.Stall + time.Since(asked)
	return true
}

// serverDown says which server is not answering, or returns "".
func (s *Site) serverDown(ctx context.Context) string {
	if down := s.diagnoseServers(ctx, s.OneRank(), servers.Stuck{Dir: s.Folder()}).Down; len(down) > 0 {
		return strings.Join(down, "; ")
	}
	if health := s.mountHealth(ctx); len(health.silent) > 0 && s.networked() {
		return "the mount's server " + s.serverName() + "is not answering " + words.Nodes(health.silent)
	}
	return ""
}

// serverName is the mount's source and a space, if that names a host as in "nfs1:/export", or else "".
func (s *Site) serverName() string {
	if s.Mount == nil || !strings.Contains(s.Mount.Source, ":") {
		return ""
	}
	return s.Mount.Source + " "
}

// networked reports that no local disk is behind the mount.
func (s *Site) networked() bool { return unix.Major(s.Agents.Nodes[0].Device) == 0 }

func (s *Site) diagnoseServers(ctx context.Context, node []int, at servers.Stuck) servers.Report {
	driver := servers.Driver(s.Mount, s.Driver, s.Folder())
	if driver == "" {
		return servers.Report{}
	}
	l := s.briefLimits("ask the servers")
	l.Stall = servers.Limit + time.Second
	reports, err := runTask(ctx, s, servers.Ask, servers.Query{Driver: driver, Stuck: at}, node, l)
	if err != nil {
		return servers.Report{NotSeen: "the servers' state: " + err.Error()}
	}
	return reports[0]
}

// TargetsOf names the Lustre targets that hold a range of a file.
func (s *Site) TargetsOf(ctx context.Context, file string, offset, length int64) []string {
	return s.diagnoseServers(ctx, s.OneRank(), servers.Stuck{Dir: s.Folder(), File: file, Offset: offset, Length: length}).Holders
}

// askServers adds what the filesystem's servers know of a hang.
func (s *Site) askServers(ctx context.Context, job *jobs.Job, finding diagnose.Conclusion, dir string, result *report.Spec) {
	if finding.Cause != report.CauseFilesystem && finding.Cause != report.CauseLock {
		return
	}
	at := servers.Stuck{Dir: s.Folder(), Offset: finding.Stuck.Offset, Length: finding.Stuck.Length}
	if finding.Stuck.File != "" {
		at.File = filepath.Join(dir, finding.Stuck.File)
	}
	for _, other := range finding.AlsoStuck {
		at.Others = append(at.Others, servers.Range{Offset: other.Offset, Length: other.Length})
	}
	answer := s.diagnoseServers(ctx, []int{job.Node(finding.StuckRank)}, at)
	result.Targets = answer.Holders
	if len(answer.Down) > 0 {
		answer.Down, result.ServerSilent = append(answer.Down, failoverAdvice), true
	}
	for _, fact := range []report.Fact{
		{Label: "layout", Text: answer.Layout},
		{Label: "server", Text: strings.Join(answer.Down, "; ")},
		{Label: "waiters", Text: strings.Join(answer.Waiters, "\n")},
		{Label: "not seen", Text: answer.NotSeen},
	} {
		if fact.Text != "" {
			result.Facts = append(result.Facts, fact)
		}
	}
}

// health sorts the nodes by what the mount did there.
type health struct {
	answering, silent, refusing []string
	refusal                     scratch.Problem
	remains                     report.Spec
}

func (s *Site) mountHealth(ctx context.Context) (h health) {
	nodes := s.Agents.OnePerNode()
	if len(nodes) == 0 {
		return h
	}
	job := s.Agents.Start(scratch.CheckMount.With(s.Scratch), nodes, false)
	ending := job.Watch(ctx, s.briefLimits("check that the mount answers").Limits)
	outcomes := job.Outcomes()
	s.end(job, &h.remains)
	if ending != jobs.AllFinished && ending != jobs.Stalled {
		return h // it tells nothing of the mount
	}
	for rank := range nodes {
		outcome, answered := outcomes[rank]
		problem, _ := scratch.CheckMount.Output(outcome)
		switch {
		case !answered || outcome.Ending != wire.Finished:
			h.silent = append(h.silent, job.NodeName(rank))
		case problem != "":
			h.refusing, h.refusal = append(h.refusing, job.NodeName(rank)), problem
		default:
			h.answering = append(h.answering, job.NodeName(rank))
		}
	}
	return h
}

// CheckMount adds to a result whether the mount still answers. It returns why no more can be run, or "".
func (s *Site) CheckMount(ctx context.Context, result *report.Spec) string {
	if s.dead != "" {
		return s.dead
	}
	h := s.mountHealth(ctx)
	var parts []string
	if len(h.answering) > 0 {
		parts = append(parts, "answers on "+words.Nodes(h.answering))
	}
	if len(h.refusing) > 0 {
		s.dead, parts = mountFails, append(parts, fmt.Sprintf("gives errors on %s (%s)", words.Nodes(h.refusing), h.refusal))
	}
	if len(h.silent) > 0 {
		s.dead, parts = mountDead, append(parts, "does not answer on "+words.Nodes(h.silent))
	}
	if len(parts) > 0 {
		result.Add("mount", "%s", strings.Join(parts, ", "))
	}
	if len(h.silent) > 0 && s.networked() {
		result.ServerSilent = true
		result.Add("server", "%sis not answering; %s", s.serverName(), failoverAdvice)
	}
	output.AddSurvivors(result, h.remains.Survivors...)
	return s.dead
}

// Abandon gives up on a site after a task went wrong, and adds what is known of the mount.
func (s *Site) Abandon(ctx context.Context, failed *TaskError) {
	stuck := failed.Diagnosis != nil && failed.Diagnosis.Cause == report.CauseFilesystem
	switch {
	case s.dead != "" || ctx.Err() != nil:
		return
	case stuck && s.ClientOf == nil: // it has answered nothing yet, so there is no need to check again
		s.dead = mountDead
	case stuck:
		s.CheckMount(ctx, &failed.Spec)
	}
	s.dead = cmp.Or(s.dead, setUpFailed)
}
