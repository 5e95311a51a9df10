package pnetcdf

import (
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

// Script is a plan as calls of PnetCDF.
func (*Engine) Script(plan *dataset.Plan) *script.Script {
	w := &writer{}
	return w.Write(plan, common, w.write)
}

type mode int

const (
	collectiveData mode = iota
	independentData
	defining
)

// writer adds the changes of mode, which a plan leaves out.
type writer struct {
	script.Writer
	mode mode
	// far is the free space for the header of the first ncmpi__enddef.
	far        int64
	hasRecords bool
}

func (w *writer) enter(m mode) {
	switch {
	case w.mode == m:
		return
	case w.mode == defining:
		w.endDefine(nil)
	case w.mode == independentData && m == collectiveData: // ncmpi_redef ends it too
		w.Add(endIndependent)
	}
	if w.mode = m; m != collectiveData {
		w.Add(map[mode]*script.Form{independentData: beginIndependent, defining: redefine}[m])
	}
}

func (w *writer) endDefine(o dataset.Options) {
	args := []any{max(o[dataset.HeaderFree], w.far), o[dataset.DataAlign], o[dataset.DataFree], o[dataset.RecordAlign]}
	if w.far > 0 || o.Has(dataset.HeaderFree, dataset.DataAlign, dataset.DataFree, dataset.RecordAlign) {
		w.Add(endDefineWith, args...)
	} else {
		w.Add(endDefine)
	}
	w.mode, w.far = collectiveData, 0
}

func (w *writer) leaveDefine() {
	if w.mode == defining {
		w.enter(collectiveData)
	}
}

func (w *writer) write(c dataset.Call) {
	switch c.Op {
	case dataset.Open:
		w.open(c)
	case dataset.Close: // It ends any mode.
		if w.far > 0 {
			w.leaveDefine()
		}
		w.Add(closeFile)
	case dataset.Flush, dataset.Sync:
		w.leaveDefine()
		if w.Add(syncFile); c.Op == dataset.Sync {
			w.Barrier()
			w.Add(syncFile)
		}
	case dataset.OpenDataset:
		w.Add(findVariable, c.Of.Name, c.Of.Number)
	case dataset.Release:
	case dataset.FillRecord:
		w.enter(collectiveData)
		w.Add(fillRecord, c.Of.Number, c.Number)
	case dataset.Read, dataset.Write:
		w.transfer(c)
	case dataset.Create, dataset.Rename, dataset.Attribute, dataset.Populate:
		w.define(c)
	default:
		w.enter(collectiveData) // Only then do all ranks know the number of records.
		w.check(c)
	}
}

func (w *writer) open(c dataset.Call) {
	w.WithHints(func() {
		if w.mode = collectiveData; c.Creates {
			w.Add(createFile, map[int64]int{2: 1, 5: 2}[c.Options[dataset.CDF]])
			w.mode, w.far = defining, c.Options[dataset.Far]
		} else {
			w.Add(openFile, c.Options.Has(dataset.ReadOnly))
		}
	})
}

// owner is the index in var of the call's variable, or of the file.
func (w *writer) owner() int {
	if w.Call.Of == nil {
		w.Add(useFile)
		return 0
	}
	return w.Call.Of.Number
}

func (w *writer) define(c dataset.Call) {
	if c.Options.Has(dataset.InDataMode) {
		w.leaveDefine()
	} else {
		w.enter(defining)
	}
	switch {
	case c.Op == dataset.Create:
		w.create(c)
	case c.Op == dataset.Rename:
		w.Add(renameVariable, c.Of.Number, c.Of.Name)
	case c.Op == dataset.Populate:
		w.Add(populate[c.Options.Has(dataset.AsAttributes)], c.Count, w.Numbered("p"))
	case c.Count == 0:
		w.Add(deleteAttribute, w.owner(), w.Numbered("a"))
	default:
		w.Add(common.Prepare, 0, dataset.Int, c.Count, c.First)
		w.Add(putAttribute, w.owner(), w.Numbered("a"), c.Count)
	}
	if c.Options.Has(dataset.EndDefine, dataset.HeaderFree, dataset.DataAlign, dataset.DataFree, dataset.RecordAlign) {
		w.endDefine(c.Options)
	}
}

func (w *writer) create(c dataset.Call) {
	for i, length := range c.Dims {
		switch {
		case i > 0 || !c.Of.Record():
			w.Add(defineDimension, fmt.Sprint(c.Of.Name, "_", i), length, i)
		case w.hasRecords:
			w.Add(findRecords)
		default:
			w.hasRecords = true
			w.Add(defineDimension, "records", 0, 0) // NC_UNLIMITED
		}
	}
	if c.Options.Has(dataset.FillMode) {
		w.Add(fillAll)
	}
	if w.Add(defineVariable, c.Of.Name, c.Type, len(c.Dims), c.Of.Number); !c.Options.Has(dataset.Fill) {
		return
	}
	if w.Constant(0, c.Type, 1, dataset.FillValue); c.Options.Has(dataset.FillMode) {
		w.Add(fillByAttribute, c.Of.Number, c.Type)
	} else {
		w.Add(fillVariable, c.Of.Number)
	}
}

func (w *writer) check(c dataset.Call) {
	switch name := w.Numbered("a"); {
	case c.Op == dataset.CheckShape && len(c.Dims) > 0:
		w.Check(-1, checkShape, c.Of.Number, len(c.Dims), c.Dims)
	case c.Op == dataset.CheckAbsent:
		w.Check(-1, checkNoVariable, c.Was)
	case c.Op == dataset.CheckPopulation:
		w.Add(checkPopulation[c.Options.Has(dataset.AsAttributes)], c.Count, w.Numbered("p"))
	case c.Op == dataset.CheckAttribute && c.Count == 0:
		w.Check(-1, checkNoneNamed, w.owner(), name)
	case c.Op == dataset.CheckAttribute:
		owner := w.owner()
		w.Constant(0, dataset.Int, c.Count, dataset.Untouched)
		w.Add(getAttribute, owner, name, owner, name)
		w.VerifyAttribute()
	}
}

func (w *writer) transfer(c dataset.Call) {
	o, alone := c.Options, c.Options.Has(dataset.Independent)
	if c.Op == dataset.Read {
		w.enter(collectiveData) // as for a check
	}
	w.enter(map[bool]mode{true: independentData, false: collectiveData}[alone])
	verb, suffix := map[dataset.Op]string{dataset.Write: "put_", dataset.Read: "get_"}[c.Op], ""
	switch {
	case o.Has(dataset.Buffered):
		verb = "b" + verb
		var room int64
		for _, m := range c.Moves {
			room += 8 * m.Selected
		}
		w.Add(attach, room)
	case o.Has(dataset.Nonblocking):
		verb = "i" + verb
	case !alone:
		suffix = "_all"
		none := make([]int64, len(c.Datasets[0].Dims))
		idle := dataset.Move{Part: dataset.Part{Slabs: []dataset.Slab{dataset.Box(none, none)}}, Of: c.Datasets[0], Memory: c.Moves[0].Memory, Length: 1}
		w.Among(^w.Movers(-1), func() { w.request(idle, verb, suffix) })
	}
	for _, m := range c.Moves {
		w.On(m.Rank, func() { w.request(m, verb, suffix) })
	}
	if o.Has(dataset.Nonblocking) {
		w.complete(o)
	}
	w.Verify()
}

// shape is the same for all ranks of a call.
func (w *writer) shape(m dataset.Move) string {
	strided := func(m dataset.Move) bool { return len(m.Slabs) == 1 && m.Slabs[0].Strided() }
	switch o := w.Call.Options; {
	case len(m.Of.Dims) == 0:
		return "var"
	case o.Has(dataset.VarN):
		return "varn"
	case o.Has(dataset.TransposedMemory):
		return "varm"
	case slices.ContainsFunc(w.Call.Moves, strided):
		return "vars"
	}
	return "vara"
}

func (w *writer) request(m dataset.Move, verb, suffix string) {
	spaced := w.Call.Options.Has(dataset.StridedMemory) && m.Selected > 0
	w.Load(m)
	w.Add(map[bool]*script.Form{true: strided, false: packed}[spaced], m.Selected, m.Memory)
	shape, args := w.shape(m), []any{m.Of.Number}
	switch shape {
	case "varn":
		var counts [][]int64
		starts := slices.Clone(m.Points)
		for i := 0; i < len(m.Slabs) && m.Selected > 0; i++ {
			starts, counts = append(starts, m.Slabs[i].Start), append(counts, m.Slabs[i].Count)
		}
		args = append(args, len(starts), len(starts), len(m.Of.Dims), slices.Concat(starts...), len(counts), len(m.Of.Dims), slices.Concat(counts...))
	case "vara", "vars", "varm":
		s, steps := m.Slabs[0], []int64{1}
		for _, count := range s.Count[:len(s.Count)-1] {
			steps = append(steps, steps[len(steps)-1]*max(count, 1))
		}
		args = append(args, []any{s.Start, s.Count, s.Stride, steps}[:map[string]int{"vara": 2, "vars": 3, "varm": 4}[shape]]...)
	}
	if args = append(args, m.Slot); w.Call.Options.Has(dataset.Nonblocking) {
		args = append(args, m.Slot)
	}
	if w.Add(transfers[verb+shape+suffix], args...); spaced {
		w.Add(freeType)
	}
}

// complete waits for all requests. Each rank makes as many collective calls, whatever it has to wait for.
func (w *writer) complete(o dataset.Options) {
	alone, slots := o.Has(dataset.Independent), 0
	for w.Movers(slots) != 0 {
		slots++
	}
	switch {
	case o.Has(dataset.WaitPending):
		w.Add(waitForAll[alone])
	case o.Has(dataset.WaitEach):
		for slot := slots - 1; slot >= 0; slot-- {
			w.Among(w.Movers(slot), func() { w.Add(wait[alone], 1, slot) })
			w.Among(^w.Movers(slot), func() { w.Add(wait[alone], 0, 0) })
		}
	default:
		w.Among(^w.Movers(0), func() { w.Add(wait[alone], 0, 0) })
		for slot := range slots {
			w.Among(w.Movers(slot)&^w.Movers(slot+1), func() { w.Add(wait[alone], slot+1, 0) })
		}
	}
	if o.Has(dataset.Buffered) {
		w.Add(detach)
	}
}
