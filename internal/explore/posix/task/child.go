package task

import (
	"cmp"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/program"
)

// child is a process that makes the steps which its rank sends it. Go cannot fork without
// an exec, so it inherits the rank's descriptors, and none of its memory.
type child struct {
	cmd      *exec.Cmd
	socket   *os.File
	requests *gob.Encoder
	results  *gob.Decoder
	ending   atomic.Bool
	reap     func() error
}

// inheritance is a child's first message.
type inheritance struct {
	Folder   string
	Data     program.Data
	Deadline time.Time
	Files    map[int]inheritedFile
}

type inheritedFile struct {
	FD, Flags int
	Path      string
}

type request struct {
	Number int
	Step   program.Step
}

var childRole role.Role

func init() { childRole = role.Define("explore-child", serveParent) }

func serveParent() {
	socket := role.Parent()
	requests, results := gob.NewDecoder(socket), gob.NewEncoder(socket)
	var from inheritance
	must(0, requests.Decode(&from))
	in, pad := newInstance(from.Folder, from.Data, from.Deadline), new(scratchpad)
	for number, f := range from.Files {
		in.keep(number, sysio.Adopt(f.FD, f.Path, f.Flags))
	}
	pinThread()
	for result := (program.Result{}); results.Encode(result) == nil; {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		result = in.call(pad, r.Number, r.Step)
	}
}

// fork is never part of a race, so no other thread uses the files.
func (a *action) fork() error {
	from := inheritance{a.folder, a.data, a.deadline, map[int]inheritedFile{}}
	for number, f := range a.files {
		from.Files[number] = inheritedFile{f.Fd(), f.Flags(), f.Path()}
		_, _ = unix.FcntlInt(uintptr(f.Fd()), unix.F_SETFD, 0)
		defer unix.CloseOnExec(f.Fd())
	}
	c := &child{cmd: childRole.Command()}
	c.cmd.Dir, c.cmd.Stderr, c.reap = "", os.Stderr, sync.OnceValue(c.cmd.Wait)
	return sysio.Do("fork", a.folder, func() (err error) {
		if c.socket, err = role.Start(c.cmd); err != nil {
			return err
		}
		a.children[int(a.Value)], c.requests, c.results = c, gob.NewEncoder(c.socket), gob.NewDecoder(c.socket)
		if cmp.Or(c.requests.Encode(from), c.results.Decode(new(program.Result))) != nil {
			return unix.EAGAIN // Go's runtime ends a process that is denied a thread.
		}
		return nil
	})
}

// call has the child make a step. It returns no result if the child was killed first.
func (c *child) call(number int, s program.Step, file string) []program.Result {
	kind := flight.Query
	if s.Call.WaitsForLock() {
		kind = flight.ExclusiveLockWait
	}
	flight.InChild(c.cmd.Process.Pid)
	defer flight.InChild(0)
	op := flight.Begin(kind, string(s.Call), file, s.Offset, s.Length)
	var result program.Result
	err := cmp.Or(c.requests.Encode(request{number, s}), c.results.Decode(&result))
	if op.End(err); err != nil && c.ending.Load() {
		return nil
	}
	return []program.Result{must(result, err)}
}

// end has the child exit, or kills it, and waits until it has gone.
func (c *child) end(kill bool) error {
	if c.ending.Store(true); kill {
		_ = c.cmd.Process.Kill()
	} else {
		_ = c.socket.Close()
	}
	flight.InChild(c.cmd.Process.Pid)
	defer flight.InChild(0)
	err := sysio.Do("waitpid", "", c.reap)
	if _ = c.socket.Close(); errors.As(err, new(*exec.ExitError)) {
		return nil
	}
	return err
}
