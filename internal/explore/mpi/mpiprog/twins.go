package mpiprog

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// Twins lists programs that would take the same fault through other calls: with reads for writes or the
// other way round, with the filetype in memory, and with both changes. Some may not be valid.
func (p *Plan) Twins() (twins []Program) {
	originals := []Program{p.Program}
	if moved, ok := p.typeInMemory(); ok {
		originals, twins = append(originals, moved), append(twins, moved)
	}
	for _, original := range originals {
		if twin, ok := original.reversed(p.FileSize); ok {
			twins = append(twins, twin)
		}
	}
	return twins
}

// reversed is for a program that only reads or only writes.
func (p Program) reversed(size int64) (twin Program, ok bool) {
	has := func(op Op) bool { return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Op == op }) }
	if has(Read) == has(Write) {
		return p, false
	}
	from, to, twin := Read, Write, p.clone()
	if has(Write) {
		const mostWritten = 1 << 20 // the rest is a hole
		from, to, twin.Existing = Write, Read, &datatype.Piece{Offset: max(size-mostWritten, 0), Length: min(size, mostWritten)}
	}
	for i, s := range twin.Steps {
		if s.Op == from {
			twin.Steps[i].Op = to
		}
		twin.Steps[i].Hints = nil
		for key, value := range s.Hints {
			if twin.Steps[i].Hints == nil {
				twin.Steps[i].Hints = map[string]string{}
			}
			twin.Steps[i].Hints[strings.NewReplacer("_read", "_write", "_write", "_read", "_rd_", "_wr_", "_wr_", "_rd_").Replace(key)] = value
		}
	}
	return twin, true
}

// typeInMemory is for one rank with one view. It drops the view, and moves one copy of its filetype.
func (p *Plan) typeInMemory() (twin Program, ok bool) {
	at := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Op == SetView })
	if p.Ranks > 1 || at < 0 || len(p.Steps[at].Parts) != 1 || p.Steps[at].Parts[0].Type.Plain(p.Steps[at].Etype) && !p.LargeTypes {
		return twin, false
	}
	call := Step{Action: Action{Op: Write}, Parts: []Part{{Count: 2, Type: p.Steps[at].Parts[0].Type}}}
	twin = Program{Ranks: 1, Options: p.Options, Steps: []Step{p.Steps[0], call}}
	return twin, true
}
