package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/join"
	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Site is agents, and a scratch folder on the mount. Every command that uses
// the mount works through one.
type Site struct {
	*settings.Settings
	Agents *jobs.Agents
	View   *terminal.View
	// Scratch is the run's own folder, through each mount.
	Scratch []string
	Mount   *fsprobe.Result
	Library *report.Library // nil for our own engine
	// ClientOf numbers the filesystem client of each rank.
	ClientOf []int
	// Warning says that the folder is probably not on the mount that was meant, or is "".
	Warning string
	// LeftOut is the nodes that the run goes on without.
	LeftOut []join.Absence

	plan        *launch.Plan // nil for a run on this machine alone
	request     join.Request // that the nodes were started with
	engine      engine.Engine
	localFolder string   // for the engine, once it has asked for one
	folders     []string // the user's folder, through each mount
	made        bool
	// limitMet is the errno of a limit of the environment that the last spec or task met, or 0.
	limitMet unix.Errno
	involved involved
	failures []failure
	// dead says why no more can be run, or is "".
	dead string
}

// TaskError is a job that did not finish, outside any spec.
type TaskError struct {
	report.Spec
	// Steps has the step that each rank had reached, after a hang or a crash.
	Steps []string
}

func (t *TaskError) Error() string { return t.Summary }

// NewSite starts the local agent. It has not touched the mount yet.
func NewSite(s *settings.Settings, view *terminal.View) (*Site, error) {
	plan, err := planNodes(s)
	if err != nil {
		return nil, err
	}
	site := &Site{Settings: s, View: view, plan: plan, involved: involved{map[string][]string{}, map[string][]string{}}}
	site.folders = []string{s.Abs(cmp.Or(s.Dir, os.TempDir()))}
	if s.PeerDir != "" {
		site.folders = append(site.folders, s.Abs(s.PeerDir))
	}
	name := scratch.NewName()
	for _, folder := range site.folders {
		site.Scratch = append(site.Scratch, paths.Join(folder, name))
	}
	if site.Agents, err = jobs.StartLocal(s.Ranks, s.Transport, s.Wait); err != nil {
		return nil, err
	}
	ours := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, "PFSTEST_") })
	site.Agents.Env = append(ours, drivers.Variable+"="+s.Driver)
	return site, nil
}

// Folder is the user's folder, or the system's temporary one if none was given.
func (s *Site) Folder() string { return s.folders[0] }

// Folders is Folder through each mount.
func (s *Site) Folders() []string { return s.folders }

// Prepare starts the other nodes, makes the scratch folder, probes the mount and
// finds each rank's client. The error is a *TaskError, or else a cause for exit code 2.
func (s *Site) Prepare(ctx context.Context) error {
	if err := s.makeOnAllNodes(ctx); err != nil {
		return err
	}
	if err := s.findClients(ctx); err != nil {
		return err
	}
	probed, err := RunTask(ctx, s, "probe the mount", scratch.Probe, s.Scratch[0], s.OneRank())
	if err != nil {
		return err
	}
	if s.Mount = probed[0].Result; probed[0].Problem != "" {
		return fmt.Errorf("cannot use folder %q: %s", s.Folder(), probed[0].Problem)
	}
	return nil
}

func (s *Site) makeScratch(ctx context.Context) error {
	if err := s.locate(ctx); err != nil {
		return err
	}
	s.made = true // even if the call hangs, it may have been made
	order := scratch.Order{Path: s.Scratch[0], Owner: scratch.Self(s.Scratch[0])}
	problems, err := RunTask(ctx, s, "make the scratch folder", scratch.Make, order, s.OneRank())
	if err != nil {
		return err
	}
	if problems[0] != "" {
		s.made = false
		return fmt.Errorf("%s", problems[0])
	}
	return nil
}

func (s *Site) findClients(ctx context.Context) error {
	views, err := RunTask(ctx, s, "find the scratch folder on each node", scratch.Visit, s.Scratch, s.Agents.OnePerNode())
	if err != nil {
		return err
	}
	var blind []string
	var problem scratch.Problem
	for index, node := range s.Agents.Nodes {
		node.Device = views[index][0].Device
		for _, view := range views[index] {
			if view.Problem != "" {
				blind, problem = append(blind, node.Name), view.Problem
			}
		}
	}
	if blind != nil {
		return fmt.Errorf("node %s %s", words.Nodes(blind), problem)
	}
	numbers := map[string]int{}
	for rank, node := range s.Agents.AllRanks() {
		client := views[node][rank%len(s.Scratch)].Client
		if _, known := numbers[client]; !known {
			numbers[client] = len(numbers)
		}
		s.ClientOf = append(s.ClientOf, numbers[client])
	}
	return nil
}

// Clients is how many separate clients of the filesystem the ranks use.
func (s *Site) Clients() int {
	if len(s.ClientOf) == 0 {
		return 0
	}
	return slices.Max(s.ClientOf) + 1
}

// OneRank places a single rank, on the first node that is not lost.
func (s *Site) OneRank() []int {
	nodes := s.Agents.OnePerNode()
	return nodes[:min(len(nodes), 1)]
}

// RunTask runs a task that is not a spec, under the watchdog, and returns each
// rank's output. If it does not finish, the error is a *TaskError.
func RunTask[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int) ([]Out, error) {
	l := s.limits(what, s.scaled(s.Timeout))
	l.dir = s.Scratch[0]
	return runTask(ctx, s, what, task, in, nodeOf, l)
}

func runTask[In, Out any](ctx context.Context, s *Site, what string, task rank.Task[In, Out], in In, nodeOf []int, limits limits) ([]Out, error) {
	failure := &TaskError{Spec: report.Spec{ID: "RUN", Text: what, Verdict: report.Error}}
	if len(nodeOf) == 0 {
		failure.Summary = "no node is left"
		return nil, failure
	}
	job := s.Agents.Start(task.With(in), nodeOf, false)
	finished := s.supervise(ctx, job, limits, &failure.Spec)
	if failure.Verdict == report.Hang || failure.Verdict == report.Crash {
		for _, rank := range job.Inspect().Ranks {
			failure.Steps = append(failure.Steps, rank.Flight.Step)
		}
	}
	s.end(job, &failure.Spec)
	if !finished {
		return nil, failure
	}
	outputs := make([]Out, len(nodeOf))
	for rank, outcome := range job.Outcomes() {
		var err error
		if outputs[rank], err = task.Output(outcome); err != nil {
			failure.Summary = fmt.Sprintf("rank %d's answer cannot be read: %v", rank, err)
			return nil, failure
		}
	}
	return outputs, nil
}

// Close removes the scratch folder, if the mount allows, and ends the agents.
// It takes no context, since it has to run after an interrupt too.
func (s *Site) Close() {
	defer s.Agents.Close()
	s.removeLocalFolder()
	if !s.made {
		return
	}
	why := s.dead
	if why != mountDead {
		const what = "remove the scratch folder"
		problems, err := runTask(context.Background(), s, what, scratch.Remove, s.Scratch[0], s.OneRank(), s.briefLimits(what))
		if err != nil {
			why = err.Error()
		} else {
			why = string(problems[0])
		}
	}
	if why != "" {
		s.View.Line("%s may be left (%s): remove it later with pfstest clean", s.Scratch[0], why)
	}
}
