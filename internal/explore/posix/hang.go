package posix

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/report"
)

// recordedCalls are the calls of a flight recorder that a program can make too.
var recordedCalls = map[string]program.Call{
	"open": program.Open, "close": program.Close, "pwrite": program.Pwrite, "write": program.Pwrite, "writev": program.Pwrite, "pread": program.Pread, "read": program.Pread,
	"fsync": program.Fsync, "fdatasync": program.Fdatasync, "ftruncate": program.Ftruncate, "fallocate": program.Allocate, "fstat": program.Fstat, "stat": program.Stat,
	"unlink": program.Unlink, "fadvise": program.DropCache, "F_SETLKW": program.Setlkw, "flock": program.FlockWait,
}

// OfHang gives a hang a C file in which the ranks make their last calls on the stuck file again, all at once and many times.
// It returns the facts to add to the result. It runs nothing, since that might leave the mount stuck again.
func OfHang(session *run.Run, result *report.Spec) []report.Fact {
	runner, err := newRunner(session.Site, session.Site.Contract(), min(len(session.Site.ClientOf), fewRanks))
	steps := lastCalls(result.Diagnosis, session.Site.ClientOf)
	if err != nil || steps == nil {
		return nil
	}
	p := runner.place(program.Program{Steps: steps, Rounds: 200})
	if len(program.Ranks(p.Steps)) == 1 {
		for i := range p.Steps {
			p.Steps[i].Race = 0
		}
	}
	if p.Validate(fewRanks) != nil {
		return nil
	}
	return explore.Unrun(session, runner.Language(), p, result)
}

// lastCalls takes the stuck rank, and those that last used its file, from as many clients as it can.
func lastCalls(d *report.Diagnosis, clientOf []int) (steps []program.Step) {
	if d == nil || d.Cause != report.CauseFilesystem && d.Cause != report.CauseLock || len(d.Timelines) == 0 {
		return nil
	}
	stuck := slices.IndexFunc(d.Timelines[0].Operations, func(op report.Operation) bool { return op.Running && recordedCalls[op.Call] != "" })
	if stuck < 0 {
		return nil
	}
	const mostCalls = 8
	file, ranksOn, fds := d.Timelines[0].Operations[stuck].File, map[int]int{}, 0
	for _, timeline := range d.Timelines {
		ops := slices.DeleteFunc(slices.Clone(timeline.Operations), func(op report.Operation) bool { return op.File != file || recordedCalls[op.Call] == "" })
		if timeline.Rank >= len(clientOf) || len(ops) == 0 || ranksOn[clientOf[timeline.Rank]] == 2 || len(program.Ranks(steps)) == fewRanks {
			continue
		}
		ranksOn[clientOf[timeline.Rank]]++
		open, locked := 0, false
		add := func(s program.Step) {
			s.Rank, s.Race = timeline.Rank, 1
			steps = append(steps, s)
		}
		for _, op := range ops[max(len(ops)-mostCalls, 0):] {
			s := program.Step{Call: recordedCalls[op.Call]}
			// A rank that holds one lock while it waits for another could deadlock on any filesystem.
			locks := s.Call.Class() == program.Locks
			if open != 0 && (s.Call == program.Open || locks && locked) {
				add(program.Step{Call: program.Close, FD: open})
				open = 0
			}
			if locked = locks || locked && open != 0; s.Call.Uses(program.HasFD) && open == 0 {
				fds++
				open = fds
				add(program.Step{Call: program.Open, FD: open, Name: "a", Flags: program.Create})
			}
			if s.Call != program.Open {
				add(filledIn(s, op, open))
			}
			if s.Call == program.Close {
				open = 0
			}
		}
		if open != 0 { // or a rank that waits for its lock would be sure to hang
			add(program.Step{Call: program.Close, FD: open})
		}
	}
	return steps
}

func filledIn(s program.Step, op report.Operation, fd int) program.Step {
	if s.FD = fd; s.Call.Uses(program.HasName) {
		s.FD, s.Name = 0, "a"
	}
	if s.Call.Uses(program.HasOffset) {
		s.Offset = max(op.Offset, 0)
	}
	if s.Call.Uses(program.HasLength) {
		s.Length = min(max(op.Length, 1), program.MaxLength)
	}
	if s.Call.Class() == program.Locks {
		s.Lock = program.WriteLock
	}
	return s
}
