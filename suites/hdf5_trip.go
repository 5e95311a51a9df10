package suites

import (
	"math/rand/v2"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	. "github.com/pfstest/pfstest/spec"
)

// inHDF5 marks a spec that runs under --engine hdf5.
var inHDF5 = Label("hdf5")

// elements gives each rank's part of an HDF5 dataset.
type elements func(rank int) HDF5Selection

func selectSlab(slab collective.Hyperslab) HDF5Selection {
	if slices.Contains(slab.Count, 0) {
		return HDF5Selection{}
	}
	return HDF5Selection{Slabs: []collective.Hyperslab{slab}}
}

func bySlab(slab func(rank int) collective.Hyperslab) elements {
	return func(rank int) HDF5Selection { return selectSlab(slab(rank)) }
}

// tilesOf cuts a dataset into a box for each rank.
func tilesOf(r *Rank, dims []int64) elements { return bySlab(partOf(r, dims, 0, 1)) }

func hdf5Layout(d collective.Dataset) HDF5Layout {
	return HDF5Layout{ElemSize: d.ElemSize, Dims: d.Dims, Chunk: d.Chunk}
}

func createHDF5(r *Rank, name string) *HDF5File {
	return r.OpenHDF5(name, os.O_RDWR|os.O_CREATE, HDF5Access{})
}

// datasetTrip is roundTrip for a hyperslab of a dataset. Under the HDF5 engine the dataset is a real one.
// If it is small, it is then written in each of the ways that HDF5's cchunk tests use.
func datasetTrip(r *Rank, step string, dataset collective.Dataset, slab func(rank int) collective.Hyperslab) {
	if !r.HasHDF5() {
		roundTrip(r, step, nil, from(dataset, slab))
		return
	}
	layout := hdf5Layout(dataset)
	if dataset.ChunkOffsets != nil { // HDF5 stores chunks out of order when a dataset grows along its last dimension
		layout.Max, layout.Dims = layout.Dims, slices.Clone(layout.Dims)
		layout.Dims[len(layout.Dims)-1] /= 2
	}
	hdf5Trip(r, step, layout, bySlab(slab), HDF5Transfer{})
	if chunks, size := dataset.Chunks(); chunks*size > int64(r.Size())*64*KiB {
		return
	}
	inOrder := func(rank int) HDF5Selection { return HDF5Selection{Points: layout.Points(bySlab(slab)(rank))} }
	shuffled := func(rank int) HDF5Selection { return shuffle(r.Rand(rank), inOrder(rank)) }
	hdf5Trip(r, step+", memory of the same shape", layout, bySlab(slab), HDF5Transfer{SameShape: true})
	hdf5Trip(r, step+", independent MPI-IO calls", layout, bySlab(slab), HDF5Transfer{IndividualIO: true})
	hdf5Trip(r, step+", points in memory", layout, bySlab(slab), HDF5Transfer{PointsInMemory: true})
	hdf5Trip(r, step+", points in order", layout, inOrder, HDF5Transfer{})
	hdf5Trip(r, step+", points out of order", layout, shuffled, HDF5Transfer{SameShape: true})
}

func shuffle(random *rand.Rand, s HDF5Selection) HDF5Selection {
	random.Shuffle(len(s.Points), func(i, j int) { s.Points[i], s.Points[j] = s.Points[j], s.Points[i] })
	return s
}

// hdf5Trip is a case that writes each rank's elements to a new dataset in one call, and checks the dataset.
// If the layout has a Max, the dataset is first extended to that. It returns the path of the write.
func hdf5Trip(r *Rank, step string, layout HDF5Layout, selected elements, how HDF5Transfer) (path HDF5Path) {
	name, p := freshName()+".h5", r.FreshPattern()
	r.Case(step, func() {
		r.Step("%s: write", step)
		f := createHDF5(r, name)
		d := f.Create("grid", layout)
		if layout.Max != nil {
			layout.Dims = layout.Max
			d.SetExtent(layout.Dims)
		}
		path = d.Fill(selected(r.ID()), p, how)
		f.Close()

		r.Step("%s: read", step)
		f = r.OpenHDF5(name, os.O_RDONLY, HDF5Access{})
		d = f.Open("grid", layout)
		expectElements(r, d, selected, p, how)
		whole := layout.View(everything(layout.Dims))
		if r.Reduce(comm.Sum, layout.View(selected(r.ID())).Size()) < whole.Size() {
			r.Step("%s: read the elements that no rank wrote", step)
			m := newModel(layout)
			m.write(r, selected, p)
			m.check(r, d)
		}
		f.Close()
		r.Remove(name)
	})
	return path
}

// expectElements reads the neighbour's elements with plain pread, which shows a
// write and a read that go wrong in the same way, and then through HDF5.
func expectElements(r *Rank, d *HDF5Dataset, selected elements, p Pattern, how HDF5Transfer) {
	if data, ok := d.Pread(selected(r.Neighbour())); ok {
		Expect(data).To(Hold(p).From(r.Neighbour()))
	}
	Expect(d.Fetch(selected(r.Neighbour()), how)).To(Hold(p).From(r.Neighbour()))
}

// A datasetModel is the contents of a dataset.
type datasetModel struct {
	HDF5Layout
	contents *contents
}

func newModel(layout HDF5Layout) *datasetModel {
	count := int64(1)
	for i, dim := range layout.Dims {
		if layout.Max != nil {
			dim = layout.Max[i]
		}
		count *= dim
	}
	return &datasetModel{layout, newContents(0, layout.ElemSize, count)}
}

func (m *datasetModel) write(r *Rank, selected elements, p Pattern) {
	var views []collective.View
	for rank := range r.Size() {
		views = append(views, m.View(selected(rank)))
	}
	m.contents.write(p, views...)
}

// resize forgets the elements that a smaller extent cuts off.
func (m *datasetModel) resize(dims []int64) {
	m.contents.forget(m.View(HDF5Selection{Slabs: everything(m.Dims).Slabs, Minus: everything(dims).Slabs}))
	m.Dims = dims
}

// check has the ranks read the whole dataset between them.
func (m *datasetModel) check(r *Rank, d *HDF5Dataset) {
	mine := tilesOf(r, m.Dims)(r.Neighbour())
	if data, ok := d.Pread(mine); ok {
		m.expect(mine, data)
	}
	m.expect(mine, d.Fetch(mine, HDF5Transfer{}))
}

func (m *datasetModel) expect(s HDF5Selection, data Data) {
	for p, part := range m.contents.split(m.View(s), data) {
		Expect(part).To(Hold(p))
	}
}

func everything(dims []int64) HDF5Selection {
	return HDF5Selection{Slabs: []collective.Hyperslab{{Start: make([]int64, len(dims)), Count: dims}}}
}
