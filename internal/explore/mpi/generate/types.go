package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// mostPieces keeps a rank's call quick. With many blocks it is past IOV_MAX and the libraries' own first allocations.
func (d *draft) mostPieces() int {
	if d.manyBlocks {
		return max(300, 5000/d.Ranks)
	}
	return 300
}

// grower makes a tree of constructors over a unit.
type grower struct {
	*draft
	unit *datatype.Type
	// grain is the unit's extent. All displacements are multiples of it.
	grain int64
	// units is about how many the type should hold.
	units int64
	// wide is the one level of the tree that may have many blocks.
	wide int
	// inMemory lets blocks come in any order and at negative displacements, and mixed lets their types differ.
	inMemory, mixed bool
}

func mapOf(t *datatype.Type) datatype.Map {
	m, _ := t.Map() // an invalid type counts as empty
	return m
}

// tree returns a type with data, whose copies can follow one another without overlapping.
func (g grower) tree() *datatype.Type {
	unit := mapOf(g.unit)
	if g.grain = unit.Extent(); g.mixed || unit.Size < g.grain {
		g.units = min(g.units, int64(g.mostPieces()))
	}
	for range 8 {
		depth := 1 + g.IntN(g.depth)
		g.wide = 1 + g.IntN(depth)
		t := g.grow(depth)
		if m := mapOf(t); m.Size > 0 && len(m.Pieces) <= g.mostPieces() && m.Extent() <= (8*g.units+256)*max(g.grain, 8) {
			return t
		}
	}
	return g.unit
}

func (g grower) grow(depth int) *datatype.Type {
	if depth == 0 && g.mixed {
		return datatype.Named(random.Pick(g.Dice, datatype.Byte, datatype.Short, datatype.Int, datatype.Double, datatype.ShortInt, datatype.DoubleInt))
	} else if depth == 0 {
		return g.unit
	}
	t := g.construct(random.Pick(g.Dice, g.constructors...), depth)
	if m := mapOf(t); !m.Clear() {
		return g.enclose(t)
	}
	return t
}

// enclose gives a type bounds that cover its data and the origin.
func (g grower) enclose(t *datatype.Type) *datatype.Type {
	span := datatype.Span(mapOf(t).Pieces)
	lower := min(span.Offset, 0)
	return t.Resize(lower, (span.End()-lower+g.grain-1)/g.grain*g.grain)
}

// blocks chooses how many blocks a constructor has, and returns a source of their lengths.
func (g grower) blocks(depth int) (count int64, length func() int64) {
	count, longest := g.Between(1, 4), int64(3)
	if most := min(2*g.units, int64(g.mostPieces()/depth/depth)); g.manyBlocks && depth == g.wide {
		count = random.Pick(g.Dice, g.NearPower(most), g.Between(1, most))
	}
	if depth == 1 {
		longest = max(3, g.units/count)
	}
	return count, func() int64 {
		if g.emptyBlocks && g.OneIn(4) {
			return 0
		}
		return random.Pick(g.Dice, g.NearPower(longest), g.Between(1, longest))
	}
}

// gap is short, or about as long as a block.
func (g grower) gap(length int64) int64 {
	return random.Pick(g.Dice, 0, 1, g.Between(1, 4), g.NearPower(2*length))
}

func (g grower) construct(kind datatype.Kind, depth int) *datatype.Type {
	old := g.grow(depth - 1)
	m := mapOf(old)
	count, length := g.blocks(depth)
	t := datatype.Type{Kind: kind}
	switch kind {
	case datatype.Contiguous:
		t.Count = max(1, length())
	case datatype.Vector, datatype.HVector:
		t.Count, t.Length = count, length()
		if t.Stride = t.Length + g.gap(t.Length); kind == datatype.HVector {
			t.Stride = t.Length*m.Extent() + g.gap(t.Length)*g.grain
		}
		if g.inMemory && g.OneIn(5) {
			t.Stride *= random.Pick[int64](g.Dice, -1, -1, 0) // a write may take the same bytes again
		}
	case datatype.Subarray, datatype.Darray:
		if m.Lower() != 0 {
			old = g.enclose(old)
		}
		ranks := 1 + g.IntN(4)
		return random.Pick(g.Dice, g.array(kind, old, ranks, count*max(1, length())*int64(ranks))...)
	case datatype.Resized:
		return g.resized(old, m)
	case datatype.Dup:
	default:
		return g.list(kind, old, depth)
	}
	return old.Wrap(t)
}

func (g grower) resized(old *datatype.Type, m datatype.Map) *datatype.Type {
	lower, upper := min(0, m.Lower()), m.Lower()+m.Extent()+g.gap(4)*g.grain
	switch {
	case !g.lowerBounds:
	case g.OneIn(3): // the bounds need not cover the data
		return old.Resize(random.Pick(g.Dice, 0, m.Lower()+g.grain), m.Extent())
	case g.inMemory:
		lower = m.Lower() - g.gap(4)*g.grain
	default:
		lower = g.Between(0, m.Lower()/g.grain) * g.grain
	}
	return old.Resize(lower, upper-lower)
}

func (g grower) list(kind datatype.Kind, old *datatype.Type, depth int) *datatype.Type {
	const mostKinds = 4
	count, length := g.blocks(depth)
	t, olds := &datatype.Type{Kind: kind, Of: []*datatype.Type{old}}, []*datatype.Type{old}
	step := g.grain // of the displacements, in bytes
	switch kind {
	case datatype.Struct:
		for t.Of = nil; int64(len(olds)) < min(count, mostKinds); {
			olds = append(olds, g.grow(g.IntN(depth)))
		}
		if g.emptyParts {
			olds = append(olds, g.empty(g.unit))
		}
	case datatype.Indexed, datatype.IndexedBlock:
		step = max(1, mapOf(old).Extent())
	}
	if kind == datatype.IndexedBlock || kind == datatype.HIndexedBlock {
		t.Length = max(1, length())
	}
	maps := make([]datatype.Map, len(olds))
	for i := range olds {
		maps[i] = mapOf(olds[i])
	}
	var at int64
	if g.lowerBounds {
		at = g.gap(4) * step * map[bool]int64{true: random.Pick[int64](g.Dice, 1, -4), false: 1}[g.inMemory]
	}
	for range count {
		which, n := g.IntN(len(olds)), t.Length
		if n == 0 {
			n = length()
			t.Lengths = append(t.Lengths, n)
		}
		place := at
		switch kind {
		case datatype.Struct:
			t.Of, place = append(t.Of, olds[which]), at-maps[which].Lower()
		case datatype.Indexed, datatype.IndexedBlock:
			place /= step
		}
		t.Places, at = append(t.Places, place), at+(n*maps[which].Extent()+step-1)/step*step+g.gap(n)*step
	}
	if g.inMemory && g.OneIn(2) {
		g.Shuffle(int(count), func(i, j int) {
			swap(t.Places, i, j)
			swap(t.Lengths, i, j)
			if kind == datatype.Struct {
				swap(t.Of, i, j)
			}
		})
	}
	return t
}

func swap[T any](list []T, i, j int) {
	if list != nil {
		list[i], list[j] = list[j], list[i]
	}
}

// empty is one of the ways in which programs say that a rank has no data.
func (d *draft) empty(unit *datatype.Type) *datatype.Type {
	return unit.Wrap(random.Pick(d,
		datatype.Type{Kind: datatype.Contiguous}, datatype.Type{Kind: datatype.Vector, Length: 1, Stride: 1}, datatype.Type{Kind: datatype.HIndexed},
		datatype.Type{Kind: datatype.Indexed, Lengths: []int64{0}, Places: []int64{0}}, datatype.Type{Kind: datatype.IndexedBlock, Length: 1}))
}

// shape returns the sizes of an array of about that many elements, and a grid of that many ranks.
func (d *draft) shape(ranks int, elements int64) (sizes, grid []int64) {
	return d.shapeWithRows(ranks, elements, int64(random.Pick(d, 4, 8, 40, 200)))
}

func (d *draft) shapeWithRows(ranks int, elements, rows int64) (sizes, grid []int64) {
	dimensions := random.Pick(d, 1, 2, 2, 2, 3, 3, 4)
	sizes, grid = make([]int64, dimensions), slices.Repeat([]int64{1}, dimensions)
	for factor := 2; ranks > 1; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			grid[d.IntN(dimensions)] *= int64(factor)
		}
	}
	for i := range dimensions - 1 {
		sizes[i] = grid[i] + d.Between(0, min(rows, elements/2))
		rows, elements = rows/sizes[i], elements/sizes[i]
	}
	sizes[dimensions-1] = grid[dimensions-1] + d.Between(elements/2, elements+2)
	return sizes, grid
}

// boxes cuts an array into a box for each rank of a grid.
func (d *draft) boxes(sizes, grid []int64, ranks int) (starts, subsizes [][]int64) {
	for rank := range ranks {
		start, subsize := make([]int64, len(sizes)), make([]int64, len(sizes))
		for i, rest := 0, int64(rank); i < len(sizes); i, rest = i+1, rest/grid[i] {
			mine := rest % grid[i]
			start[i] = mine * sizes[i] / grid[i]
			subsize[i] = (mine+1)*sizes[i]/grid[i] - start[i]
			if d.partial && subsize[i] > 1 && d.OneIn(4) {
				start[i], subsize[i] = start[i]+d.Between(0, 1), subsize[i]-1
			}
		}
		starts, subsizes = append(starts, start), append(subsizes, subsize)
	}
	return starts, subsizes
}

// array shares an array out, and returns each rank's subarray or darray.
func (d *draft) array(kind datatype.Kind, element *datatype.Type, ranks int, elements int64) (types []*datatype.Type) {
	sizes, grid := d.shape(ranks, elements)
	t := datatype.Type{Kind: kind, Sizes: sizes, Fortran: d.OneIn(3)}
	if t.Fortran {
		slices.Reverse(sizes)
		slices.Reverse(grid)
	}
	if kind == datatype.Subarray {
		starts, subsizes := d.boxes(sizes, grid, ranks)
		for rank := range ranks {
			t.Starts, t.Subsizes = starts[rank], subsizes[rank]
			types = append(types, element.Wrap(t))
		}
		return types
	}
	t.Grid = grid
	for i, size := range sizes {
		distribution, even := random.Pick[int64](d, datatype.DistributeBlock, datatype.DistributeCyclic), (size+grid[i]-1)/grid[i]
		block := random.Pick(d, 0, even+d.Between(0, 2))
		if grid[i] == 1 && d.OneIn(2) {
			distribution, block = datatype.DistributeNone, 0
		} else if distribution == datatype.DistributeCyclic && (size > 64 || d.OneIn(2)) {
			block = d.Between(1+size/32, even)
		}
		t.Distributions, t.Blocks = append(t.Distributions, distribution), append(t.Blocks, block)
	}
	for t.Rank = range int64(ranks) {
		types = append(types, element.Wrap(t))
	}
	return types
}

// buffer gives a part a type and a count for so many etypes, or now and then for a few less.
func (d *draft) buffer(p *mpiprog.Part, etype *datatype.Type, etypes int64, reads bool) {
	unit, size := etype.Element(), mapOf(etype).Size
	if etype.Kind == datatype.Byte && !d.External32 && d.OneIn(4) {
		unit = datatype.Named(random.Pick(d, datatype.Int, datatype.Double)) // bytes match any type
	} else if size > unit.Width() {
		unit = random.Pick(d, etype, unit.Times(size/unit.Width()))
	}
	bytes, unitSize := etypes*size, mapOf(unit).Size
	p.Type, p.Count = unit, bytes/unitSize
	if !d.memoryTypes || d.OneIn(5) {
		return
	}
	if etypes == 0 && d.OneIn(2) {
		p.Type, p.Count = d.empty(unit), d.Between(0, 2)
		return
	}
	g := grower{draft: d, unit: unit, units: max(1, p.Count/random.Pick[int64](d, 1, 2, 8)), inMemory: true, mixed: etype.Kind == datatype.Byte && d.OneIn(4)}
	if g.mixed {
		g.unit = datatype.Named(datatype.Double)
	}
	for range 4 {
		t := g.tree()
		m := mapOf(t)
		if bytes/m.Size*int64(len(m.Pieces)) > int64(d.mostPieces()) {
			continue
		}
		all, err := m.Times(bytes / m.Size)
		if err != nil || all.Size == 0 && bytes > 0 || datatype.Span(all.Pieces).Length > 8*bytes+4096 || reads && all.Overlaps() {
			continue
		}
		p.Type, p.Count, p.Bottom = t, bytes/m.Size, d.OneIn(12)
		if rest := (bytes - all.Size) / unitSize; rest > 0 && d.OneIn(2) {
			after := (datatype.Span(all.Pieces).End() + 15) &^ 7
			p.Type = &datatype.Type{Kind: datatype.Struct, Lengths: []int64{p.Count, rest}, Places: []int64{0, after}, Of: []*datatype.Type{t, unit}}
			p.Count, p.Bottom = 1, false
		}
		return
	}
}
