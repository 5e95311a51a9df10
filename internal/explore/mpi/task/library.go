package task

import (
	_ "embed" // the helper's source
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/explore/mpi/csource"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

//go:embed c/script.c
var script string

// Source is the helper.
var Source = "#include \"helper.h\"\n#include <execinfo.h>\n#include <sys/mman.h>\n#include <sys/stat.h>\n#include <sys/uio.h>\n" +
	helper.Datatypes + csource.Trap + script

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
	// Prefix goes before the path in MPI_File_open.
	Path, Prefix string
	// Small says that no call has anything to compute for long.
	Small bool
}

// NewRound leaves out of a plan what the library is not told.
func NewRound(plan *mpiprog.Plan, rank int, path, prefix string) wire.Input {
	round := Round{plan.Ranks, plan.Options, plan.Script(rank), path, prefix, plan.Small()}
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
	for p := helper.Start(&s.Helper, env.World, stop); ; {
		round, err := wire.Unpack[Round](env.Pause(answer))
		if err != nil {
			panic(err)
		}
		answer = (&library{p, round}).play()
	}
})

// The requests of script.c: these three, and then the calls.
const (
	opBegin = iota
	opFinish
	opFetch
)

var calls = []mpiprog.Op{
	mpiprog.Open, mpiprog.Close, mpiprog.SetView, mpiprog.SetInfo, mpiprog.Read, mpiprog.Write, mpiprog.Wait, mpiprog.End, mpiprog.Count,
	mpiprog.Seek, mpiprog.SeekShared, mpiprog.GetPosition, mpiprog.GetPositionShared, mpiprog.GetByteOffset, mpiprog.GetSize, mpiprog.GetView,
	mpiprog.SetSize, mpiprog.Preallocate, mpiprog.SetAtomicity, mpiprog.Sync, mpiprog.Barrier,
}

type library struct {
	*helper.Process
	Round
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func index[T comparable](value T, all ...T) int64 { return int64(slices.Index(all, value)) }

func pointerOf(a mpiprog.Action) int64 {
	return index(a.Pointer, mpiprog.Explicit, mpiprog.Individual, mpiprog.Shared)
}

func (lib *library) play() Answer {
	o := lib.Options
	if flight.Workload(0); lib.Small {
		flight.Workload(flight.NoWork)
	}
	begun, err := lib.Call(helper.Request{Op: opBegin, Call: "MPI_Comm_create_group", Args: []int64{
		int64(lib.Ranks), bit(o.Reversed), bit(o.External32), bit(o.LargeCalls), bit(o.LargeTypes), bit(o.FreeEarly),
	}})
	if err != nil {
		panic(err)
	}
	played := play(lib.Lines, lib.Path, lib)
	_, _ = lib.Call(helper.Request{Op: opFinish, Call: "MPI_Type_free"}) // it returns no error
	return Answer{Played: played, Standard: begun.Value}
}

func (lib *library) fetch(slot int, into []byte, offset int64) error {
	_, err := lib.Call(helper.Request{Op: opFetch, Call: "copying from the helper", Args: []int64{int64(slot), offset, int64(len(into))}, Receive: into})
	return err
}

func (lib *library) call(l mpiprog.Line, c mpiprog.Call) (int64, error) {
	r := helper.Request{Call: l.Function(c), File: filepath.Base(lib.Path), Args: []int64{c.Offset}}
	switch l.Op {
	case mpiprog.Open:
		r.Args, r.Texts = []int64{int64(l.Mode)}, []string{lib.Path, lib.Prefix + lib.Path}
	case mpiprog.SetView:
		r.Args = c.Type.AppendWords(l.Etype.AppendWords([]int64{c.Offset, bit(c.Current)}))
	case mpiprog.Read, mpiprog.Write:
		if r.Args = transferArguments(l, c); c.Reads {
			l.Op = mpiprog.Read
		}
	case mpiprog.Wait:
		r.Args = []int64{index(l.Completion, mpiprog.WaitEach, mpiprog.WaitAll, mpiprog.TestEach)}
		for _, slot := range c.Requests {
			r.Args = append(r.Args, int64(slot))
		}
	case mpiprog.End:
		r.Args = []int64{int64(c.Slot), pointerOf(c.Begun), bit(c.Begun.Op == mpiprog.Write)}
	case mpiprog.Count:
		r.Args = []int64{int64(c.Slot), bit(c.Short)}
	case mpiprog.Seek, mpiprog.SeekShared:
		r.Args = []int64{c.Offset, index(l.Whence, mpiprog.FromStart, mpiprog.FromCurrent, mpiprog.FromEnd)}
	case mpiprog.SetSize, mpiprog.Preallocate, mpiprog.SetAtomicity, mpiprog.Close:
		r.Args = []int64{l.Value}
	}
	for _, key := range slices.Sorted(maps.Keys(l.Hints)) {
		r.Texts = append(r.Texts, key, l.Hints[key])
	}
	if r.Op = opFetch + 1 + index(l.Op, calls...); r.Op == opFetch {
		panic(fmt.Sprintf("the helper has no call %q", l.Op))
	}
	reply, err := lib.Call(r)
	return reply.Value, err
}

// transferArguments is script.c's struct transfer, and then the type.
func transferArguments(l mpiprog.Line, c mpiprog.Call) []int64 {
	failAfter := int64(-1)
	if l.Failure != nil && l.Failure.Rank == c.Rank {
		failAfter = l.Failure.After
	}
	return c.Type.AppendWords([]int64{
		int64(c.Slot), pointerOf(l.Action), bit(l.Collective), index(l.Timing, mpiprog.Blocking, mpiprog.Nonblocking, mpiprog.Split),
		c.Offset, c.Count, bit(c.Bottom), c.Buffer.Offset, c.Buffer.Length, c.Buffer.From, bit(l.Failure != nil), failAfter,
	})
}
