package suites

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/explore/random"
	. "github.com/pfstest/pfstest/spec"
)

// An hdf5Script is a dataset and the writes to it. After each write the file is
// closed and opened again, and the dataset is compared with a model.
type hdf5Script struct {
	layout HDF5Layout
	access HDF5Access
	writes []hdf5Write
}

type hdf5Write struct {
	extent   []int64 // is set first, unless it is nil
	selected elements
	how      HDF5Transfer
	// read, unless it is nil, is read afterwards.
	read    elements
	readHow HDF5Transfer
}

func (s hdf5Script) run(r *Rank, name string) { r.Case(name, func() { s.play(r, name) }) }

func (s hdf5Script) play(r *Rank, step string) {
	name, m := freshName()+".h5", newModel(s.layout)
	r.Step("%s: create", step)
	f := r.OpenHDF5(name, os.O_RDWR|os.O_CREATE, s.access)
	d := f.Create("grid", s.layout)
	reopen := func() {
		f.Close()
		f = r.OpenHDF5(name, os.O_RDWR, s.access)
		d = f.Open("grid", m.HDF5Layout)
	}
	for i, w := range s.writes {
		if w.extent != nil {
			r.Step("%s: set the extent to %v", step, w.extent)
			d.SetExtent(w.extent)
			cut := w.extent[0] < m.Dims[0]
			if m.resize(w.extent); cut { // H5-09 shows why
				reopen()
			}
		}
		mine, p := w.selected(r.ID()), r.FreshPattern()
		writing := fmt.Sprintf("write %d %s of %s; this rank selects %s", i+1, setFields(w.how), step, describeSelection(mine))
		r.Step("%s", writing)
		d.Fill(mine, p, w.how)
		m.write(r, w.selected, p)
		reopen()

		r.Step("check after %s", writing)
		m.check(r, d)
		if w.read != nil {
			mine = w.read(r.ID())
			r.Step("read %d %s of %s; this rank selects %s", i+1, setFields(w.readHow), step, describeSelection(mine))
			m.expect(mine, d.Fetch(mine, w.readHow))
		}
	}
	f.Close()
	r.Remove(name)
}

// setFields prints a struct without the fields that are zero, as "{Dims:[4 2] Deflate}".
func setFields(value any) string {
	text := regexp.MustCompile(` ?\w+:(false|0\b|\[\])|:true`).ReplaceAllString(fmt.Sprintf("%+v", value), "")
	return strings.ReplaceAll(text, "{ ", "{")
}

func describeSelection(s HDF5Selection) string {
	const mostShown = 8
	if len(s.Points) > mostShown {
		return fmt.Sprint(len(s.Points), " points from ", s.Points[:mostShown])
	}
	return setFields(s)
}

func runGeneratedScripts(r *Rank, count int, filtered bool) {
	for i := range count {
		s := generator{random.Dice{Rand: r.Rand(i)}, r.Size()}.script(filtered)
		s.run(r, fmt.Sprintf("case %d %s %s", i+1, setFields(s.layout), setFields(s.access)))
	}
}

// A generator makes the same script on every rank.
type generator struct {
	random.Dice
	ranks int
}

func (g generator) upTo(most int64) int64 { return g.Between(1, most) }

func (g generator) script(filtered bool) hdf5Script {
	s := hdf5Script{access: HDF5Access{CollectiveMetadata: g.OneIn(2), LatestFormat: g.OneIn(3)}}
	l := &s.layout
	l.ElemSize, l.SwapBytes = 1<<g.IntN(4), !filtered && g.OneIn(12)
	rank := 1 + g.IntN(4)
	for range rank {
		l.Dims = append(l.Dims, g.upTo([]int64{400, 40, 14, 8}[rank-1]))
	}
	if g.OneIn(6) { // large enough for several aggregators and stripes
		l.Dims[rank-1] *= 100
	}
	if filtered || !g.OneIn(4) {
		for _, dim := range l.Dims {
			l.Chunk = append(l.Chunk, max(g.upTo(dim), dim/6))
		}
	}
	if filtered {
		l.Shuffle, l.Fletcher32 = g.OneIn(2), g.OneIn(3)
		l.Deflate = !l.Fletcher32 || g.OneIn(2)
	}
	dims := l.Dims
	if l.Chunk != nil && g.OneIn(3) {
		l.Max = slices.Clone(dims)
		unlimited := g.IntN(rank)
		if s.access.LatestFormat { // there HDF5 mixes chunks up if it is a later one (ci/mpi/confirm_hdf5.c)
			unlimited = 0
		}
		l.Max[unlimited] *= 2
	}
	for i := range g.upTo(3) {
		var w hdf5Write
		if i == 1 && l.Max != nil {
			w.extent, dims = l.Max, l.Max
		}
		w.selected, w.how = g.selections(*l, dims), g.transfer()
		w.read, w.readHow = g.selections(*l, dims), g.transfer()
		if filtered { // HDF5 writes filtered datasets only collectively
			w.how.Independent, w.how.IndividualIO = false, false
		}
		s.writes = append(s.writes, w)
	}
	return s
}

func (g generator) transfer() HDF5Transfer {
	how := []HDF5Transfer{
		{}, {}, {}, {LinkChunks: true}, {MultiChunk: true}, {MultiChunk: true, Percent: g.upTo(100)},
		{ChunksPerRank: g.upTo(8)}, {IndividualIO: true}, {Independent: true},
	}[g.IntN(9)]
	memory := g.IntN(6)
	how.StridedMemory, how.PointsInMemory, how.SameShape = memory == 0, memory == 1, memory == 2
	return how
}

// selections gives some ranks a combination of hyperslabs, or its points in any order. No two ranks
// share an element, and the other ranks select nothing.
func (g generator) selections(l HDF5Layout, dims []int64) elements {
	const mostRanks, mostPoints = 8, 2000
	byRank := map[int]HDF5Selection{}
	var taken []collective.Hyperslab
	for _, rank := range g.Perm(g.ranks)[:min(g.ranks, mostRanks)] {
		if g.OneIn(6) {
			continue
		}
		s := HDF5Selection{Slabs: []collective.Hyperslab{g.hyperslab(dims, true)}, Minus: taken}
		switch g.IntN(3) {
		case 0: // HDF5 often gets any other union wrong, before any I/O (ci/mpi/confirm_hdf5.c)
			s.Slabs = []collective.Hyperslab{g.hyperslab(dims, false), g.hyperslab(dims, false)}
		case 1:
			s.Minus = append(slices.Clone(taken), g.hyperslab(dims, true))
		}
		taken = slices.Concat(taken, s.Slabs)
		if g.OneIn(4) && l.View(s).Size() <= mostPoints*l.ElemSize {
			s = shuffle(g.Rand, HDF5Selection{Points: l.Points(s)})
		}
		byRank[rank] = s
	}
	return func(rank int) HDF5Selection { return byRank[rank] }
}

func (g generator) hyperslab(dims []int64, strided bool) (h collective.Hyperslab) {
	for _, dim := range dims {
		start, block, stride, count := int64(0), dim, dim, int64(1)
		if !g.OneIn(4) {
			start = g.Int64N(dim)
			block = g.upTo(g.upTo(dim - start))
			stride = block + g.Int64N(4)
			if strided {
				count = g.upTo((dim-start-block)/stride + 1)
			}
		}
		h = collective.Hyperslab{Start: append(h.Start, start), Stride: append(h.Stride, stride), Count: append(h.Count, count), Block: append(h.Block, block)}
	}
	return h
}
