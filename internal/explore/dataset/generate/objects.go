package generate

import (
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

func (d *draft) reopen()  { d.open(false) }
func (d *draft) flush()   { d.Add(dataset.Step{Op: dataset.Flush}) }
func (d *draft) inspect() { d.Add(dataset.Step{Op: dataset.Inspect}) }
func (d *draft) rename()  { d.Add(dataset.Step{Op: dataset.Rename, Dataset: d.some().Number}) }
func (d *draft) release() { d.Add(dataset.Step{Op: dataset.Release, Dataset: d.some().Number}) }

func (d *draft) delete() {
	if d.populations > 0 && d.OneIn(2) {
		d.Add(dataset.Step{Op: dataset.Populate, Number: d.Between(1, int64(d.populations))})
	} else if d.Add(dataset.Step{Op: dataset.Delete, Dataset: d.some().Number}) {
		d.create()
	}
}

// some returns a dataset, or an empty definition if there is none.
func (d *draft) some() *dataset.Definition {
	if all := d.Datasets(); len(all) > 0 {
		return random.Pick(d, all...)
	}
	return &dataset.Definition{}
}

func (d *draft) attribute() {
	s := dataset.Step{Op: dataset.Attribute, Dataset: random.Pick(d, 0, d.some().Number, d.some().Number), Number: d.Between(0, 2)}
	for range random.Pick(d, 1, 1, 2, 3) { // The later ones replace or delete it.
		s.Count = random.Pick(d, 0, 1, s.Count, d.UpTo(200), d.UpTo(4000))
		d.add(s)
	}
}

func (d *draft) populate() {
	d.populations++
	s := dataset.Step{Op: dataset.Populate, Number: int64(d.populations), Count: d.UpTo(60)}
	if d.theme == Large {
		s.Count = d.Between(300, 4000)
	}
	kind := random.Pick(d, "", dataset.AsDatasets, dataset.AsAttributes)
	if kind == dataset.AsAttributes { // HDF5's older format searches all of them for each.
		s.Count = min(s.Count, 600)
	}
	if kind != "" || d.inNetCDF() {
		s.Options = dataset.Options{max(kind, dataset.AsAttributes): 1}
	}
	d.add(s, dataset.AsDatasets, dataset.AsAttributes)
}

func (d *draft) create() {
	if len(d.Datasets()) >= d.datasets || d.numbers >= dataset.MaxDatasets {
		d.put()
		return
	}
	d.numbers++
	s := dataset.Step{Op: dataset.Create, Dataset: d.numbers}
	if d.types {
		s.Type = random.Pick(d, dataset.Types...)
	}
	rank := random.Pick(d, d.dimensions, d.dimensions, d.dimensions, d.dimensions, 1+d.IntN(d.dimensions), d.IntN(d.dimensions+1))
	for left := d.Between(d.elements/4, d.elements); len(s.Dims) < rank; {
		length := left
		if others := rank - len(s.Dims) - 1; others > 0 {
			length = d.Between(1, min(left, 2*int64(math.Pow(float64(left), 1/float64(others+1)))))
		}
		s.Dims, left = append(s.Dims, length), max(left/length, 1)
	}
	switch {
	case rank == 0:
	case d.inNetCDF() && !d.OneIn(3):
		s.Dims[0] = min(s.Dims[0], random.Pick[int64](d, 4, 8, 64))
		s.Max = slices.Concat([]int64{dataset.Unlimited}, s.Dims[1:])
	case !d.inNetCDF() && (!d.uses(dataset.Compact) || !d.OneIn(2)) && (d.uses(dataset.Filters...) || !d.OneIn(4)):
		d.chunk(&s)
	}
	if !d.add(s) {
		s.Type = dataset.Int
		d.add(s)
	}
}

func (d *draft) chunk(s *dataset.Step) {
	const mostChunks = 12_000
	chunks, tiny := int64(1), d.theme == Large && !d.OneIn(3)
	for _, length := range s.Dims {
		chunk := random.Pick(d, length/d.Between(1, 6), (length+d.Between(0, 5))/d.Between(2, 6), d.Between(1, length))
		if tiny {
			chunk = d.Between(1, 3)
		}
		chunk = min(max(chunk, 1, length*chunks/map[bool]int64{true: mostChunks, false: 200}[tiny]), length)
		s.Chunk, chunks = append(s.Chunk, chunk), chunks*((length+chunk-1)/chunk)
	}
	if d.theme == Transfers && !d.OneIn(3) || d.OneIn(3) {
		return
	}
	s.Max = slices.Clone(s.Dims)
	for range random.Pick(d, 1, 1, 1, 2) {
		dim := random.Pick(d, 0, d.IntN(len(s.Dims)))
		s.Max[dim] = random.Pick(d, dataset.Unlimited, dataset.Unlimited, dataset.Unlimited, 2*max(s.Dims[dim], s.Chunk[dim])+1)
		if d.theme != Transfers && d.OneIn(4) {
			s.Dims[dim] = random.Pick(d, 0, 1, s.Dims[dim]/2)
		}
	}
}

// grow extends a dataset and mostly writes to the new part, as a program that appends does.
func (d *draft) grow() {
	of := d.some()
	if d.inNetCDF() && of.Record() {
		d.Add(dataset.Step{Op: dataset.FillRecord, Dataset: of.Number, Number: d.Int64N(of.Dims[0])})
	}
	if of.Max == nil || d.inNetCDF() {
		return
	}
	for _, dim := range d.Perm(len(of.Dims)) {
		dims, added := slices.Clone(of.Dims), dataset.Whole(of.Dims)
		if dims[dim] += random.Pick(d, 1, of.Chunk[dim], d.UpTo(2*of.Chunk[dim]), d.UpTo(dims[dim])); of.Max[dim] != dataset.Unlimited {
			dims[dim] = min(dims[dim], of.Max[dim])
		}
		if d.Add(dataset.Step{Op: dataset.SetExtent, Dataset: of.Number, Dims: dims}) {
			added.Start[dim], added.Count[dim] = of.Dims[dim], dims[dim]-of.Dims[dim]
			if d.grown[of.Number] = added; !d.OneIn(4) {
				d.transfer(dataset.Write, of.Number)
			}
			return
		}
	}
}

func (d *draft) cut() {
	if of := d.some(); of.Max != nil {
		dims, dim := slices.Clone(of.Dims), d.IntN(len(of.Dims))
		dims[dim] = max(random.Pick(d, dims[dim]-1, dims[dim]/2, d.Between(0, dims[dim])), 0)
		if d.Add(dataset.Step{Op: dataset.SetExtent, Dataset: of.Number, Dims: dims}) && d.OneIn(3) {
			d.grow()
		}
	}
}
