package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/join"
	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/words"
)

// planNodes returns nil for a run on this machine alone.
func planNodes(s *settings.Settings) (*launch.Plan, error) {
	options := s.Nodes
	options.SharesNodes = cmp.Or(s.EngineName, engine.OwnName) != engine.OwnName
	if s.Dir == "" && options.Launcher+options.Hosts+options.Hostfile == "" {
		options.Launcher = launch.Local // other nodes would not see the temporary folder
	}
	plan, err := options.Plan(launch.Surroundings{Getenv: os.Getenv, ReadHostfile: func(path string) (hostlist.List, error) {
		content, err := output.ReadFile(s.Abs(path), min(s.Stall, briefStall))
		if err != nil {
			return hostlist.List{}, err
		}
		return hostlist.Read(bytes.NewReader(content))
	}})
	if err != nil || plan != nil {
		return plan, err
	}
	if s.MinNodes > 1 {
		return nil, fmt.Errorf("--min-nodes asks for %d nodes, and there is only this one: name more with --hosts", s.MinNodes)
	}
	if perNode := options.RanksPerNode; perNode > 0 && !s.Given("ranks") {
		s.Ranks = perNode
	} else if perNode > 0 && s.Ranks > perNode {
		return nil, fmt.Errorf("%d ranks do not fit on 1 node at %d per node: name more with --hosts", s.Ranks, perNode)
	}
	if s.Ranks > transport.MaxRanksPerNode {
		return nil, fmt.Errorf("%d ranks on one node: the limit is %d", s.Ranks, transport.MaxRanksPerNode)
	}
	return nil, checkProcessLimit(s.Ranks)
}

// makeOnAllNodes makes the scratch folder, and has the planned nodes take over from the local agent.
func (s *Site) makeOnAllNodes(ctx context.Context) error {
	if s.plan == nil {
		return s.makeScratch(ctx)
	}
	request := join.Request{Executable: role.Executable(), Secret: link.NewSecret(), Ranks: s.Ranks, RanksGiven: s.Given("ranks"), MinNodes: s.MinNodes}
	// What go test builds is in a folder that other nodes do not see.
	hidden := strings.Contains(request.Executable, "/go-build")
	if !hidden && !s.plan.NeedsSecretFile() {
		if err := s.startNodes(ctx, request); err == nil {
			return s.makeScratch(ctx)
		} else if !errors.Is(err, join.ErrNoSecret) {
			return err
		}
	}
	if err := s.makeScratch(ctx); err != nil {
		return err
	}
	return s.startNodesFromScratch(ctx, request, hidden)
}

// startNodesFromScratch is for nodes that need the executable or the secret from the scratch folder, which only we can read.
func (s *Site) startNodesFromScratch(ctx context.Context, request join.Request, withExecutable bool) error {
	request.SecretFile = filepath.Join(s.Scratch[0], "probe-secret")
	files := []scratch.Staged{{Path: request.SecretFile, Content: []byte(request.Secret)}}
	if withExecutable {
		request.Executable = filepath.Join(s.Scratch[0], "probe-executable")
		files = append(files, scratch.Staged{Path: request.Executable, Executable: true})
	}
	for _, file := range files {
		switch err := Change(ctx, s, "write a file for the other nodes", scratch.Stage, file); {
		case IsUnfinished(err):
			return err
		case err != nil && file.Executable:
			return fmt.Errorf("cannot pass the test's executable to the other nodes (%w): build it in a shared folder with go test -c", err)
		case err != nil:
			return fmt.Errorf("cannot pass the run's secret to the other nodes: %w", err)
		}
	}
	err := s.startNodes(ctx, request)
	for _, file := range files { // Agents run from memory.
		if err == nil {
			_, err = Task(ctx, s, "remove a file that the other nodes have read", scratch.Unstage, file.Path, s.OneRank())
		}
	}
	return err
}

// Planned is how many nodes the site is to have.
func (s *Site) Planned() int {
	if s.plan == nil {
		return 1
	}
	return len(s.plan.List.Hosts)
}

// StartUnlinked starts whichever nodes it can by a time, for tasks whose ranks do not talk to each other.
func (s *Site) StartUnlinked(ctx context.Context, deadline time.Time) error {
	if s.plan == nil {
		return nil
	}
	if s.plan.NeedsSecretFile() {
		return fmt.Errorf("%s needs a working mount to start the nodes: choose another --launcher, such as ssh", s.plan.Program())
	}
	return s.gather(ctx, join.Request{Executable: role.Executable(), Secret: link.NewSecret(), MinNodes: max(s.MinNodes, 1), Deadline: deadline, Unlinked: true})
}

// startNodes starts the nodes for a run.
func (s *Site) startNodes(ctx context.Context, request join.Request) (err error) {
	if s.MinNodes > 0 {
		err = s.startFitNodes(ctx, request)
	} else {
		err = s.gather(ctx, request)
	}
	if err == nil {
		s.request, s.Ranks = request, len(s.Agents.AllRanks())
	}
	return err
}

// gather has the plan's nodes take over from the present agents.
func (s *Site) gather(ctx context.Context, request join.Request) error {
	if s.Planned() < request.MinNodes {
		return join.TooFew(s.Planned(), request.MinNodes, s.LeftOut)
	}
	request.Plan = s.plan
	gathered, err := join.Gather(ctx, request)
	if err != nil {
		return err
	}
	s.leaveOut(gathered.LeftOut...)
	s.replaceAgents(jobs.New(gathered.Nodes, s.Transport, s.Wait, gathered.Stop))
	return nil
}

func (s *Site) replaceAgents(agents *jobs.Agents) {
	agents.Env = s.Agents.Env
	s.Agents.Close()
	s.Agents = agents
}

// nodesShown is how many nodes' addresses the terminal gets. The results have them all.
const nodesShown = 4

// showNodes tells which launcher and which addresses were chosen.
func (s *Site) showNodes() {
	if s.plan == nil {
		return
	}
	var parts []string
	for _, node := range s.Agents.Nodes[:min(len(s.Agents.Nodes), nodesShown)] {
		parts = append(parts, strings.TrimSuffix(node.Name+" at "+node.Address, " at "))
	}
	if more := len(s.Agents.Nodes) - len(parts); more > 0 {
		parts = append(parts, words.Count(more, "other"))
	}
	s.View.Line("started by %s: %s", s.plan.Program(), strings.Join(parts, ", "))
}
