package posix

import (
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/posix/csource"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// language is programs of system calls, for the mount that the generator was made for.
type language struct {
	*generate.Generator
	nodeOf []int // of each rank of a job
	stall  time.Duration
}

// Validate says why a program cannot be run on this mount, with these ranks.
func (l language) Validate(p program.Program) error {
	if _, err := model.Validate(p, l.Rules); err != nil {
		return err
	}
	return l.Suits(p)
}

// Smaller keeps those of the program's own candidates that the model can check.
func (l language) Smaller(p program.Program, f *explore.Failure) []program.Program {
	step, offset := -1, int64(-1)
	if found := detail(f); found != nil {
		step, offset = found.Step, found.Offset
	} else if stuck, known := f.Detail.(stuckAt); known {
		step = int(stuck)
	}
	return slices.DeleteFunc(p.Smaller(step, offset), func(p program.Program) bool { return l.Validate(p) != nil })
}

// upTo leaves out the steps after a finding, or after its race.
func upTo(p program.Program, f *explore.Failure) program.Program {
	stuck, known := f.Detail.(stuckAt)
	last := int(stuck)
	if found := detail(f); found != nil {
		last, known = found.Step, true
	}
	for ; known && last < len(p.Steps)-1; last++ {
		if race := p.Steps[last].Race; race == 0 || p.Steps[last+1].Race != race {
			p.Steps = p.Steps[:last+1]
		}
	}
	return p
}

// Traits are those of the steps up to the finding.
func (l language) Traits(p program.Program, f *explore.Failure) []string {
	return upTo(p, f).Traits(l.ClientOf)
}

// Steps words those too.
func (l language) Steps(p program.Program, f *explore.Failure) []string { return upTo(p, f).Lines() }

// Reproducer gives a finding that depends on timing more tries than it needed here, since C's timing is not ours.
func (l language) Reproducer(p program.Program, f *explore.Failure, comment []string, tries int) string {
	const raceTime, raceTries = 20 * time.Second, 2000
	file := csource.File{Program: p, Finding: detail(f), Comment: comment, ClientOf: l.ClientOf, Tries: tries * max(p.Rounds, 1)}
	if file.MayFail, _ = model.Validate(p, l.Rules); file.MayFail == nil { // the calls of a hang, whose results are not judged
		file.MayFail = slices.Repeat([]bool{true}, len(p.Steps))
	}
	if p.Rounds = 1; tries > explore.LeastTries || slices.ContainsFunc(p.Steps, func(s program.Step) bool { return s.Race > 0 }) {
		file.Tries = max(file.Tries, min(int(raceTime/generate.Estimate(p)), raceTries))
	}
	if f.Symptom == explore.Hang {
		file.Stall = int((min(l.stall, 10*time.Second) + generate.Estimate(p) + time.Second) / time.Second)
	}
	file.MPI = slices.ContainsFunc(p.Steps, func(s program.Step) bool { return l.nodeOf[s.Rank] != l.nodeOf[p.Steps[0].Rank] })
	return file.String()
}
