package generate

import (
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// nextRoutine goes through the ways to read and write in turn, since few huge calls fit in a run and each way has its own arithmetic.
// Writes go first, as they can lose data. In the first round the data is contiguous and at an explicit offset, so that there is little to shrink.
func (g *Generator) nextRoutine() (a mpiprog.Action, first bool) {
	if len(g.routines) == 0 {
		g.rounds++
		for _, op := range []mpiprog.Op{mpiprog.Write, mpiprog.Read} {
			for _, way := range g.dice.Perm(4) {
				g.routines = append(g.routines, mpiprog.Action{Op: op, Timing: []mpiprog.Timing{mpiprog.Blocking, mpiprog.Nonblocking}[way/2], Collective: way%2 == 1})
			}
		}
	}
	a, g.routines = g.routines[0], g.routines[1:]
	if g.rounds > 1 {
		a.Pointer = random.Pick(g.dice, mpiprog.Explicit, mpiprog.Individual, mpiprog.Shared)
	}
	if a.Collective && a.Timing == mpiprog.Nonblocking && (a.Pointer == mpiprog.Shared || g.rounds > 1 && g.dice.OneIn(2)) {
		a.Timing = mpiprog.Split
	}
	return a, g.rounds == 1
}

// spread is so many blocks of a unit, that many units apart, by any constructor that can say so.
func (d *draft) spread(unit *datatype.Type, blocks, length, stride int64) *datatype.Type {
	extent := mapOf(unit).Extent()
	t := datatype.Type{Kind: random.Pick(d, datatype.Vector, datatype.HVector, datatype.Indexed, datatype.HIndexed, datatype.IndexedBlock, datatype.HIndexedBlock,
		datatype.Struct, datatype.Subarray, datatype.Resized)}
	inBytes := slices.Contains([]datatype.Kind{datatype.HVector, datatype.HIndexed, datatype.HIndexedBlock, datatype.Struct}, t.Kind)
	if t.Kind == datatype.Resized || !inBytes && blocks*stride > math.MaxInt32 {
		return unit.Times(length).Resize(0, stride*extent).Times(blocks)
	} else if inBytes {
		stride *= extent
	}
	switch t.Kind {
	case datatype.Vector, datatype.HVector:
		t.Count, t.Length, t.Stride = blocks, length, stride
	case datatype.Subarray:
		t.Sizes, t.Subsizes, t.Starts = []int64{blocks, stride}, []int64{blocks, length}, []int64{0, 0}
	case datatype.IndexedBlock, datatype.HIndexedBlock:
		t.Length = length
	default:
		t.Lengths = slices.Repeat([]int64{length}, int(blocks))
	}
	for i := int64(0); i < blocks && t.Count == 0 && t.Sizes == nil; i++ {
		t.Places = append(t.Places, i*stride)
	}
	spread := unit.Wrap(t)
	if t.Kind == datatype.Struct {
		spread.Of = slices.Repeat(spread.Of, int(blocks))
	}
	return spread
}

// huge writes a program of one call and little else, since each run of it takes seconds.
func (d *draft) huge(a mpiprog.Action, contiguous bool) {
	d.element = datatype.Named(random.Pick(d, datatype.Int, datatype.Double))
	d.LargeCalls = d.limits.LargeCounts && !contiguous && d.OneIn(3)
	etype, width := random.Pick(d, d.element, datatype.Named(datatype.Byte)), d.element.Width()
	// One rank passes 2 GiB, or all together do.
	blocks, together, bytes := random.Pick[int64](d, 1, 2, 4), d.Ranks > 1 && d.OneIn(2), random.Pick[int64](d, 1<<31, 1<<31, 1<<32)
	if contiguous {
		blocks, together, bytes = 1, false, 1<<31
	}
	blockBytes := (bytes + 32*random.Pick(d, 0, d.Between(0, 1<<12))) / blocks
	stride := blockBytes + 8*int64(d.Ranks)
	if together {
		blockBytes = blockBytes/int64(d.Ranks)&^7 + 8
		stride = blockBytes * int64(d.Ranks)
	}
	view, step := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: etype}}, mpiprog.Step{Action: a}
	spaced, at := !contiguous && d.OneIn(2), int64(0)
	for rank := range d.Ranks {
		length := blockBytes
		if rank > 0 && !together {
			length = 8
		}
		view.Parts = append(view.Parts, mpiprog.Part{Rank: rank, Type: etype})
		if a.Pointer != mpiprog.Shared {
			if view.Parts[rank].Offset, at = at, at+length; blocks > 1 {
				view.Parts[rank].Type = d.spread(d.element, blocks, length/width, stride/width).Replace(d.element, etype.Times(width/etype.Width()))
			}
		}
		part := mpiprog.Part{Rank: rank, Type: d.element, Count: blocks * length / width}
		switch {
		case d.LargeCalls:
			part.Type, part.Count = etype, blocks*length/etype.Width()
		case spaced:
			part.Type, part.Count = d.spread(d.element, blocks, length/width, length/width+2), 1
		}
		step.Parts = append(step.Parts, part)
	}
	if a.Op == mpiprog.Read { // mostly a hole, which costs no disk
		d.Existing = &datatype.Piece{Offset: blocks*stride - 1<<20, Length: 1 << 20}
	}
	if d.oneCall(view, step, !contiguous); contiguous {
		d.Steps = slices.Delete(d.Steps, 1, 2)
	}
}

// wide writes a program that moves a few bytes by a type whose blocks lie 2 GiB or more apart: in a sparse file, in memory that is never touched, or both.
func (d *draft) wide() {
	d.element = datatype.Named(random.Pick(d, datatype.Int, datatype.Double))
	d.LargeCalls = d.limits.LargeCounts && d.OneIn(4)
	d.pointers, d.collective = []mpiprog.Pointer{mpiprog.Explicit, mpiprog.Individual, mpiprog.Shared}, []bool{true, false}
	d.timings = []mpiprog.Timing{mpiprog.Blocking, mpiprog.Blocking, mpiprog.Nonblocking, mpiprog.Split}
	a, width := d.call(random.Pick(d, mpiprog.Read, mpiprog.Write)), d.element.Width()
	blocks, length, where := random.Pick[int64](d, 2, 2, 3), d.NearPower(64), d.IntN(3)
	share := blocks * length
	stride := random.Pick[int64](d, 1<<31, 1<<32)/(blocks-1)/width + random.Pick(d, 0, -1, d.Between(0, 1000))
	view, step := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: d.element}}, mpiprog.Step{Action: a}
	inFile, inMemory := d.spread(d.element, blocks, length, stride), d.spread(d.element, blocks, length, stride)
	for rank := range d.Ranks {
		seen, part := mpiprog.Part{Rank: rank, Type: d.element, Offset: int64(rank) * share * width}, mpiprog.Part{Rank: rank, Type: d.element, Count: share}
		if where != 0 {
			seen.Type = inFile
		}
		if a.Pointer == mpiprog.Shared {
			seen.Offset = 0
		}
		if where != 1 {
			part.Type, part.Count = inMemory, 1
		}
		view.Parts, step.Parts = append(view.Parts, seen), append(step.Parts, part)
	}
	if d.Existing = (&datatype.Piece{Length: int64(d.Ranks) * share * width}); where != 0 {
		d.Existing.Offset = (blocks - 1) * stride * width
	}
	d.oneCall(view, step, true)
}

func (d *draft) oneCall(view, step mpiprog.Step, mayHint bool) {
	d.Steps = []mpiprog.Step{{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mpiprog.ReadWrite | mpiprog.Creating}}, view, step}
	d.Steps = append(d.Steps, d.waitSteps()...)
	if mayHint && d.OneIn(3) { // each way through a library has its own arithmetic
		way := random.Pick(d, [2]string{"romio_ds_", "disable"}, [2]string{"romio_cb_", "enable"})
		d.Steps[0].Hints = map[string]string{way[0] + string(step.Op): way[1]}
	}
	if step.Pointer == mpiprog.Individual {
		d.Steps = append(d.Steps, plain(mpiprog.GetPosition))
	}
}
