// Package library runs generated programs of any language in the processes of a site's MPI library.
package library

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/library/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Program is one that has been planned. Each of its ranks gives a result of the type R.
type Program[R any] interface {
	comparable
	Needs() Needs
	// Inputs has one for each of the job's ranks that takes part. File gives a rank of the program its path, and that as the library is given it.
	Inputs(file func(rank int) (path, name string)) map[int]wire.Input
	// Judge takes the results by the job's ranks. It lacks some if one has ended the job.
	Judge(map[int]R) (*explore.Failure, error)
}

// Needs is what a program takes to run.
type Needs struct {
	Ranks int
	// Bytes, in memory and on disk, stands for its time. Small says that no call has much to move or to work out.
	Bytes  int64
	Small  bool
	Traits []string
}

// InjectsError is the trait of a program that makes one rank's I/O fail.
const InjectsError = "io-error"

// Launcher keeps the library's processes from one program to the next, since launching them takes about a second.
type Launcher[P Program[R], R any] struct {
	Site   *run.Site
	Helper helper.Program
	Serve  rank.Task[task.Setup, task.Answer[R]]
	// Name tells its folders from those of another launcher.
	Name string
	// Memory is that of the first node, once a job has started.
	Memory int64

	job             *run.Rounds // nil while none is running
	size            int
	folder          string // the job's, as a name in the scratch folder
	stale           string
	launches, files int
	// only is the one program that the latest job has run, or the zero value if it has run several.
	only P
	// history has the traits of the programs that the latest job has run.
	history [][]string
	// slowest is the longest time that a recent program took.
	slowest time.Duration
}

// Round says how to run a program.
type Round struct {
	Title   string
	Size    int // of the job, if one has to be started
	Folders []string
	// Local keeps a new job on the first node.
	Local bool
	// A quick round ends a program as soon as it is late, unless it waits for the mount and mountCounts is set.
	quick, mountCounts, shrinking bool
	// libraryStall, if set, replaces --stall while no rank waits for the filesystem.
	libraryStall time.Duration
}

// Close ends the library's processes.
func (l *Launcher[P, R]) Close() { l.end(&report.Spec{}) }

func (l *Launcher[P, R]) end(result *report.Spec) {
	if l.job != nil {
		l.job.End(result)
	}
	l.job = nil
}

// Nodes spreads that many ranks over the nodes.
func (l *Launcher[P, R]) Nodes(ranks int, local bool) []int {
	all, nodeOf := l.Site.Agents.AllRanks(), make([]int, ranks)
	for rank := 0; rank < ranks && !local; rank++ {
		nodeOf[rank] = all[rank*len(all)/ranks]
	}
	return nodeOf
}

func (l *Launcher[P, R]) launch(ctx context.Context, with Round) error {
	l.Close()
	l.launches++
	l.size, l.folder = with.Size, fmt.Sprint(l.Name, "-", l.Site.Seed, "-", l.launches)
	setup := task.Setup{Helper: l.Helper, Folder: filepath.Join(with.Folders[0], l.folder), Stale: l.stale}
	setup.Helper.Hosts, l.stale = nil, setup.Folder
	// Some launchers can only give each node as many ranks.
	nodes := min(len(l.Site.Agents.Nodes), with.Size)
	nodeOf := l.Nodes(min((with.Size+nodes-1)/nodes*nodes, max(len(l.Site.ClientOf), with.Size)), with.Local)
	for _, node := range nodeOf {
		setup.Helper.Hosts = append(setup.Helper.Hosts, l.Site.Agents.Nodes[node].Name)
	}
	l.job = l.Site.StartRounds(l.Serve.With(setup), nodeOf)
	_, err := l.await(ctx, run.Job{Title: with.Title, Caller: judge.Library})
	return err
}

// await returns the ranks' results. If the job has ended without one, the error says why.
func (l *Launcher[P, R]) await(ctx context.Context, j run.Job) (map[int]R, error) {
	outcomes, err := l.job.Await(ctx, j)
	if err != nil {
		l.job = nil
		return nil, err
	}
	results := map[int]R{}
	for rank, outcome := range outcomes {
		answer, err := l.Serve.Output(outcome)
		if err != nil {
			return nil, err
		}
		if results[rank] = answer.Result; outcome.EndsJob() && answer.Stopped == "" {
			l.Close()
			return map[int]R{rank: answer.Result}, nil
		} else if outcome.EndsJob() {
			failure := run.NewTaskError(j.Title, answer.Stopped, answer.Why)
			l.end(&failure.Spec)
			return nil, failure
		} else if rank == 0 {
			l.Memory = answer.Memory
		}
	}
	return results, nil
}

// patience is how long a quick round waits. It follows the speed of the mount and the load of the nodes.
func (l *Launcher[P, R]) patience(n Needs, shrinking bool) time.Duration {
	const least, most, slowestRate = 200 * time.Millisecond, time.Minute, 20 << 20 // bytes a second
	limit := least + 3*l.slowest + time.Duration(n.Ranks)*20*time.Millisecond
	if !shrinking {
		limit *= 2
	}
	return limit + min(most, time.Duration(float64(n.Bytes)/slowestRate*float64(time.Second)))
}

// Play runs one program, and returns what was wrong with it.
func (l *Launcher[P, R]) Play(ctx context.Context, p P, with Round) (*explore.Failure, error) {
	n := p.Needs()
	if l.job == nil || l.size < n.Ranks {
		with.Size = max(with.Size, n.Ranks)
		if err := l.launch(ctx, with); err != nil {
			return nil, err
		}
		l.only, l.history = p, nil
	} else if l.only != p {
		l.only = *new(P)
	}
	l.files, l.history = l.files+1, append(l.history, n.Traits)
	inputs := p.Inputs(func(rank int) (path, name string) {
		path = filepath.Join(with.Folders[rank%len(with.Folders)], l.folder, fmt.Sprint("file-", l.files))
		return path, l.Helper.FileName(path)
	})
	start := time.Now()
	l.job.Resume(inputs)
	if with.quick && l.job.Overdue(ctx, run.Job{Title: with.Title, Limit: l.patience(n, with.shrinking)}) && (!with.mountCounts || !l.job.WaitsForMount()) {
		l.Close()
		late := &explore.Failure{Symptom: explore.Hang, Late: true, Seen: fmt.Sprintf("a program has not ended after %v", time.Since(start).Round(time.Millisecond))}
		judge.Record(&late.Result, judge.Finding{Kind: judge.Observed, Text: late.Seen})
		return late, nil
	}
	job := run.Job{Title: with.Title, LibraryStall: with.libraryStall, Caller: judge.Library, InjectsError: slices.Contains(n.Traits, InjectsError)}
	if n.Small { // a library may also loop for ever over calls that succeed
		job.Limit = min(l.Site.Timeout, l.Site.Stall+firstStall)
	}
	results, err := l.await(ctx, job)
	if f, ok := explore.Stuck(err); ok {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	if l.slowest -= l.slowest / 20; n.Small && l.job != nil {
		l.slowest = max(l.slowest, time.Since(start))
	}
	f, err := p.Judge(results)
	if f != nil {
		f.Slow = !n.Small && time.Since(start) > time.Second/4
	}
	return f, err
}

// Full is the error for a full mount, which is nobody's fault, or nil for any other errno.
func Full(errno syscall.Errno) error {
	if errno == syscall.ENOSPC || errno == syscall.EDQUOT {
		return fmt.Errorf("%s: give a lower --max-bytes", judge.OfError(errno).Limit())
	}
	return nil
}
