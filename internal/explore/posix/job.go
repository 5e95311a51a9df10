package posix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/explore/posix/task"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/report"
)

// These count for all runners, so that each batch has a folder of its own, and each run its own data.
var folders, runs int

// job is ranks that stay from one batch to the next, and what they stream.
type job struct {
	rounds *run.Rounds // nil while there are none
	// ranks holds, for each, the rank of the site whose node and mount it uses.
	ranks     []int
	streams   []stream
	allowance task.Answer
	folder    string
}

type stream struct {
	*bytes.Buffer
	*gob.Decoder
}

func (j *job) end() {
	if j.rounds != nil {
		j.rounds.End(&report.Spec{})
	}
	j.rounds = nil
}

// launch starts a job with so many of the first ranks, unless it has just those.
func (e *Runner) launch(ctx context.Context, j *job, size int, title string) error {
	size = min(size, len(e.generator.ClientOf))
	ranks := e.placement.ranks()[:size]
	if j.rounds != nil && slices.Equal(ranks, j.ranks) {
		return nil
	}
	j.end()
	*j = job{ranks: ranks, rounds: e.site.StartRounds(task.Serve.With(task.Setup{NameWait: e.generator.Wait(report.Name), Key: e.key()}), e.nodes()[:size])}
	for range size {
		buffer := new(bytes.Buffer)
		j.streams = append(j.streams, stream{buffer, gob.NewDecoder(buffer)})
	}
	return j.await(ctx, run.Job{Title: title})
}

func (e *Runner) key() uint64 { return uint64(e.site.Seed) << 44 }

// await waits for all ranks to answer. After an error they have been ended.
func (j *job) await(ctx context.Context, limits run.Job) error {
	outcomes, err := j.rounds.Await(ctx, limits)
	for rank, data := range j.rounds.TakeStreams() {
		j.streams[rank].Write(data)
	}
	if err != nil {
		j.rounds = nil
		return err
	}
	j.allowance = task.Answer{Files: 1 << 30, Threads: 1 << 30}
	for _, outcome := range outcomes {
		answer, err := task.Serve.Output(outcome)
		if answer.Problem != nil {
			err = problem(*answer.Problem)
		}
		if err != nil {
			j.end()
			return err
		}
		j.allowance.Files, j.allowance.Threads = min(j.allowance.Files, answer.Files), min(j.allowance.Threads, answer.Threads)
	}
	return nil
}

// part is the programs of one round.
type part struct {
	job      *job
	key      uint64
	programs []program.Program
	// firstRuns numbers the first run of each.
	firstRuns []int
	// outcomes has, for each program that began, the records of each of its rounds.
	outcomes [][][]task.Record
	// stuck, if set, is the hang or the crash of the last of those.
	stuck *explore.Failure
}

func isCrowd(p program.Program) bool { return p.Width() > fewRanks }

// nextPart takes enough programs to pay for a round's messages.
func nextPart(programs []program.Program, single bool) []program.Program {
	const enough = 250 * time.Millisecond
	n, total := 1, generate.Estimate(programs[0])
	for ; n < len(programs) && !single && total < enough && isCrowd(programs[n]) == isCrowd(programs[0]); n++ {
		total += generate.Estimate(programs[n])
	}
	return programs[:n]
}

// begin sets the ranks to work.
func (e *Runner) begin(ctx context.Context, round task.Round, title string) (*part, error) {
	next, size := &part{job: &e.few, key: e.key(), programs: round.Programs}, fewRanks
	if isCrowd(round.Programs[0]) {
		next.job, size = &e.crowd, program.MaxRanks
	}
	if err := e.launch(ctx, next.job, size, title); err != nil {
		return nil, err
	}
	round.FirstRun = runs
	for _, p := range round.Programs {
		next.firstRuns, runs = append(next.firstRuns, runs), runs+max(p.Rounds, 1)
	}
	next.job.folder = fmt.Sprint("explore-", e.site.Seed, "-", folders, "-", size)
	inputs, packed := map[int]wire.Input{}, map[string]wire.Input{}
	for i, rank := range next.job.ranks {
		if round.Folder = filepath.Join(e.site.Scratch[rank%len(e.site.Scratch)], next.job.folder); packed[round.Folder] == nil {
			packed[round.Folder] = wire.Pack(round)
		}
		inputs[i] = packed[round.Folder]
	}
	next.job.rounds.Resume(inputs)
	return next, nil
}

// longest gives, for so many programs, the time after which each is given up, or 0.
func (e *Runner) longest(batch explore.Batch[program.Program], costs []generate.Cost, programs int) []time.Duration {
	all, g := make([]time.Duration, programs), e.generator
	for i := range all {
		if !batch.End.IsZero() {
			all[i] = max(time.Until(batch.End), time.Second/4)
		}
		if batch.New && e.site.Programs == 0 {
			all[i] = min(all[i], max(time.Second+g.LongestPause/8, g.Patience(costs[i])), max(3*g.LongestPause, 10*time.Second)+costs[i].Waits)
		}
	}
	return all
}

// await gathers a part's records. A hang or a crash is no error.
func (e *Runner) await(ctx context.Context, p *part, batch explore.Batch[program.Program]) error {
	limits := run.Job{Title: batch.Title, Stall: batch.Stall}
	if batch.Stall == 0 {
		limits.Dir = e.site.Scratch[0]
	}
	err := p.job.await(ctx, limits)
	if stuck, ok := explore.Stuck(err); ok && stuck.Result.Verdict != report.Timeout {
		stuck.Late = stuck.Symptom == explore.Hang && 0 < batch.Stall && batch.Stall < e.site.Stall
		p.stuck, p.outcomes = stuck, make([][][]task.Record, 1)
		e.leftovers = append(e.leftovers, filepath.Join(e.site.Scratch[0], p.job.folder))
	} else if err != nil {
		return err
	}
	for _, s := range p.job.streams {
		for r := (task.Record{}); s.Len() > 0 && s.Decode(&r) == nil; r = (task.Record{}) { // A rank that died may have left half of one.
			p.keep(r)
		}
	}
	return nil
}

func (p *part) keep(r task.Record) {
	i, first := slices.BinarySearch(p.firstRuns, r.Run)
	if !first {
		i--
	}
	for len(p.outcomes) <= i {
		p.outcomes = append(p.outcomes, nil)
	}
	round := r.Run - p.firstRuns[i]
	for len(p.outcomes[i]) <= round {
		p.outcomes[i] = append(p.outcomes[i], nil)
	}
	p.outcomes[i][round] = append(p.outcomes[i][round], r)
}

// judge sums up the rounds of one program.
func (p *part) judge(i int, rules model.Rules) (all task.Outcome) {
	all.Cut = len(p.outcomes[i]) < max(p.programs[i].Rounds, 1)
	for round, records := range p.outcomes[i] {
		o := task.Judge(p.programs[i], rules, p.key, p.firstRuns[i]+round, records)
		o.Finding, o.Cut, o.Filled, o.Took = cmp.Or(all.Finding, o.Finding), all.Cut || o.Cut, all.Filled || o.Filled, all.Took+o.Took
		if all.Slowest.Took() > o.Slowest.Took() {
			o.Slowest = all.Slowest
		}
		all = o
	}
	return all
}

// removeLeftovers keeps what is on disk within its bound. If that hangs too, a folder goes with the scratch folder.
func (e *Runner) removeLeftovers(ctx context.Context) {
	for _, folder := range e.leftovers {
		_, _ = run.Quietly(ctx, e.site, "remove a program's files", scratch.Remove, folder, e.site.OneRank(), time.Second)
	}
	e.leftovers = nil
}
