package mpiprog

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// A trait is something that shrinking removes unless the fault needs it. So the
// traits of a shrunk program describe a cause, and any program that has them all may meet it.

func (m *Model) trait(name string) {
	if name != "" {
		m.traits[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = true
	}
}

func (m *Model) traitIf(name string, has bool) {
	if has {
		m.trait(name)
	}
}

func (m *Model) allTraits() []string {
	m.traitIf("external32", m.External32)
	m.traitIf("large-calls", m.LargeCalls)
	m.traitIf("large-types", m.LargeTypes)
	m.traitIf("free-early", m.FreeEarly)
	m.traitIf("reversed", m.Reversed)
	m.traitIf("ranks", m.ranks > 1)
	return slices.Sorted(maps.Keys(m.traits))
}

func (m *Model) noteTraits(s Step) {
	switch s.Op {
	case Open:
		m.traitIf("reopen", m.step > 0)
		for _, name := range (s.Mode &^ (ReadWrite | Creating)).names() {
			m.trait(name)
		}
	case Read, Write:
		m.trait(string(s.Op))
		m.trait(string(s.Pointer))
		m.trait(string(s.Timing))
		m.traitIf("collective", s.Collective)
		m.traitIf("io-error", s.Failure != nil)
		m.traitIf("outstanding", m.pending != nil)
	case Seek, SeekShared:
		m.trait(string(s.Op))
		m.traitIf("from-"+string(s.Whence), s.Whence != FromStart)
	case SetAtomicity:
		m.trait("atomic")
	case Wait:
		m.trait(string(s.Completion))
	case SetView, Sync, Barrier:
	default:
		m.trait(string(s.Op))
	}
	for key := range s.Hints {
		m.trait(strings.TrimPrefix(key, "romio_"))
	}
}

func (m *Model) noteView(v *view) {
	m.trait("view")
	m.traitIf("etype", v.etype.Kind != datatype.Byte)
	m.traitIf("gaps-in-etype", !v.etype.Predefined() && v.etype.Kind != datatype.Contiguous)
	m.traitIf("overlapping", v.overlapping)
	if m.traitIf("empty-view", v.tile.Size == 0); v.tile.Size > 0 {
		span := datatype.Span(v.tile.Pieces)
		m.traitIf("file-gaps", !v.dense() || span.Offset != 0)
		m.traitIf("lower-bound", v.tile.Lower() != 0)
		m.traitIf("outside-bounds", span.Offset < v.tile.Lower() || span.End() > v.tile.Lower()+v.tile.Extent())
	}
	m.noteType(v.filetype, v.etype)
}

func (m *Model) noteTransfer(t *transfer) {
	span := datatype.Span(t.InMemory)
	m.traitIf("past-end", t.Short)
	m.traitIf("nothing", t.length == 0)
	m.traitIf("empty-type", t.one.Size == 0)
	m.traitIf("huge", t.length >= 1<<30)
	m.traitIf("wide", isWide(t.InMemory) || isWide(t.InFile))
	m.traitIf("bottom", t.Bottom)
	m.traitIf("read", t.reads)
	m.traitIf("memory-type", t.length > 0 && (len(t.one.Pieces) > 1 || span.Offset != 0 || t.one.Extent() != t.one.Size))
	m.traitIf("negative", span.Offset < 0 || t.length > 0 && t.one.Lower() < 0)
	m.traitIf("unordered", !datatype.Ascending(t.InMemory, 0))
	m.traitIf("many-pieces", max(len(t.InMemory), len(t.InFile), len(t.view.tile.Pieces)) > 50)
	m.noteOffset(datatype.Span(t.InFile).End() - t.length)
	m.noteType(t.Type, t.view.etype.Element())
}

func (m *Model) noteOffset(offset int64) { m.traitIf("far", offset > math.MaxInt32) }

// noteType names the constructors of a type, unless it is as plain as its type map allows.
func (m *Model) noteType(t, unit *datatype.Type) {
	if t.Plain(unit) {
		return
	}
	for node := range t.Nodes() {
		m.traitIf("pair", node.Kind == datatype.ShortInt || node.Kind == datatype.DoubleInt)
		m.traitIf("negative", node.Lower < 0 || node.Stride < 0 || slices.ContainsFunc(node.Places, func(place int64) bool { return place < 0 }))
		m.traitIf("empty-block", node.HasEmptyBlock())
		m.traitIf("nested", slices.ContainsFunc(node.Of, func(part *datatype.Type) bool { return !part.Predefined() }))
		m.traitIf(string(node.Kind), !node.Predefined() && node.Kind != datatype.Contiguous && node.Kind != datatype.HVector && node.Kind != datatype.HIndexed)
	}
}
