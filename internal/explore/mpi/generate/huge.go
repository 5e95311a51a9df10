package generate

import (
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// huge writes a program of one call and little else, since each run of it takes seconds.
func (d *draft) huge() {
	d.element = datatype.Named(random.Pick(d, datatype.Int, datatype.Double))
	d.LargeCalls = d.limits.LargeCounts && d.OneIn(3)
	etype := random.Pick(d, d.element, datatype.Named(datatype.Byte))
	a := mpiprog.Action{
		Op: random.Pick(d, mpiprog.Read, mpiprog.Write), Collective: d.OneIn(2), Pointer: random.Pick(d, mpiprog.Explicit, mpiprog.Individual, mpiprog.Explicit, mpiprog.Shared),
		Timing: random.Pick(d, mpiprog.Blocking, mpiprog.Blocking, mpiprog.Nonblocking),
	}
	// One rank passes 2 GiB, or all together do.
	blocks, together := random.Pick[int64](d, 1, 1, 2, 4), d.Ranks > 1 && d.OneIn(2)
	blockBytes := (random.Pick[int64](d, 1<<31, 1<<31, 1<<31, 1<<32) + 32*d.Between(0, 1<<12)) / blocks
	if together {
		blockBytes = blockBytes/int64(d.Ranks)&^7 + 8
	}
	view := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: etype}}
	step := mpiprog.Step{Action: a}
	spaced, stride := d.OneIn(2), blockBytes+8*int64(d.Ranks)
	if together {
		stride = blockBytes * int64(d.Ranks)
	}
	var at int64
	for rank := range d.Ranks {
		length := blockBytes
		if rank > 0 && !together {
			length = 8
		}
		block := d.element.Times(length / d.element.Width())
		inFile := block.Replace(d.element, etype.Times(d.element.Width()/etype.Width())).Resize(0, stride)
		if blocks == 1 || a.Pointer == mpiprog.Shared {
			inFile = etype
		}
		view.Parts = append(view.Parts, mpiprog.Part{Rank: rank, Type: inFile})
		if a.Pointer != mpiprog.Shared {
			view.Parts[rank].Offset, at = at, at+length
		}
		part := mpiprog.Part{Rank: rank, Type: d.element, Count: blocks * length / d.element.Width()}
		switch {
		case d.LargeCalls:
			part.Type, part.Count = etype, blocks*length/etype.Width()
		case spaced:
			part.Type, part.Count = block.Wrap(datatype.Type{Kind: datatype.HVector, Count: blocks, Length: 1, Stride: length + 8}), 1
		}
		step.Parts = append(step.Parts, part)
	}
	if a.Op == mpiprog.Read { // mostly a hole, which costs no disk
		d.Existing = &datatype.Piece{Offset: blocks*stride - 1<<20, Length: 1 << 20}
	}
	d.Steps = []mpiprog.Step{{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mpiprog.ReadWrite | mpiprog.Creating}}, view, step}
	d.Steps = append(d.Steps, d.waitSteps()...)
	if d.OneIn(3) { // each way through a library has its own arithmetic
		way := random.Pick(d, [2]string{"romio_ds_", "disable"}, [2]string{"romio_cb_", "enable"})
		d.Steps[0].Hints = map[string]string{way[0] + string(a.Op): way[1]}
	}
	if a.Pointer == mpiprog.Individual {
		d.Steps = append(d.Steps, plain(mpiprog.GetPosition))
	}
}
