package task

import (
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Setup starts a job.
type Setup struct {
	Helper helper.Program
	// Folder is made for the job's files, after Stale, that of the job before, has been removed.
	Folder, Stale string
}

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

// Answer is what a rank says after starting and after each round, or as it stops the job.
type Answer struct {
	Played
	Standard int64 // the library's MPI_VERSION
	Memory   int64 // of the rank's node
	Stopped  report.Kind
	Why      string
}

// Serve starts the library, and then plays one round after another.
var Serve = rank.Define("explore-mpi", func(env *rank.Env, s Setup) (answer Answer) {
	stop := func(kind report.Kind, why string) { env.Stop(Answer{Stopped: kind, Why: why}) }
	if env.World.Rank() == 0 {
		if s.Stale != "" {
			_ = sysio.RemoveAll(s.Stale) // it goes with the scratch folder at the latest
		}
		if err := sysio.Mkdir(s.Folder, 0o700); err != nil {
			stop(judge.Harness, err.Error())
		}
	}
	var node unix.Sysinfo_t
	_ = unix.Sysinfo(&node)
	answer.Memory = int64(node.Totalram) * int64(node.Unit)
	for client := mpiio.NewClient(helper.Start(&s.Helper, env.World, stop)); ; {
		round, err := wire.Unpack[Round](env.Pause(answer))
		if err != nil {
			panic(err)
		}
		answer = (&library{Client: client, Round: round}).play()
	}
})

// library makes a program's calls in the helper, just as its reproducer would.
type library struct {
	*mpiio.Client
	Round
	comm int64
}

func index[T comparable](value T, all ...T) int64 { return int64(slices.Index(all, value)) }

func (lib *library) play() Answer {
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
	return Answer{Played: played, Standard: begun.Value}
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
		if _, err := ask(mpiio.Load, nil, c.Type.AppendWords([]int64{slot, c.Buffer.Length, c.Buffer.Offset, c.Buffer.From, mpiio.Flag(c.Bottom)})...); err != nil {
			return 0, err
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
