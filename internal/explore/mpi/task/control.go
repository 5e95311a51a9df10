package task

import (
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Trial asks for runs of a program without MPI.
type Trial struct {
	Program mpiprog.Program
	Folders []string // one for each mount, which the ranks take in turn
	Name    string
	// It runs at least once, and then until it reaches either limit.
	Runs int
	Time time.Duration
}

// Control runs a program through pfstest's own layer. The same ranks move the same bytes, with
// the same hints and syncs. The pointers and datatypes are the model's, and no call is left under way.
var Control = rank.Define("explore-control", func(env *rank.Env, t Trial) (runs []Played) {
	plan, err := t.Program.Plan()
	if err != nil {
		panic(err)
	}
	world, start := (*comm.Comm)(env.World), time.Now()
	for late := int64(0); len(runs) < t.Runs && late == 0; {
		c := &control{world: world, buffers: map[int][]byte{}}
		c.path = filepath.Join(t.Folders[world.Rank()%len(t.Folders)], fmt.Sprint(t.Name, "-", len(runs)))
		runs = append(runs, play(plan.Script(world.Rank()), c.path, c))
		votes, err := world.Allreduce(comm.Max, mpiio.Flag(time.Since(start) > t.Time))
		if err != nil {
			panic(err)
		}
		late = votes[0]
	}
	return runs
})

type control struct {
	world   *comm.Comm
	path    string
	mode    mpiprog.Mode
	file    *collective.File
	buffers map[int][]byte
}

func (c *control) fetch(slot int, into []byte, offset int64) error {
	copy(into, c.buffers[slot][offset:])
	return nil
}

func (c *control) call(l mpiprog.Line, call mpiprog.Call) (value int64, err error) {
	switch {
	case l.Op == mpiprog.Barrier:
		return 0, c.world.Barrier()
	case l.Op == mpiprog.Open:
		c.mode = l.Mode
		c.file, err = collective.Open(c.world, c.path, flagsOf(l.Mode), l.Hints)
		return 0, err
	case l.Op == mpiprog.Read, l.Op == mpiprog.Write:
		return 0, c.transfer(l, call)
	case c.file == nil: // the open has failed, and has said so
		return call.Want, nil
	}
	switch l.Op {
	case mpiprog.GetSize:
		return c.file.Size()
	case mpiprog.SetSize:
		err = c.file.Truncate(l.Value)
	case mpiprog.Preallocate:
		err = c.file.Preallocate(l.Value)
	case mpiprog.SetAtomicity:
		err = c.file.SetAtomic(l.Value != 0)
	case mpiprog.Sync:
		err = c.file.Sync()
	case mpiprog.Close:
		if err = c.file.Close(); err == nil && c.mode.Has(mpiprog.DeleteOnClose) && c.world.Rank() == 0 {
			err = sysio.Unlink(c.path)
		}
	}
	return call.Want, err
}

func flagsOf(mode mpiprog.Mode) (flags int) {
	for flag, posix := range map[mpiprog.Mode]int{
		mpiprog.WriteOnly: unix.O_WRONLY, mpiprog.ReadWrite: unix.O_RDWR, mpiprog.Creating: unix.O_CREAT, mpiprog.Exclusive: unix.O_EXCL,
	} {
		if mode.Has(flag) {
			flags |= posix
		}
	}
	return flags
}

func (c *control) transfer(l mpiprog.Line, call mpiprog.Call) error {
	buf := make([]byte, call.Buffer.Length)
	for _, part := range call.Filled() {
		part.Fill(buf[part.Offset-call.Buffer.Offset:][:part.Length], part.Offset)
	}
	if c.buffers[call.Slot] = buf; c.file == nil {
		return nil
	}
	move := c.file.Write
	switch {
	case l.Op == mpiprog.Read && l.Collective:
		move = c.file.ReadAll
	case l.Op == mpiprog.Read, call.Reads:
		move = c.file.Read
	case l.Collective:
		move = c.file.WriteAll
	}
	_, err := move(viewOf(call.InFile, 0).InMemory(viewOf(call.InMemory, -call.Buffer.Offset)), buf)
	return err
}

func viewOf(pieces []datatype.Piece, shift int64) collective.View {
	shifted := make([]collective.Piece, len(pieces))
	for i, p := range pieces {
		shifted[i] = collective.Piece{Offset: p.Offset + shift, Length: p.Length}
	}
	return collective.Indexed(shifted...)
}
