package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// stored is a dataset and its contents.
type stored struct {
	*Definition
	open   bool
	values []int8
	// access says who has touched each element since the last Sync, and is nil if nobody has touched any.
	access []access
}

// initial is what an element holds that nobody wrote. HDF5 promises a fill value only if it is set, or asked for at allocation.
func (m *Model) initial(d *Definition) int8 {
	switch o := d.Options; {
	case o[FillTime] == FillNever, m.inNetCDF() && d.Record():
		return Undefined
	case o.Has(Fill):
		return FillValue
	case o[FillTime] == FillAtAllocation:
		return 0
	}
	return Undefined
}

func (m *Model) checkCreate(s Step) error {
	o, n := s.Options, len(s.Dims)
	switch {
	case s.Dataset < 1 || s.Dataset > MaxDatasets || m.datasets[s.Dataset] != nil || slices.Contains(m.gone, nameOf(s)):
		return fmt.Errorf("each dataset needs a number of its own, from 1 to %d", MaxDatasets)
	case n > MaxDimensions || s.Max != nil && len(s.Max) != n || s.Chunk != nil && (len(s.Chunk) != n || n == 0) || !slices.Contains(Types, s.Type):
		return fmt.Errorf("a dataset must have a known type, and up to %d dimensions, as many as its limits and its chunks", MaxDimensions)
	case !shapeFits(s.Dims, s.Max) || Elements(s.Chunk) > MaxElements:
		return fmt.Errorf("a dataset's lengths must lie between 0 and their limits, and it and its chunks may have up to %d elements", MaxElements)
	case m.inNetCDF():
		return m.checkVariable(s)
	case s.Chunk == nil && (s.Max != nil || o.Has(Filters...)), o.Has(UnfilteredEdge) && !o.Has(Filters...):
		return errors.New("only a chunked dataset grows or has filters")
	case o.Has(Compact) && (s.Chunk != nil || Elements(s.Dims) > maxCompact || o[AllocationTime] > 1):
		return errors.New("a compact dataset must be small, have no chunks, and be allocated early")
	case o.Has(ScaleOffset) && (s.Type == Float || s.Type == Double):
		return errors.New("the scale-offset filter would round floating-point numbers")
	}
	for i, length := range s.Chunk {
		limit := s.Dims[i]
		if s.Max != nil {
			limit = s.Max[i]
		}
		if length < 1 || length > limit && limit != Unlimited {
			return errors.New("a chunk must have a length of 1 or more, and be no larger than its dataset can be")
		}
	}
	return nil
}

func shapeFits(dims, limits []int64) bool {
	for i, dim := range dims {
		if dim < 0 || dim > MaxElements || limits != nil && limits[i] != Unlimited && (dim > limits[i] || limits[i] > MaxElements) {
			return false
		}
	}
	return Elements(dims) <= MaxElements
}

func (m *Model) checkVariable(s Step) error {
	switch {
	case s.Chunk != nil || Elements(s.Dims) == 0 || s.Max != nil && (len(s.Max) == 0 || s.Max[0] != Unlimited || !slices.Equal(s.Max[1:], s.Dims[1:])):
		return errors.New("a variable must not be empty or have chunks, and grows only by records")
	case s.Max != nil && !m.recordsFit(s.Dims):
		return fmt.Errorf("a variable has up to %d elements in all the records that any variable may write", MaxElements)
	case s.Type == Long && m.created.Options[CDF] != 5:
		return errors.New("only CDF-5 has integers of 64 bits")
	}
	return m.define(s)
}

func (m *Model) recordsFit(dims []int64) bool {
	records, length := dims[0], Elements(dims[1:])
	for _, d := range m.datasets {
		if d.Record() {
			records, length = max(records, d.Dims[0]), max(length, Elements(d.Dims[1:]))
		}
	}
	return records*length <= MaxElements
}

func nameOf(s Step) string {
	return fmt.Sprint(strings.Repeat("g/", int(s.Options[Depth])), "d", s.Dataset)
}

func (m *Model) create(s Step) error {
	if err := m.checkCreate(s); err != nil {
		return err
	}
	d := &stored{Definition: &Definition{s.Dataset, nameOf(s), s.Type, s.Dims, s.Max, s.Chunk, s.Options}, open: true}
	d.values = slices.Repeat([]int8{m.initial(d.Definition)}, int(Elements(s.Dims)))
	m.traitIf("datasets", len(m.datasets)+len(m.gone) > 0)
	m.datasets[s.Dataset] = d
	m.emit(Call{Step: s, Of: d.Definition})
	m.measure(d.Definition)

	m.traitIf("type", s.Type != Int)
	m.traitIf("scalar", len(s.Dims) == 0)
	m.traitIf("dimensions", len(s.Dims) > 1)
	m.traitIf("chunked", s.Chunk != nil)
	m.traitIf("filtered", s.Options.Has(Filters...))
	m.traitIf("extendible", s.Max != nil && !m.inNetCDF())
	m.traitIf(map[Library]string{HDF5: "unlimited", PnetCDF: "record"}[m.plan.Library], slices.Contains(s.Max, Unlimited))
	return nil
}

// measure counts a dataset of a new shape.
func (m *Model) measure(d *Definition) {
	const widest, mostAlignment = 8, 4096
	chunks := d.Chunks()
	room := max(Elements(d.Dims), chunks*Elements(d.Chunk))
	m.traitIf("many-chunks", chunks > 100)
	m.traitIf("empty", room == 0)
	m.plan.Work += room + chunks*objectWork/4
	if m.plan.Disk += widest * room; m.created.Options.Has(Paged) || m.session.Options.Has(Alignment) {
		m.plan.Disk += chunks * mostAlignment
	}
}

func (m *Model) setExtent(s Step, d *stored) error {
	if d.Max == nil || len(s.Dims) != len(d.Dims) || !shapeFits(s.Dims, d.Max) || slices.Equal(s.Dims, d.Dims) {
		return errors.New("the dataset cannot take that shape, or has it")
	}
	kept := slices.Clone(d.Dims)
	for i := range kept {
		kept[i] = min(kept[i], s.Dims[i])
	}
	cuts := !slices.Equal(kept, d.Dims)
	if cuts && d.access != nil && m.Ranks() > 1 { // It rewrites the chunks that it ends in, and frees the others.
		return errNeedsSync
	}
	m.traitIf("cut", cuts)
	m.traitIf("extend", !slices.Equal(kept, s.Dims))
	m.use(d)
	resized := *d.Definition
	resized.Dims = s.Dims
	values, accesses := slices.Repeat([]int8{m.initial(&resized)}, int(Elements(s.Dims))), make([]access, Elements(s.Dims))
	from := Whole(kept).elements(d.Dims)
	for i, to := range Whole(kept).elements(s.Dims) {
		if values[to] = d.values[from[i]]; d.access != nil {
			accesses[to] = d.access[from[i]]
		}
	}
	if d.Definition, d.values = &resized, values; d.access != nil {
		d.access = accesses
	}
	m.emit(Call{Step: s, Of: d.Definition})
	m.measure(d.Definition)
	return nil
}

func (m *Model) fillRecord(s Step, d *stored) error {
	if !d.Record() || !d.Options.Has(Fill) || s.Number < 0 || s.Number >= d.Dims[0] {
		return errors.New("only a record of a variable with a fill value can be filled")
	} else if m.rearranged || m.unsynced() {
		return errNeedsSync
	}
	length := Elements(d.Dims[1:])
	copy(d.values[s.Number*length:], slices.Repeat([]int8{FillValue}, int(length)))
	m.records, m.defining, m.rearranged = max(m.records, s.Number+1), false, m.Ranks() > 1
	m.emit(Call{Step: s, Of: m.use(d)})
	return nil
}

func (m *Model) attribute(s Step, d *stored) error {
	key := attributeKey{s.Dataset, s.Number}
	old := m.attributes[key]
	switch {
	case s.Number < 0 || s.Number > MaxSteps || s.Count < 0 || s.Count > maxAttribute || s.Count+old.count == 0:
		return fmt.Errorf("an attribute has up to %d integers, and only one that exists can be deleted", maxAttribute)
	case s.Options.Has(InDataMode):
		if s.Count == 0 || s.Count > old.count || len(s.Options) > 1 {
			return errors.New("in data mode an attribute can only be replaced by one that is no longer")
		}
		m.defining = false
	default:
		if err := m.define(s); err != nil {
			return err
		}
	}
	m.traitIf("replaced-attribute", old.count > 0)
	m.attributes[key] = attribute{m.written % Period, s.Count}
	m.emit(Call{Step: s, Of: m.use(d), First: m.written % Period, Replaces: old.count})
	m.written += s.Count + 1
	return nil
}

func (m *Model) populate(s Step) error {
	old, exists := m.populations[s.Number]
	switch {
	case s.Number < 0 || s.Number > MaxSteps || s.Count < 0 || s.Count > MaxObjects || exists != (s.Count == 0) || exists && m.inNetCDF():
		return fmt.Errorf("it makes up to %d objects under a new number, or in HDF5 deletes those of an old one", MaxObjects)
	case s.Options.Has(AsDatasets) && s.Options.Has(AsAttributes), m.inNetCDF() && !s.Options.Has(AsDatasets, AsAttributes), exists && len(s.Options) > 0:
		return errors.New("its objects must be of one kind that the library has")
	}
	if err := m.define(s); err != nil {
		return err
	}
	if m.populations[s.Number] = s; exists {
		delete(m.populations, s.Number)
		m.trait("delete")
	}
	m.emit(Call{Step: s})
	m.plan.Work += objectWork * (s.Count + old.Count)
	m.plan.Disk += 3 * 4096 * s.Count
	return nil
}

func (m *Model) rename(s Step, d *stored) error {
	const suffix = "_under_a_longer_name"
	if strings.HasSuffix(d.Name, suffix) {
		return errors.New("a dataset is renamed only once")
	} else if err := m.define(s); err != nil {
		return err
	}
	renamed, was := *m.use(d), d.Name
	renamed.Name += suffix
	d.Definition, m.gone = &renamed, append(m.gone, was)
	m.emit(Call{Step: s, Of: d.Definition, Was: was})
	return nil
}

func (m *Model) delete(s Step, d *stored) error {
	if d.access != nil && m.Ranks() > 1 { // Another dataset may get its space.
		return errNeedsSync
	}
	m.release(d)
	m.emit(Call{Step: s, Of: d.Definition})
	m.gone = append(m.gone, d.Name)
	delete(m.datasets, d.Number)
	maps.DeleteFunc(m.attributes, func(key attributeKey, _ attribute) bool { return key.dataset == d.Number })
	return nil
}
