package program

import (
	"path"
	"slices"
	"strings"
)

const (
	// Only whole runs of steps are taken out of a program that is longer than this.
	fewSteps = 32
	page     = 4096
)

// candidates collects programs that are one change simpler than p.
type candidates struct {
	p   Program
	all []Program
}

// Smaller lists programs that are each one change simpler, the boldest first. Some
// may not be valid. The step that went wrong, and the offset of its first wrong byte, may be -1.
func (p Program) Smaller(wrongStep int, wrongOffset int64) []Program {
	c := &candidates{p: p}
	if phases := p.Phases(); wrongStep >= 0 {
		last := phases[slices.IndexFunc(phases, func(ph Phase) bool { return ph.First+len(ph.Steps) > wrongStep })]
		if last.IsRace() {
			wrongStep = last.First + len(last.Steps) - 1
		}
		c.add(p.Steps[:wrongStep+1])
	}
	c.racesInOrder()
	c.fewerRepeats()
	c.fewerCallers()
	c.fewerSteps()
	c.fewerFolders()
	if len(p.Steps) <= fewSteps {
		c.fewerDescriptors()
		c.plainerNames()
		c.lowerRanks()
		c.smallerRaces()
		c.plainerCalls()
		c.fewerBytes(wrongOffset)
	}
	return c.all
}

// add drops the steps that have lost their open or their fork, and numbers descriptors and races anew.
func (c *candidates) add(steps []Step) {
	next, fds, forked := c.p, map[int]int{0: 0}, map[Process]bool{}
	next.Steps = make([]Step, 0, len(steps))
	for _, s := range steps {
		from, fromOpened := fds[s.FromFD]
		if !fromOpened || s.Child > 0 && !forked[s.Process()] || s.Call.EndsChild() && !forked[s.Target()] {
			continue
		}
		if s.Call.Uses(NewFD) {
			fds[s.FD] = len(fds)
		} else if s.Call == Fork {
			forked[s.Target()] = true
		}
		if fd, opened := fds[s.FD]; opened {
			s.FD, s.FromFD = fd, from
			next.Steps = append(next.Steps, s)
		}
	}
	races := 0
	for _, phase := range next.Phases() {
		race := 0
		if phase.IsRace() && len(Callers(phase.Steps)) > 1 {
			races++
			race = races
		}
		for i := range phase.Steps {
			if phase.Steps[i].Race = race; race == 0 {
				phase.Steps[i].Watch, phase.Steps[i].Thread = false, 0
			}
		}
	}
	if len(next.Steps) > 0 && !slices.Equal(next.Steps, c.p.Steps) {
		c.all = append(c.all, next)
	}
}

// edit offers the program with a change to every step.
func (c *candidates) edit(change func(i int, s *Step)) {
	steps := slices.Clone(c.p.Steps)
	for i := range steps {
		change(i, &steps[i])
	}
	if !slices.Equal(steps, c.p.Steps) {
		c.add(steps)
	}
}

func (c *candidates) replace(i int, with Step) {
	if with.Count <= 1 {
		with.Count, with.Stride = 0, 0
	}
	c.edit(func(j int, s *Step) {
		if j == i {
			*s = with
		}
	})
}

func (c *candidates) fewerRepeats() {
	p := c.p
	if p.Copies > 1 || p.Rounds > 1 {
		c.all = append(c.all, Program{Steps: p.Steps})
	}
	if p.Copies > 1 {
		c.all = append(c.all, Program{Steps: p.Steps, Rounds: min(p.Copies*max(p.Rounds, 1), largeCount)})
	}
	for _, copies := range below(int64(p.Copies)) {
		if copies > 1 {
			c.all = append(c.all, Program{Steps: p.Steps, Copies: int(copies), Rounds: p.Rounds})
		}
	}
}

func (c *candidates) fewerSteps() {
	n, least := len(c.p.Steps), 1
	if n > 2*fewSteps {
		least = n / fewSteps
	}
	for size := n / 2; size >= least; size /= 2 {
		for from := (n - 1) / size * size; from >= 0; from -= size {
			c.add(c.without(from, min(from+size, n)))
		}
	}
}

// without leaves the making of a file to its next open, if the open that made it goes.
func (c *candidates) without(from, to int) []Step {
	steps := slices.Delete(slices.Clone(c.p.Steps), from, to)
	for _, gone := range c.p.Steps[from:to] {
		next := slices.IndexFunc(steps[from:], func(s Step) bool { return s.Call == Open && s.Name == gone.Name })
		if next >= 0 && (gone.Flags.Has(Create) || gone.Call == Layout || gone.Call == Composite) {
			steps[from+next].Flags |= Create
		}
	}
	return steps
}

// fewerDescriptors has the steps of one descriptor use an earlier one.
func (c *candidates) fewerDescriptors() {
	for i, later := range c.p.Steps {
		for j, earlier := range c.p.Steps[:i] {
			if later.Call != Open && later.Call != Dup || earlier.Call != Open {
				continue
			}
			steps := slices.Delete(slices.Clone(c.p.Steps), i, i+1)
			steps = slices.DeleteFunc(steps, func(s Step) bool { return s.Call == Close && s.FD == earlier.FD })
			steps[slices.Index(steps, c.p.Steps[j])].Flags &^= ReadOnly | WriteOnly
			for k, s := range steps {
				if s.FD == later.FD {
					steps[k].FD, steps[k].Rank = earlier.FD, earlier.Rank
				}
				if s.FromFD == later.FD {
					steps[k].FromFD = earlier.FD
				}
			}
			c.add(steps)
		}
	}
}

// renamed gives the steps with another name for a file, or for a folder and all in it.
func (c *candidates) renamed(from, to string) []Step {
	steps := slices.Clone(c.p.Steps)
	for i := range steps {
		for _, name := range []*string{&steps[i].Name, &steps[i].To} {
			if rest, within := strings.CutPrefix(*name+"/", from+"/"); within {
				*name = path.Join(to, rest)
			}
		}
	}
	return steps
}

// fewerFolders moves what is in a folder up to one above it.
func (c *candidates) fewerFolders() {
	for i, s := range slices.Backward(c.p.Steps) {
		if s.Call == Mkdir {
			c.add(slices.Delete(c.renamed(s.Name, path.Dir(s.Name)), i, i+1))
		}
	}
}

// plainerNames replaces a name by a shorter one, or by an earlier letter.
func (c *candidates) plainerNames() {
	var names []string
	for _, s := range c.p.Steps {
		names = append(names, s.Name, s.To)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		folder, base := path.Split(name)
		plainer := []string{"a", "b", "c", folder + "f"}
		if len(base) > longName {
			plainer = append(plainer, folder+strings.ToValidUTF8(base[:len(base)/2], ""))
		}
		for _, to := range plainer {
			if len(to) < len(name) || len(to) == len(name) && to < name {
				c.add(c.renamed(name, to))
			}
		}
	}
}

func (c *candidates) plainerCalls() {
	for i, s := range c.p.Steps {
		for plainer := s.Call.Describe().Plainer; plainer != ""; plainer = plainer.Describe().Plainer {
			c.replace(i, s.as(plainer))
		}
		if _, end := s.Span(); s.Call == Ftruncate || s.Call.Class() == Allocates {
			c.replace(i, Step{Rank: s.Rank, Child: s.Child, Thread: s.Thread, Race: s.Race, Call: Pwrite, FD: s.FD, Offset: end - 1, Length: 1})
		}
		if s.Call == Mmap {
			c.dropMapping(i)
		}
		for bit := range flagNames {
			c.dropFlag(i, 1<<bit)
		}
		if s.Zeros {
			s.Zeros = false
			c.replace(i, s)
		}
	}
}

// dropMapping has each access to a lasting mapping make a mapping of its own.
func (c *candidates) dropMapping(mmap int) {
	mapping, steps := c.p.Steps[mmap], slices.Clone(c.p.Steps)
	for i, s := range steps {
		if call := map[Call]Call{Store: MapDirty, Load: MapRead, Msync: Fsync}[s.Call]; call != "" && s.FD == mapping.FD {
			steps[i].Call, steps[i].FD = call, mapping.FromFD
		}
	}
	c.add(slices.Delete(steps, mmap, mmap+1))
}

// dropFlag turns appends into writes at the offsets that they would have had in a new file.
func (c *candidates) dropFlag(open int, flag Flags) {
	size := int64(0)
	c.edit(func(i int, s *Step) {
		if i == open {
			s.Flags &^= flag
		} else if flag == Appending && s.Call.Appends() && s.FD == c.p.Steps[open].FD && c.p.Steps[open].Flags.Has(flag) {
			*s = s.as(Pwrite)
			if s.Offset = size; s.Count > 1 {
				s.Stride = s.Length
			}
		}
		if _, end := s.Span(); s.Call.Class() == Writes {
			size = max(size, end)
		}
	})
}

// as is the step with another call, and without the fields that this has no use for.
func (s Step) as(call Call) Step {
	s.Call = call
	if !call.Uses(HasValue) {
		s.Value = 0
	}
	if !call.Uses(HasOffset) {
		s.Offset = 0
	}
	if !call.Uses(HasTo) {
		s.To = ""
	}
	if !call.Uses(HasFromFD) {
		s.FromFD, s.FromOffset = 0, 0
	}
	return s
}
