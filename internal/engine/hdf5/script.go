package hdf5

import (
	"slices"

	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

// Script is a plan as calls of HDF5.
func (*Engine) Script(plan *dataset.Plan) *script.Script {
	w := &writer{}
	return w.Write(plan, common, w.write)
}

type writer struct{ script.Writer }

// The choices of closeList, and of the statements that select.
const (
	fapl, fcpl, dcpl, lcpl, dxpl = 0, 1, 2, 3, 4
	inFile, inMemory             = 0, 1
)

func (w *writer) write(c dataset.Call) {
	switch c.Op {
	case dataset.Open:
		w.open(c)
	case dataset.Close:
		w.Add(closeFile)
	case dataset.Flush:
		w.Add(flushFile)
	case dataset.Sync:
		w.Add(flushFile)
		w.Barrier()
		w.Add(flushFile)
	case dataset.Create:
		w.create(c)
	case dataset.OpenDataset:
		w.Add(openDataset, c.Of.Number, c.Of.Name)
	case dataset.Release:
		w.Add(closeDataset, c.Of.Number)
	case dataset.SetExtent:
		w.Add(setExtent, c.Of.Number, c.Dims)
	case dataset.Rename:
		w.Add(moveLink, c.Was, c.Of.Name)
	case dataset.Delete:
		w.Add(deleteLink, c.Of.Name)
	case dataset.CheckAbsent:
		w.Check(-1, checkAbsent, c.Was)
	case dataset.CheckShape:
		if len(c.Dims) > 0 {
			w.Check(-1, checkShape, c.Of.Number, c.Dims)
		}
	case dataset.Attribute, dataset.CheckAttribute:
		w.attribute(c)
	case dataset.Populate, dataset.CheckPopulation:
		w.population(c)
	default:
		w.transfer(c)
	}
}

func (w *writer) open(c dataset.Call) {
	o, serial := c.Options, c.Options.Has(dataset.Serial)
	if w.Add(newAccess); !serial {
		w.WithHints(func() { w.Add(useMPI) })
	}
	if c.Creates {
		w.Add(newCreation)
	}
	if o.Has(dataset.Paged, dataset.Persist) {
		w.Add(freeSpace, o.Has(dataset.Paged), o[dataset.Persist])
	}
	if w.Options(o, accessOptions); c.Creates {
		w.Add(createFile, serial)
		w.Add(closeList, fcpl)
	} else {
		w.Add(openFile, serial, o.Has(dataset.ReadOnly))
	}
	if w.Add(closeList, fapl); o.Has(dataset.Far) {
		w.Add(farDataset, []int64{o[dataset.Far]})
	}
}

func (w *writer) create(c dataset.Call) {
	o := c.Options
	if w.Add(newLayout); c.Chunk != nil {
		w.Add(setChunk, len(c.Chunk), c.Chunk)
	}
	for _, filter := range []dataset.Option{dataset.ScaleOffset, dataset.Shuffle, dataset.Deflate, dataset.Fletcher32} {
		if o.Has(filter) {
			w.Add(filters[filter])
		}
	}
	if w.Options(o, layoutOptions); o.Has(dataset.Fill) {
		w.Add(setFill, dataset.FillValue)
	}
	if o.Has(dataset.Depth) {
		w.Add(newLinks)
	}
	w.Add(setType[o.Has(dataset.BigEndian)], c.Type)
	w.Add(newShape, len(c.Dims), c.Dims, c.Max) // -1 is H5S_UNLIMITED
	w.Add(createDataset, c.Of.Number, c.Of.Name, o.Has(dataset.Depth))
	w.Add(closeShape)
	if w.Add(closeList, dcpl); o.Has(dataset.Depth) {
		w.Add(closeList, lcpl)
	}
}

func (w *writer) transfer(c dataset.Call) {
	session, callers := c.Session.Options, ^uint64(0)
	collective := !c.Options.Has(dataset.Independent) && !session.Has(dataset.Serial)
	if !collective && !session.Has(dataset.MetadataReads) { // With that, even H5Dget_space is collective.
		callers = w.Movers(-1)
	}
	w.Among(callers, func() {
		for slot, d := range c.Datasets {
			w.Among(^w.Movers(slot), func() {
				w.Add(getSpace, slot, d.Number)
				w.Add(selectNone, inFile, slot)
				w.Add(copySpace, slot, slot)
				w.Constant(slot, d.Type, 1, dataset.Untouched)
			})
		}
		for _, m := range c.Moves {
			w.On(m.Rank, func() {
				w.selectFor(m, c.Options)
				w.Load(m)
			})
		}
		if w.Add(newTransfer); collective {
			w.Add(beCollective)
		}
		if w.Options(c.Options, transferOption); c.Options.Has(dataset.Multi) {
			for slot, d := range c.Datasets {
				w.Add(listDataset, slot, d.Number, slot, dataset.MemoryType(c.Options, d))
			}
			w.Add(transferMany[c.Op], len(c.Datasets))
		} else {
			w.Add(transferOne[c.Op], c.Datasets[0].Number, c.Moves[0].Memory)
		}
		w.Add(closeList, dxpl)
		for slot := range c.Datasets {
			w.Add(closeSpaces, slot)
		}
	})
	w.Verify()
}

func (w *writer) selectFor(m dataset.Move, o dataset.Options) {
	if m.All() && !o.Has(dataset.MemoryLayouts...) {
		w.Add(selectAll, m.Slot, m.Slot)
		return
	}
	w.Add(getSpace, m.Slot, m.Of.Number)
	for i, s := range m.Slabs {
		w.Add(selectSlab, inFile, m.Slot, min(i, 1)+slices.Index(dataset.Combines, s.Combine), s.Start, s.Stride, s.Count, s.Block)
	}
	if len(m.Points) > 0 {
		w.Add(selectPoints, inFile, m.Slot, len(m.Points), slices.Concat(m.Points...))
	}
	shape := []int64{m.Length}
	switch {
	case o.Has(dataset.SameShape):
		w.Add(copySpace, m.Slot, m.Slot)
		return
	case o.Has(dataset.ShapedMemory) && len(m.Slabs) == 1 && m.Selected > 1:
		shape = slices.DeleteFunc(m.Slabs[0].Shape(), func(length int64) bool { return length == 1 && o[dataset.ShapedMemory] == 2 })
	}
	switch w.Add(newMemory, m.Slot, len(shape), shape); {
	case m.Selected == 0:
		w.Add(selectNone, inMemory, m.Slot)
	case o.Has(dataset.StridedMemory):
		w.Add(selectSlab, inMemory, m.Slot, 0, []int64{0}, []int64{2}, []int64{m.Selected}, []int64{1})
	case o.Has(dataset.ReversedMemory):
		points := make([]int64, m.Selected)
		for i := range points {
			points[i] = m.Selected - 1 - int64(i)
		}
		w.Add(selectPoints, inMemory, m.Slot, m.Selected, points)
	}
}

func (w *writer) attribute(c dataset.Call) {
	name := w.Numbered("a")
	if c.Of == nil {
		w.Add(useOwner[true])
	} else {
		w.Add(useOwner[false], c.Of.Number)
	}
	switch {
	case c.Op == dataset.CheckAttribute && c.Count == 0:
		w.Check(-1, checkNoneNamed, name)
		return
	case c.Op == dataset.CheckAttribute:
		w.Constant(0, dataset.Int, c.Count, dataset.Untouched)
		w.Add(openAttribute, name)
		w.Add(readAttribute, c.Count)
		w.VerifyAttribute()
		return
	case c.Count == c.Replaces:
		w.Add(openAttribute, name)
	default:
		if c.Replaces > 0 {
			w.Add(deleteAttribute, name)
		}
		if c.Count == 0 {
			return
		}
		w.Add(newShape, 1, []int64{c.Count}, []int64(nil))
		w.Add(createAttribute, name)
		w.Add(closeShape)
	}
	w.Add(common.Prepare, 0, dataset.Int, c.Count, c.First)
	w.Add(writeAttribute)
}

func (w *writer) population(c dataset.Call) {
	switch name, flat := w.Numbered("p"), c.Options.Has(dataset.AsAttributes); {
	case c.Op == dataset.CheckPopulation:
		w.Add(openGroup, name)
		w.Add(checkPopulation, c.Count, flat, flat)
	case c.Count == 0:
		w.Add(deleteLink, name)
		return
	default:
		w.Add(createGroup, name)
		w.Add(newShape, 0, []int64(nil), []int64(nil))
		w.Add(populate[append(c.Options.Names(), "")[0]], c.Count)
		w.Add(closeShape)
	}
	w.Add(closeGroup)
}
