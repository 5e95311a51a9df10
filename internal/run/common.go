package run

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/cluster/hostlist"
	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/run/task/servers"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// involved is the nodes and the targets that had a part in each result, by its id.
type involved struct{ nodes, targets map[string][]string }

// locateFinding notes which nodes had a part in a rank's finding and, on a mount with OSTs, which bytes of which file.
func (s *Site) locateFinding(job *jobs.Job, rank int, f *catalogue.Finding) {
	f.Nodes = []string{job.NodeName(rank)}
	if f.Wrong != nil {
		first := f.Wrong.Ranges[0]
		if f.File, f.Offset, f.Length = f.Wrong.File, first.Offset, first.Length; first.Writer >= 0 {
			f.Nodes = append(f.Nodes, job.NodeName(first.Writer))
		}
	} else if f.Errno != 0 && s.Mount.Driver == drivers.Lustre {
		for _, op := range job.Inspect().Ranks[rank].Flight.Ops {
			if op.Errno == f.Errno {
				f.File, f.Offset, f.Length = op.File, op.Offset, op.Length
			}
		}
	}
}

// noteInvolved is for a spec that a finding has decided, while its files are still there.
func (s *Site) noteInvolved(ctx context.Context, f catalogue.Finding, result *report.Spec) {
	s.involved.nodes[result.ID] = f.Nodes
	if result.Verdict == report.Fail && f.File != "" && s.Mount.Driver == drivers.Lustre {
		at := servers.Stuck{Dir: s.Folder(), File: filepath.Join(s.Scratch[0], result.ID, f.File), Offset: f.Offset, Length: f.Length}
		s.involved.targets[result.ID] = s.diagnoseServers(ctx, s.OneRank(), at).Holders
	}
}

// inCommon says which node, and which target, a run's failures share.
func (s *Site) inCommon(run *report.Run) (sentences []string) {
	var nodes, targets [][]string
	for _, result := range run.Specs {
		if result.ExitCode(run.Strict) == report.ExitOK {
			continue
		}
		var named []string
		for _, node := range slices.Concat(s.involved.nodes[result.ID], culpritNodes(result.Diagnosis)) {
			named = append(named, "node "+node)
		}
		nodes, targets = append(nodes, named), append(targets, s.involved.targets[result.ID])
	}
	if shared := judge.InCommon(nodes); shared != "" && len(run.Nodes) > 1 {
		sentences = append(sentences, shared)
	}
	if shared := judge.InCommon(targets); shared != "" {
		sentences = append(sentences, shared)
	}
	return sentences
}

func culpritNodes(d *report.Diagnosis) (names []string) {
	if d == nil {
		return nil
	}
	for _, group := range d.Groups {
		if list, err := hostlist.Parse(group.Nodes); err == nil && group.Culprit {
			names = append(names, list.Names()...)
		}
	}
	return names
}
