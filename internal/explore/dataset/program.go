package dataset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/dataset/csource"
	"github.com/pfstest/pfstest/internal/explore/library"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Program is a program, and its script once that has been made.
type Program struct {
	dataset.Program
	script *script.Script
	// A candidate of a finding is only a change to its parent until it is run, since most never are.
	parent *dataset.Plan
	change dataset.Change
}

// Needs has only the ranks until the script is made.
func (p *Program) Needs() library.Needs {
	const bytesAsSlow = 256 // as one element, with its share of the chunks and the checks
	if p.script == nil && p.parent != nil {
		return library.Needs{Ranks: p.parent.Ranks}
	}
	return library.Needs{Ranks: p.script.Ranks, Bytes: bytesAsSlow * p.script.Work, Small: p.script.Small(), Traits: p.script.Traits}
}

// Inputs are the ranks' shares of the script.
func (p *Program) Inputs(file func(rank int) (path, name string)) map[int]wire.Input {
	inputs := map[int]wire.Input{}
	for rank := range p.script.Ranks {
		path, name := file(rank)
		inputs[rank] = wire.Pack(p.script.Share(rank, path, name))
	}
	return inputs
}

// Judge words the likeliest cause of what went wrong.
func (p *Program) Judge(results map[int]script.Played) (*explore.Failure, error) {
	for _, played := range results {
		if err := library.Full(played.Errno); err != nil {
			return nil, err
		}
	}
	fault := p.script.Judge(results)
	if fault == nil {
		return nil, nil
	}
	f := &explore.Failure{
		Symptom: fault.Symptom, Circumstances: fault.Symptom + ": " + fault.Circumstances, Expected: fault.Where + ": " + fault.Expected, Seen: fault.Seen,
		EndsJob: fault.Wrong == nil, LosesData: fault.Wrong != nil || fault.Stored, Detail: fault.Wrong,
	}
	judge.RecordOf(judge.Library, &f.Result, script.Finding(fault))
	return f, nil
}

func wellFormed(in dataset.Library) func(*Program) error {
	return func(p *Program) error {
		if p == nil {
			return errors.New("it holds no program")
		} else if _, err := p.Plan(in); err != nil {
			return fmt.Errorf("it is no program that %s allows: %w", in, err)
		}
		return nil
	}
}

// language is dataset programs, within what a site and its library allow.
type language struct {
	player script.Player
	able   dataset.Abilities
	ranks  int
	disk   int64
	// A reproducer puts prefix before its file's name, and sets the variables of environment.
	prefix      string
	environment []string
}

var errNoSimpler = errors.New("it is no simpler than its parent")

// Validate makes a program's script, and checks that it can run here.
func (l language) Validate(p *Program) error {
	switch {
	case p.script != nil:
	case p.parent != nil:
		changed := p.parent.Clone()
		p.change(&changed)
		plan := changed.Repaired(l.able.Library)
		if plan == nil || !plan.Simplifies(p.parent) {
			return errNoSimpler
		}
		p.Program, p.script = plan.Program, l.player.Script(plan)
	default:
		plan, err := p.Plan(l.able.Library)
		if err != nil {
			return err
		}
		p.script = l.player.Script(plan)
	}
	switch {
	case p.script.Ranks > l.ranks:
		return fmt.Errorf("it needs %d ranks, and the run has %d", p.script.Ranks, l.ranks)
	case p.script.Disk > l.disk:
		return errors.New("it may write more than --max-bytes or the free space allows")
	}
	return l.able.Allow(p.script.Plan)
}

// Smaller does not make the candidates' scripts, but for those that leap.
func (l language) Smaller(p *Program, f *explore.Failure) []*Program {
	if !f.Stuck() && !f.EndsJob || !p.script.Small() {
		return changed(p)
	}
	size := func(p *Program) int { return len(p.script.Statements) + 8*len(p.script.Traits) }
	return append(library.Leaps(p, changed, func(p *Program) bool { return l.Validate(p) == nil }, size), changed(p)...)
}

func changed(p *Program) (programs []*Program) {
	for _, change := range p.script.Changes() {
		programs = append(programs, &Program{parent: p.script.Plan, change: change})
	}
	return programs
}

// Traits are those that the model noted.
func (l language) Traits(p *Program, _ *explore.Failure) []string { return p.script.Traits }

// Steps words a program.
func (l language) Steps(p *Program, _ *explore.Failure) []string { return p.script.Text() }

// Reproducer is a C file for the library's compiler.
func (l language) Reproducer(p *Program, f *explore.Failure, comment []string, tries int) string {
	name, _, _ := strings.Cut(comment[0], ":")
	header, command := l.player.Reproducer()
	r := csource.Reproducer{Script: p.script, Header: header, Command: fmt.Sprintf(command, name+".c"), Comment: comment, Prefix: l.prefix, Environment: l.environment, Tries: 10 * tries}
	r.Wrong, _ = f.Detail.(*dataset.WrongValue)
	return r.String()
}
