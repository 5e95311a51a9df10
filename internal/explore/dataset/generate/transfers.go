package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

func (d *draft) put() { d.transfer(dataset.Write, d.some().Number) }
func (d *draft) get() { d.transfer(dataset.Read, d.some().Number) }

// transfer shares a part of a dataset out among ranks, and in a call that takes several, parts of others too.
func (d *draft) transfer(op dataset.Op, number int) {
	several := dataset.Multi
	if d.inNetCDF() {
		several = dataset.Nonblocking
	}
	for range 3 {
		s, many := dataset.Step{Op: op, Options: dataset.Options{}}, d.uses(several) && !d.OneIn(4)
		for _, of := range d.Datasets() {
			if of.Number == number || many && !d.OneIn(3) {
				s.Parts = append(s.Parts, d.parts(op, of, many)...)
			}
		}
		if many {
			s.Options[several] = 1
		}
		if d.inNetCDF() && slices.ContainsFunc(s.Parts, func(p dataset.Part) bool { return len(p.Slabs) > 1 || len(p.Points) > 0 }) {
			s.Options[dataset.VarN] = 1
		}
		if d.add(s) {
			return
		}
	}
}

func (d *draft) parts(op dataset.Op, of *dataset.Definition, many bool) (parts []dataset.Part) {
	ranks := d.Perm(d.Ranks())
	if d.together {
		slices.Sort(ranks)
	}
	if d.idle && d.OneIn(2) {
		ranks = ranks[:1+d.IntN(len(ranks))]
	}
	region := d.region(op, of)
	switch {
	case dataset.Elements(region.Count) == 0:
		return nil
	case len(of.Dims) == 0 || d.OneIn(12):
		parts = []dataset.Part{{Rank: ranks[0]}}
	case op == dataset.Read && d.OneIn(4): // All read the same.
		for _, rank := range ranks {
			parts = append(parts, dataset.Part{Rank: rank, Slabs: []dataset.Slab{region}})
		}
	default:
		if many && d.inNetCDF() { // A rank may have several requests on a variable.
			ranks = slices.Repeat(ranks, random.Pick(d, 1, 1, 2, 3))
		}
		parts = random.Pick(d, d.shares...)(d, region, ranks)
	}
	for i := range parts {
		parts[i].Dataset = of.Number
	}
	return parts
}

// region is all of a dataset, what it has just gained, some whole chunks, or any box.
func (d *draft) region(op dataset.Op, of *dataset.Definition) dataset.Slab {
	box, gained := d.grown[of.Number]
	if delete(d.grown, of.Number); gained && op == dataset.Write {
		return box
	}
	box, byChunks := dataset.Whole(of.Dims), of.Chunk != nil && d.OneIn(2)
	if d.OneIn(3) {
		return box
	}
	for dim, length := range of.Dims {
		unit := int64(1)
		if byChunks {
			unit = of.Chunk[dim]
		}
		if units := (length + unit - 1) / unit; units > 0 && (dim == 0 || d.OneIn(2)) {
			start := random.Pick(d, 0, d.Int64N(units))
			box.Start[dim] = start * unit
			box.Count[dim] = min(d.Between(1, units-start)*unit, length-start*unit)
		}
	}
	return box
}

// split cuts a box along one dimension into so many, or fewer.
func (d *draft) split(box dataset.Slab, pieces int) (all []dataset.Slab) {
	dim := random.Pick(d, 0, d.IntN(len(box.Count)))
	length := box.Count[dim]
	for i := range int64(pieces) {
		piece := box.Clone()
		from, to := length*i/int64(pieces), length*(i+1)/int64(pieces)
		if piece.Start[dim], piece.Count[dim] = box.Start[dim]+from, to-from; to > from {
			all = append(all, piece)
		}
	}
	return all
}

func (d *draft) blocks(box dataset.Slab, ranks []int) (parts []dataset.Part) {
	for i, piece := range d.split(box, len(ranks)) {
		if !d.inNetCDF() && d.OneIn(2) { // the same box, as one block
			piece.Count, piece.Block, piece.Stride = piece.Block, piece.Count, slices.Clone(piece.Count)
		}
		parts = append(parts, dataset.Part{Rank: ranks[i], Slabs: []dataset.Slab{piece}})
	}
	return parts
}

// tiles deals a grid of boxes out, in any order, and may leave some to nobody.
func (d *draft) tiles(box dataset.Slab, ranks []int) []dataset.Part {
	var tiles []dataset.Slab
	for _, strip := range d.split(box, 1+d.IntN(len(ranks)+1)) {
		tiles = append(tiles, d.split(strip, 1+d.IntN(3))...)
	}
	d.Shuffle(len(tiles), func(i, j int) { tiles[i], tiles[j] = tiles[j], tiles[i] })
	if d.OneIn(2) {
		tiles = tiles[:min(len(tiles), len(ranks))]
	}
	parts := make([]dataset.Part, min(len(ranks), len(tiles)))
	for i, tile := range tiles {
		p := &parts[i%len(parts)]
		p.Rank, p.Slabs = ranks[i%len(parts)], append(p.Slabs, tile)
	}
	return parts
}

func (d *draft) interleaved(box dataset.Slab, ranks []int) (parts []dataset.Part) {
	dim, block := d.IntN(len(box.Count)), int64(1)
	if !d.inNetCDF() {
		block = d.UpTo(max(box.Count[dim]/int64(2*len(ranks)), 1))
	}
	stride := block*int64(len(ranks)) + random.Pick[int64](d, 0, 0, 1)
	for i, rank := range ranks {
		s, from := box.Clone(), int64(i)*block
		if room := box.Count[dim] - from; room >= block {
			s.Start[dim], s.Stride[dim], s.Block[dim], s.Count[dim] = s.Start[dim]+from, stride, block, (room-block)/stride+1
			parts = append(parts, dataset.Part{Rank: rank, Slabs: []dataset.Slab{s}})
		}
	}
	return parts
}

// scattered gives each rank any hyperslabs inside a block of its own, or for HDF5 anywhere that no earlier rank has selected.
func (d *draft) scattered(box dataset.Slab, ranks []int) (parts []dataset.Part) {
	const mostAnywhere = 4
	anywhere := !d.inNetCDF() && len(ranks) <= mostAnywhere && d.OneIn(2)
	var taken []dataset.Slab
	for i, own := range d.split(box, len(ranks)) {
		if anywhere {
			own = box
		}
		p := dataset.Part{Rank: ranks[i], Slabs: []dataset.Slab{d.slabIn(own)}}
		for more := random.Pick(d, 0, 0, 1, 1, 2); more > 0 && !d.inNetCDF(); more-- {
			s := d.slabIn(own)
			s.Combine = random.Pick(d, dataset.Or, dataset.Minus, random.Pick(d, dataset.Combines...))
			p.Slabs = append(p.Slabs, s)
		}
		selected := slices.Clone(p.Slabs)
		p.Slabs = append(p.Slabs, taken...)
		for j := 0; j < len(selected) && anywhere; j++ {
			selected[j].Combine = dataset.Minus
			taken = append(taken, selected[j])
		}
		parts = append(parts, p)
	}
	return parts
}

func (d *draft) slabIn(box dataset.Slab) dataset.Slab {
	s := box.Clone()
	for dim, length := range box.Count {
		if d.OneIn(4) {
			continue
		}
		from, block := d.Int64N(length), int64(1)
		if !d.inNetCDF() {
			block = d.UpTo(length - from)
		}
		stride := block + d.Int64N(4)
		s.Start[dim], s.Stride[dim], s.Block[dim], s.Count[dim] = s.Start[dim]+from, stride, block, d.Between(1, (length-from-block)/stride+1)
	}
	return s
}

func (d *draft) points(box dataset.Slab, ranks []int) []dataset.Part {
	const mostPoints = 300
	elements := dataset.Elements(box.Count)
	chosen := d.Perm(int(elements))[:d.Between(1, min(elements, mostPoints))]
	if d.OneIn(3) {
		slices.Sort(chosen)
	}
	parts := make([]dataset.Part, min(len(ranks), len(chosen)))
	for i, element := range chosen {
		point := dataset.Coordinates(int64(element), box.Count)
		for dim := range point {
			point[dim] += box.Start[dim]
		}
		p := &parts[i%len(parts)]
		p.Rank, p.Points = ranks[i%len(parts)], append(p.Points, point)
	}
	return parts
}
