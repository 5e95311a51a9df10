package mpiprog

import (
	"maps"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// Smaller lists programs that are one change simpler, the boldest first. Many are
// not valid: planning each costs more than listing it, so that is left to the caller.
func (p *Plan) Smaller() []Program {
	s := &shrinker{Plan: p}
	s.fewerSteps()
	s.fewerRanks()
	s.fewerOptions()
	for _, change := range []func(int){s.simplerCall, s.plainTypes, s.simplerTypes, s.smallerArguments, s.smallerTypes} {
		for i := range p.Steps {
			change(i)
		}
	}
	s.smallerFile()
	return s.programs
}

// Strays reports whether a candidate has gained a trait, by which it may show another fault than its parent.
func (p *Plan) Strays(parent *Plan) bool {
	return slices.ContainsFunc(p.Traits, func(trait string) bool {
		return trait != string(Nonblocking) && trait != "nested" && !slices.Contains(parent.Traits, trait)
	})
}

type shrinker struct {
	*Plan
	programs []Program
}

// clone copies a program. Only types and hints stay shared.
func (p Program) clone() Program {
	p.Steps = slices.Clone(p.Steps)
	for i := range p.Steps {
		p.Steps[i].Parts = slices.Clone(p.Steps[i].Parts)
	}
	return p
}

// try lists a changed copy of the program.
func (s *shrinker) try(change func(*Program)) {
	p := s.clone()
	change(&p)
	s.programs = append(s.programs, p)
}

// tryStep lists a copy with one step changed, if the change applies.
func (s *shrinker) tryStep(i int, applies bool, change func(*Step)) {
	if applies {
		p := s.Program
		p.Steps = slices.Clone(p.Steps)
		p.Steps[i].Parts = slices.Clone(p.Steps[i].Parts)
		change(&p.Steps[i])
		p.dropIdleWaits()
		s.programs = append(s.programs, p)
	}
}

func (p *Program) dropIdleWaits() {
	var pending bool
	p.Steps = slices.DeleteFunc(p.Steps, func(s Step) bool {
		idle := s.Op == Wait && !pending
		pending = s.Op != Wait && (pending || s.Timing != Blocking)
		return idle
	})
}

func (s *shrinker) fewerSteps() {
	n := len(s.Steps)
	for length := n - 1; length >= 1; length-- {
		for from := n - length; from >= 0; from-- {
			if length <= 3 || from <= 1 || from+length == n {
				s.try(func(p *Program) { p.Steps = slices.Delete(p.Steps, from, from+length); p.dropIdleWaits() })
			}
		}
	}
	// What a step writes may as well be there from the start.
	for i, step := range s.Steps {
		if (step.Op == Write || step.Op == SetSize || step.Op == Preallocate) && s.FileSize < 1<<26 && (s.Existing == nil || s.Existing.End() < s.FileSize) {
			s.try(func(p *Program) {
				p.Existing, p.Steps = &datatype.Piece{Length: s.FileSize}, slices.Delete(p.Steps, i, i+1)
				p.Steps[0].Mode &^= Exclusive
				p.dropIdleWaits()
			})
		}
	}
}

func (p *Program) keepRanks(kept func(rank int) bool) {
	numbers := map[int]int{}
	for rank := range p.Ranks {
		if kept(rank) {
			numbers[rank] = len(numbers)
		}
	}
	p.Ranks = len(numbers)
	for i := range p.Steps {
		step := &p.Steps[i]
		step.Parts = slices.DeleteFunc(step.Parts, func(part Part) bool { return !kept(part.Rank) })
		for j := range step.Parts {
			step.Parts[j].Rank = numbers[step.Parts[j].Rank]
		}
		if step.Failure != nil {
			step.Failure = &Failure{numbers[step.Failure.Rank], step.Failure.After}
		}
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(step Step) bool { return step.Parts != nil && len(step.Parts) == 0 })
	p.dropIdleWaits()
}

func (s *shrinker) fewerRanks() {
	keep := func(kept func(rank int) bool) { s.try(func(p *Program) { p.keepRanks(kept) }) }
	for length := 1; length < s.Ranks; length *= 2 {
		for from := 0; from < s.Ranks; from += length {
			keep(func(rank int) bool { return rank >= from && rank < from+length })
		}
	}
	for dropped := s.Ranks - 1; dropped >= 0 && s.Ranks > 2; dropped-- {
		keep(func(rank int) bool { return rank != dropped })
	}
}

func (s *shrinker) fewerOptions() {
	flags := func(o *Options) []*bool {
		return []*bool{&o.External32, &o.LargeCalls, &o.LargeTypes, &o.FreeEarly, &o.Reversed}
	}
	for i, flag := range flags(&s.Options) {
		if *flag {
			s.try(func(p *Program) { *flags(&p.Options)[i] = false })
		}
	}
	if s.Existing != nil && s.Existing.Offset > 0 {
		s.try(func(p *Program) {
			p.Existing = &datatype.Piece{Length: s.Existing.Length}
			p.eachOffset(0, len(p.Steps), func(_ Op, offset *int64) {
				if *offset >= s.Existing.Offset {
					*offset -= s.Existing.Offset
				}
			})
		})
	}
}

// eachOffset visits the positions, displacements and sizes in a range of steps.
func (p *Program) eachOffset(from, to int, visit func(Op, *int64)) {
	for i := from; i < to; i++ {
		step := &p.Steps[i]
		if step.Op != SetAtomicity {
			visit(step.Op, &step.Value)
		}
		for j := range step.Parts {
			visit(step.Op, &step.Parts[j].Offset)
		}
	}
}

func (s *shrinker) simplerCall(i int) {
	step := s.Steps[i]
	s.tryStep(i, len(step.Hints) > 1, func(c *Step) { c.Hints = nil })
	for _, key := range slices.Sorted(maps.Keys(step.Hints)) {
		s.tryStep(i, true, func(c *Step) { c.Hints = maps.Clone(c.Hints); delete(c.Hints, key) })
	}
	for _, flag := range []Mode{Exclusive, DeleteOnClose, UniqueOpen, Sequential, Append} {
		s.tryStep(i, step.Mode.Has(flag), func(c *Step) { c.Mode &^= flag })
	}
	s.tryStep(i, step.Mode.Has(ReadOnly|WriteOnly), func(c *Step) { c.Mode = c.Mode&^(ReadOnly|WriteOnly) | ReadWrite })
	s.tryStep(i, step.Failure != nil, func(c *Step) { c.Failure = nil })
	s.tryStep(i, step.Timing != Blocking, func(c *Step) { c.Timing = Blocking })
	s.tryStep(i, step.Timing == Split, func(c *Step) { c.Timing = Nonblocking })
	s.tryStep(i, step.Pointer != Explicit, func(c *Step) { s.makeExplicit(i, c) })
	s.tryStep(i, step.Collective, func(c *Step) { c.Collective = false })
	s.tryStep(i, step.Completion != WaitEach, func(c *Step) { c.Completion = WaitEach })
	s.tryStep(i, step.Whence != FromStart, func(c *Step) { c.Whence = FromStart })
	s.tryStep(i, step.Op == Open && i > 0, func(c *Step) { *c = Step{Action: Action{Op: Sync}} })
	s.tryStep(i, step.Op == Sync, func(c *Step) { c.Op = Barrier })
	for j := range step.Parts {
		s.tryStep(i, len(step.Parts) > 1 && !step.Collective && step.Op != SetView, func(c *Step) { c.Parts = slices.Delete(c.Parts, j, j+1) })
	}
	s.eachPart(i, func(p Part) []Part {
		if !p.Bottom {
			return nil
		}
		p.Bottom = false
		return []Part{p}
	})
	if step.Op == SetView && step.Etype.Kind != datatype.Byte {
		s.withEtype(i, byteType)
		if !step.Etype.Predefined() {
			s.withEtype(i, step.Etype.Element())
		}
	}
}

// withEtype gives a view a simpler etype, and keeps the bytes that its calls reach.
func (s *shrinker) withEtype(i int, etype *datatype.Type) {
	old, _ := s.Steps[i].Etype.Map()
	element, end := s.Steps[i].Etype.Element(), i+1
	for end < len(s.Steps) && s.Steps[end].Op != SetView && s.Steps[end].Op != Open {
		end++
	}
	s.try(func(p *Program) {
		p.Steps[i].Etype = etype
		for j, part := range p.Steps[i].Parts {
			if element.Kind != etype.Kind {
				p.Steps[i].Parts[j].Type = part.Type.Replace(element, etype.Times(element.Width()))
			}
		}
		p.eachOffset(i+1, end, func(op Op, offset *int64) {
			if op != SetSize && op != Preallocate {
				*offset *= old.Size / etype.Width()
			}
		})
	})
}

// eachPart tries each variant of a step's parts, on all ranks at once and then on each.
func (s *shrinker) eachPart(i int, variants func(Part) []Part) {
	const mostAlone = 6 // with more ranks than this, changes to one are too many for too little
	parts := s.Steps[i].Parts
	all := make([][]Part, len(parts))
	var most, changing int
	for j, p := range parts {
		if all[j] = variants(p); all[j] != nil {
			most, changing = max(most, len(all[j])), changing+1
		}
	}
	for k := range most {
		s.tryStep(i, true, func(c *Step) {
			for j := range parts {
				if k < len(all[j]) {
					c.Parts[j] = all[j][k]
				}
			}
		})
	}
	for j := range parts {
		for _, variant := range all[j] {
			s.tryStep(i, changing > 1 && changing <= mostAlone, func(c *Step) { c.Parts[j] = variant })
		}
	}
}

// etypeAt is the etype in force after a step.
func (p *Program) etypeAt(i int) *datatype.Type {
	for ; p.Steps[i].Op != Open; i-- {
		if p.Steps[i].Op == SetView {
			return p.Steps[i].Etype
		}
	}
	return byteType
}

// packed is the part with as much data, in etypes that follow each other.
func (p Part) packed(etype *datatype.Type) Part {
	m, _ := p.Type.Map()
	unit, _ := etype.Map()
	p.Type, p.Count, p.Bottom = etype, p.Count*m.Size/unit.Size, false
	return p
}

// plainTypes tries contiguous data, then the plainest gaps, and then the same type map by the plainest constructors.
func (s *shrinker) plainTypes(i int) {
	etype, inFile := s.etypeAt(i), s.Steps[i].Op == SetView
	s.eachPart(i, func(p Part) (variants []Part) {
		if p.Type == nil || p.Type.Equal(etype) {
			return nil
		}
		variants = append(variants, p.packed(etype))
		m, _ := p.Type.Map()
		unit, _ := etype.Map()
		element := etype.Element()
		if !p.Type.Plain(etype) || m.Lower() != 0 {
			spaced := p.packed(etype)
			spaced.Type = etype.Resize(0, 2*unit.Extent())
			variants = append(variants, spaced)
		}
		if !p.Type.Plain(element) && (etype.Predefined() || !inFile) && !p.Type.Plain(etype) {
			p.Type = datatype.Flatten(m, element)
			variants = append(variants, p)
		}
		return variants
	})
}

func (s *shrinker) simplerTypes(i int) { s.changeTypes(i, (*datatype.Type).Simpler) }
func (s *shrinker) smallerTypes(i int) { s.changeTypes(i, (*datatype.Type).Smaller) }

func (s *shrinker) changeTypes(i int, change func(*datatype.Type) []*datatype.Type) {
	s.eachPart(i, func(p Part) (variants []Part) {
		if p.Type != nil && !p.Type.Equal(s.etypeAt(i)) {
			for _, p.Type = range change(p.Type) {
				variants = append(variants, p)
			}
		}
		return variants
	})
}

func (s *shrinker) smallerArguments(i int) {
	step := s.Steps[i]
	s.eachPart(i, func(p Part) (variants []Part) {
		for _, p.Count = range datatype.NearerZero(p.Count) {
			if p.Count > 0 { // moving nothing is a case of its own
				variants = append(variants, p)
			}
		}
		return variants
	})
	s.eachPart(i, func(p Part) (variants []Part) {
		for _, p.Offset = range datatype.NearerZero(p.Offset) {
			variants = append(variants, p)
		}
		return variants
	})
	for _, value := range datatype.NearerZero(step.Value) {
		s.tryStep(i, step.Op != SetAtomicity, func(c *Step) { c.Value = value })
	}
	if step.Failure != nil {
		for _, after := range datatype.NearerZero(step.Failure.After) {
			s.tryStep(i, true, func(c *Step) { c.Failure = &Failure{step.Failure.Rank, after} })
		}
	}
}

func (s *shrinker) smallerFile() {
	if s.Existing == nil {
		return
	}
	for _, length := range datatype.NearerZero(s.Existing.Length) {
		s.try(func(p *Program) { p.Existing = &datatype.Piece{Offset: s.Existing.Offset, Length: length} })
	}
	for _, offset := range datatype.NearerZero(s.Existing.Offset) {
		s.try(func(p *Program) { p.Existing = &datatype.Piece{Offset: offset, Length: s.Existing.Length} })
	}
}
