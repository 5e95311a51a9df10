package task

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	posix "github.com/pfstest/pfstest/internal/explore/posix/task"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Explorer is one rank's part in a spec that runs generated programs.
type Explorer struct {
	Part
	Tolerable func(judge.Finding) bool
	Note      func(format string, args ...any)

	executor *posix.Executor
	// records are this rank's, of the run under way.
	records []posix.Record
	runs    int
}

// longestWait is the longest bound on staleness that a spec's programs wait out twice.
const longestWait = 10 * time.Second

// Claimed stands for the consistency that the mount claims.
const Claimed model.Consistency = ""

// Explore is collective. It runs programs until the first finding, which it returns on rank 0.
// Work is their estimated time. They are the same in every run, so that a mount which passes once does not fail on another seed.
func (x *Explorer) Explore(consistency model.Consistency, work time.Duration, workloads ...generate.Workload) []catalogue.Observation {
	target := posix.Target(x.Input.Mount, x.Input.Contract, x.Input.ClientOf.Values(), x.Input.Stripe)
	target.Disk, target.LongestPause = catalogue.DefaultDisk*3/4, work/20
	if consistency != Claimed {
		target.Consistency = consistency
	}
	// One wait to open a new file, and one to read it.
	if target.LongestWait = 2 * min(target.Pause(), longestWait); slices.Contains(workloads, generate.Cells) && target.Pause() > longestWait {
		x.Skip("not checked: it would have to wait %v for each look", target.Pause())
	}
	if x.executor == nil {
		x.executor = posix.New(x.World, target.Wait(report.Name), x.Key, func(r posix.Record) { x.records = append(x.records, r) })
		if err := posix.Enter(x.Folder); err != nil {
			x.Found(catalogue.Observation{Finding: judge.OfError(err)})
		}
	}
	const seed = 1
	generator := generate.New(target, seed, workloads...)
	var found []catalogue.Observation
	for {
		var text []byte
		if x.World.Rank() == 0 && found == nil && work > 0 {
			p, cost := generator.Next()
			text, work = must(json.Marshal(p)), work-(cost.Estimate-cost.Waits)
		}
		if text = must(x.World.Bcast(0, text)); len(text) == 0 {
			return found
		}
		var p program.Program
		must(0, json.Unmarshal(text, &p))
		flight.Tick()
		switch f, err := x.run(p, target.Rules); {
		case err != nil:
			found = []catalogue.Observation{{Finding: judge.OfError(err)}}
		case f == nil:
			x.Checked()
		case f.Kind == report.ShortTransfer: // It hides nothing, so the programs go on.
			x.Found(catalogue.Observation{Finding: f.Worded(p)})
		case !f.Excused() || !generator.Adapt(p, f):
			found = []catalogue.Observation{{Finding: f.Worded(p), Programs: []program.Program{p}}}
		}
	}
}

// run plays a program until its first finding, which only rank 0 is given. An error, which is rank 0's too, means that a folder could not be made.
func (x *Explorer) run(p program.Program, rules model.Rules) (f *model.Violation, err error) {
	for range max(p.Rounds, 1) {
		x.runs, x.records = x.runs+1, nil
		if played, err := x.executor.Play(p, x.runs, time.Time{}, f != nil); !played {
			return f, err
		}
		var all []posix.Record
		for _, theirs := range must(x.World.Gather(0, wire.Pack(x.records))) {
			all = append(all, must(wire.Unpack[[]posix.Record](theirs))...)
		}
		if x.World.Rank() == 0 {
			f = posix.Judge(p, rules, x.Key, x.runs, all).Finding
		}
	}
	return f, nil
}
