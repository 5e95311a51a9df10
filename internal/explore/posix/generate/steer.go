package generate

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Avoid drops, with a chance, the programs that have all of the traits.
func (g *Generator) Avoid(traits []string, chance float64) {
	if len(traits) > 0 {
		g.avoided = append(g.avoided, avoidance{traits, chance})
	}
}

func (g *Generator) avoids(p program.Program) bool {
	if g.avoided == nil {
		return false
	}
	has, chance := p.Traits(g.ClientOf), 0.0
	for _, a := range g.avoided {
		if !slices.ContainsFunc(a.traits, func(trait string) bool { return !slices.Contains(has, trait) }) {
			chance = max(chance, a.chance)
		}
	}
	return g.Float64() < chance
}

// Adapt keeps later programs clear of a refusal or a limit that a step has met. It reports false if it cannot.
func (g *Generator) Adapt(p program.Program, met *model.Violation) bool {
	step := p.Steps[met.Step]
	switch _, end := step.Span(); {
	case met.Kind == judge.Unmet:
		g.refused[step.Call] = fmt.Sprintf("the mount or the kernel answers %q", met.Errno.Error())
	case met.Errno == unix.EFBIG:
		if !step.Call.Uses(program.HasOffset) || step.Call == program.InsertRange {
			_, end = room(p)
		}
		g.reach = min(g.reach, end/2)
		return g.reach >= 64*kiB
	case met.Errno == unix.ENOSPC || met.Errno == unix.EDQUOT:
		written, _ := room(p)
		if g.Disk = min(g.Disk, written/2); g.Fill > 0 && g.noRoom < patience { // The room that was filled may be slow to come back.
			g.Disk, g.noRoom = max(g.Disk, miB), g.noRoom+1
		}
		return g.Disk >= miB
	case met.Errno == unix.EMLINK:
		g.mostLinks = min(g.mostLinks, step.Value/2)
	case met.Errno == unix.ENOLCK:
		g.mostLocks = min(g.mostLocks, step.Count/2)
	case met.Errno == unix.EMFILE || met.Errno == unix.ENFILE:
		g.Files = min(g.Files, descriptors(p)/2)
		return g.Files >= usualOpen
	case met.Errno == unix.EAGAIN:
		g.refused[program.Fork] = judge.Limit(unix.EAGAIN)
	case met.Errno == unix.ENAMETOOLONG:
		longest := max(len(path.Base(step.Name)), len(path.Base(step.To)))
		if longest <= shortName {
			g.shallow = true
			return len(step.Name)+len(step.To) > shortName
		}
		g.longestName = min(g.longestName, longest*3/4)
	default:
		return false
	}
	return true
}

// patience is how many programs may find no room on a volume that others fill.
const patience = 1000

// CannotFill says that the volume took all that a program may write, so that no other tries.
func (g *Generator) CannotFill() { g.unfilled, g.Fill = max(g.unfilled, g.Fill), 0 }

// Suits says why a program cannot be run on the target.
func (g *Generator) Suits(p program.Program) error {
	var fill int64
	for _, s := range p.Steps {
		if why := g.Unusable(s.Call); why != "" {
			return fmt.Errorf("it needs %s: %s", s.Call, why)
		}
		if why, lacks := g.Lacks["direct-io"]; lacks && s.Flags.Has(program.Direct) {
			return fmt.Errorf("it needs O_DIRECT: %s", why)
		}
		if s.Call == program.Fill {
			fill += s.Bytes()
		}
	}
	switch written, farthest := room(p); {
	case fill > 0 && g.Fill == 0:
		return errors.New("it fills the volume, which needs --may-fill and a volume that is small enough")
	case written > g.Disk || farthest > g.reach || fill > max(g.Fill, g.MayFill):
		return errors.New("it needs more room than --max-bytes and the mount allow")
	}
	return nil
}

// descriptors is the most that a program may have open.
func descriptors(p program.Program) (n int) {
	for _, s := range p.Steps {
		if s.Call.Uses(program.NewFD) {
			n++
		}
	}
	return n * max(p.Copies, 1)
}

// room is the most that a program puts on the disk, and the end of its largest file.
func room(p program.Program) (written, farthest int64) {
	for _, s := range p.Steps {
		if _, end := s.Span(); s.Call.ChangesData() && s.Call != program.Fill {
			written, farthest = written+s.Bytes(), max(farthest, end)
		} else if s.Call == program.Populate {
			written += s.Value * kiB
		}
	}
	return written * int64(max(p.Copies, 1)), farthest
}
