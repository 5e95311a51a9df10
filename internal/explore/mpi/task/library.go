package task

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	serve "github.com/pfstest/pfstest/internal/explore/library/task"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/hang/flight"
)

// Round is one rank's share of a program.
type Round struct {
	Ranks   int
	Options mpiprog.Options
	Lines   []mpiprog.Line
	// Name is the path as MPI_File_open is given it.
	Path, Name string
	// Small says that no call has anything to compute for long.
	Small bool
}

// NewRound leaves out of a plan what the library is not told.
func NewRound(plan *mpiprog.Plan, rank int, path, name string) wire.Input {
	round := Round{plan.Ranks, plan.Options, plan.Script(rank), path, name, plan.Small()}
	for _, l := range round.Lines {
		l.Calls[0].InFile, l.Calls[0].InMemory = nil, nil
	}
	return wire.Pack(round)
}

// Serve plays programs in the MPI helper.
var Serve = serve.Define("explore-mpi", func(p *helper.Process) func(Round) (Played, bool) {
	client := mpiio.NewClient(p)
	return func(round Round) (Played, bool) { return (&library{Client: client, Round: round}).play(), true }
})

// library makes a program's calls in the helper, just as its reproducer would.
type library struct {
	*mpiio.Client
	Round
	comm int64
}

func index[T comparable](value T, all ...T) int64 { return int64(slices.Index(all, value)) }

func (lib *library) play() Played {
	o := lib.Options
	if flight.Workload(0); lib.Small {
		flight.Workload(flight.NoWork)
	}
	members := make([]int64, lib.Ranks) // the first so many of the job's
	for i := range members {
		members[i] = int64(i)
	}
	if o.Reversed {
		slices.Reverse(members)
	}
	const whenReleased = 2
	begun, err := lib.Call(mpiio.Begin.With(mpiio.Flag(o.External32), mpiio.Flag(o.LargeCalls), mpiio.Flag(o.LargeTypes), whenReleased-mpiio.Flag(o.FreeEarly)))
	if err == nil {
		lib.comm, err = lib.Communicator(members)
	}
	if err != nil {
		panic(err)
	}
	played := play(lib.Lines, lib.Path, lib)
	_, _ = lib.Call(mpiio.Release.With(mpiprog.MaxSteps)) // it returns no error
	played.Standard = begun.Value
	return played
}

func (lib *library) fetch(slot int, into []byte, offset int64) error {
	r := mpiio.Store.With(int64(slot), offset, int64(len(into)))
	r.Receive = into
	_, err := lib.Call(r)
	return err
}

func (lib *library) call(l mpiprog.Line, c mpiprog.Call) (int64, error) {
	ask := func(op mpiio.Op, texts []string, args ...int64) (int64, error) {
		r := op.With(args...)
		r.Call, r.File, r.Texts = l.Function(c), filepath.Base(lib.Path), texts
		reply, err := lib.Call(r)
		return reply.Value, err
	}
	op, args, texts := mpiio.Op(l.Function(c)), []int64{c.Offset}, []string(nil)
	switch slot := int64(c.Slot); l.Op {
	case mpiprog.Read, mpiprog.Write:
		from := map[bool]int64{true: c.Buffer.From, false: mpiio.Unfilled}[c.Windows == nil]
		if _, err := ask(mpiio.Load, nil, c.Type.AppendWords([]int64{slot, c.Buffer.Length, c.Buffer.Offset, from, mpiio.Flag(c.Bottom)})...); err != nil {
			return 0, err
		}
		for _, part := range c.Windows {
			_, _ = ask(mpiio.Fill, nil, slot, part.Offset-c.Buffer.Offset, part.Length, part.From) // it returns no error
		}
		if l.Failure != nil {
			_, _ = ask(mpiio.Plant, []string{lib.Path}, map[bool]int64{true: l.Failure.After, false: -1}[l.Failure.Rank == c.Rank])
		}
		return ask(mpiio.Start, []string{l.Function(c)}, slot, c.Offset, c.Count)
	case mpiprog.Open:
		args, texts = []int64{lib.comm, int64(l.Mode)}, []string{lib.Name}
	case mpiprog.SetView:
		args = c.Type.AppendWords(l.Etype.AppendWords([]int64{c.Offset, mpiio.Flag(c.Current)}))
	case mpiprog.Wait:
		op, args = mpiio.Wait, []int64{index(l.Completion, mpiprog.WaitEach, mpiprog.WaitAll, mpiprog.TestEach)}
		for _, slot := range c.Requests {
			args = append(args, int64(slot))
		}
	case mpiprog.End:
		op, args, texts = mpiio.End, []int64{slot}, []string{l.Function(c)}
	case mpiprog.Count:
		op, args = mpiio.Count, []int64{slot, mpiio.Flag(c.Short)}
	case mpiprog.Seek, mpiprog.SeekShared:
		args = []int64{c.Offset, index(l.Whence, mpiprog.FromStart, mpiprog.FromCurrent, mpiprog.FromEnd)}
	case mpiprog.SetSize, mpiprog.Preallocate, mpiprog.SetAtomicity, mpiprog.Close:
		args = []int64{l.Value, lib.comm}
	case mpiprog.Barrier:
		args = []int64{lib.comm}
	}
	for _, key := range slices.Sorted(maps.Keys(l.Hints)) {
		texts = append(texts, key, l.Hints[key])
	}
	return ask(op, texts, args...)
}
