package mpi

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/mpi/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// launcher keeps the library's processes from one program to the next, since launching them takes about a second.
type launcher struct {
	site   *run.Site
	helper helper.Program

	job             *run.Rounds // nil while none is running
	size            int
	folder          string // the job's, as a name in the scratch folder
	stale           string
	launches, files int
	// only is the one program that the latest job has run, or nil if it has run several.
	only *mpiprog.Plan

	standard, memory int64
	// slowest is the longest time that a recent program took.
	slowest time.Duration
}

// round says how to run a program.
type round struct {
	title   string
	size    int // of the job, if one has to be started
	folders []string
	// local keeps a new job on the first node.
	local bool
	// A quick round ends a program as soon as it is late, unless it waits for the mount and mountCounts is set.
	quick, mountCounts, shrinking bool
	// libraryStall, if set, replaces --stall while no rank waits for the filesystem.
	libraryStall time.Duration
}

// faultOf is nil for a hang or a crash.
func faultOf(f *explore.Failure) *mpiprog.Fault {
	fault, _ := f.Detail.(*mpiprog.Fault)
	return fault
}

func stuck(f *explore.Failure) bool { return f.Symptom == explore.Hang || f.Symptom == explore.Crash }

func (r *launcher) ranOnly(plan *mpiprog.Plan) bool { return r.only != nil && r.only == plan }

// Close ends the library's processes.
func (r *launcher) Close() { r.end(&report.Spec{}) }

func (r *launcher) end(result *report.Spec) {
	if r.job != nil {
		r.job.End(result)
	}
	r.job = nil
}

// place spreads that many ranks over the nodes.
func (r *launcher) place(ranks int, local bool) []int {
	all, nodeOf := r.site.Agents.AllRanks(), make([]int, ranks)
	for rank := 0; rank < ranks && !local; rank++ {
		nodeOf[rank] = all[rank*len(all)/ranks]
	}
	return nodeOf
}

func (r *launcher) launch(ctx context.Context, with round) error {
	r.Close()
	r.launches++
	r.size, r.folder = with.size, fmt.Sprint("mpi-", r.site.Seed, "-", r.launches)
	setup := task.Setup{Helper: r.helper, Folder: filepath.Join(with.folders[0], r.folder), Stale: r.stale}
	setup.Helper.Hosts, r.stale = nil, setup.Folder
	nodeOf := r.place(with.size, with.local)
	for _, node := range nodeOf {
		setup.Helper.Hosts = append(setup.Helper.Hosts, r.site.Agents.Nodes[node].Name)
	}
	r.job = r.site.StartRounds(task.Serve.With(setup), nodeOf)
	answers, err := r.await(ctx, run.Job{Title: with.title, Caller: judge.Library})
	if err == nil {
		r.memory = answers[0].Memory
	}
	return err
}

// await returns the ranks' answers. If the job has ended instead, the error says why.
func (r *launcher) await(ctx context.Context, j run.Job) (map[int]task.Answer, error) {
	outcomes, err := r.job.Await(ctx, j)
	if err != nil {
		r.job = nil
		return nil, err
	}
	answers := map[int]task.Answer{}
	for rank, outcome := range outcomes {
		if answers[rank], err = task.Serve.Output(outcome); err != nil {
			return nil, err
		}
		if answer := answers[rank]; outcome.EndsJob() {
			failure := run.NewTaskError(j.Title, answer.Stopped, answer.Why)
			r.end(&failure.Spec)
			return nil, failure
		}
	}
	return answers, nil
}

// patience is how long a quick round waits. It follows the speed of the mount and the load of the nodes.
func (r *launcher) patience(plan *mpiprog.Plan, shrinking bool) time.Duration {
	const least, most, slowestRate = 300 * time.Millisecond, time.Minute, 20 << 20 // bytes a second
	limit := least + 3*r.slowest + time.Duration(plan.Ranks)*20*time.Millisecond
	if !shrinking {
		limit *= 2
	}
	return limit + min(most, time.Duration(float64(plan.Memory+plan.Disk)/slowestRate*float64(time.Second)))
}

// run runs one program, and returns what was wrong with it.
func (r *launcher) run(ctx context.Context, plan *mpiprog.Plan, with round) (*explore.Failure, error) {
	if r.job == nil || r.size < plan.Ranks {
		if err := r.launch(ctx, with); err != nil {
			return nil, err
		}
		r.only = plan
	} else if r.only != plan {
		r.only = nil
	}
	r.files++
	inputs, inJob := map[int]wire.Input{}, make([]int, plan.Ranks)
	for rank := range inJob {
		if inJob[rank] = rank; plan.Reversed {
			inJob[rank] = plan.Ranks - 1 - rank
		}
		path := filepath.Join(with.folders[rank%len(with.folders)], r.folder, fmt.Sprint("file-", r.files))
		inputs[inJob[rank]] = task.NewRound(plan, rank, path, r.helper.FileName(path))
	}
	start := time.Now()
	r.job.Resume(inputs)
	if with.quick && r.job.Overdue(ctx, run.Job{Title: with.title, Limit: r.patience(plan, with.shrinking)}) && (!with.mountCounts || !r.job.WaitsForMount()) {
		r.Close()
		late := &explore.Failure{Symptom: explore.Hang, Late: true, Seen: fmt.Sprintf("a program has not ended after %v", time.Since(start).Round(time.Millisecond))}
		judge.Record(&late.Result, judge.Finding{Kind: judge.Observed, Text: late.Seen})
		return late, nil
	}
	job := run.Job{Title: with.title, LibraryStall: with.libraryStall, Caller: judge.Library, InjectsError: slices.Contains(plan.Traits, "io-error")}
	if plan.Small() { // a library may also loop for ever over calls that succeed
		job.Limit = min(r.site.Timeout, r.site.Stall+firstStall)
	}
	answers, err := r.await(ctx, job)
	if f, ok := explore.Stuck(err); ok {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	if r.slowest -= r.slowest / 50; plan.Small() {
		r.slowest = max(r.slowest, time.Since(start))
	}
	played := make([]task.Played, plan.Ranks)
	for rank := range played {
		played[rank], r.standard = answers[inJob[rank]].Played, answers[inJob[rank]].Standard
	}
	fault, err := judgePlayed(plan, played)
	if fault == nil {
		return nil, err
	}
	f := &explore.Failure{Symptom: fault.Symptom, Expected: fault.Where + ": " + fault.Expected, Seen: fault.Seen, Detail: fault}
	finding := judge.Finding{Kind: report.Unclassified, Subject: strings.ReplaceAll(fault.Symptom, "-", " ")}
	if finding.Text = fmt.Sprintf("%s: expected %s, and got %s", fault.Where, fault.Expected, fault.Seen); fault.Symptom == mpiprog.Refusal {
		finding.Kind = report.Refusal
	}
	judge.RecordOf(judge.Library, &f.Result, finding)
	return f, nil
}

// judgePlayed returns an error for a full mount, which is nobody's fault.
func judgePlayed(plan *mpiprog.Plan, played []task.Played) (*mpiprog.Fault, error) {
	var results [][]mpiprog.Result
	for _, p := range played {
		if results = append(results, p.Results); p.Errno == syscall.ENOSPC || p.Errno == syscall.EDQUOT {
			return nil, fmt.Errorf("%s: give a lower --max-bytes", judge.OfError(p.Errno).Limit())
		}
	}
	return plan.Judge(results), nil
}
