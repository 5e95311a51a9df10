package mpiio

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// File is a file that the library has open. Its methods mean what those of collective.File do.
type File struct {
	session    *session
	group      *group.Group
	path, name string
	flags      int
	handle     int64
	given      []hints.Hint
	reported   collective.Hints
	layout     drivers.Layout
	view       collective.Tiling
	atomic     bool
	closed     bool

	inFile, inMemory string // the datatypes that were last given
}

// Open is collective. It skips the spec if MPI cannot express the request.
func (s *session) Open(g *group.Group, path string, flags int, given collective.Hints) (engine.File, error) {
	s.journal.ByLibrary(path)
	return s.open(g, path, flags, given)
}

func (s *session) open(g *group.Group, path string, flags int, given collective.Hints) (*File, error) {
	f := &File{session: s, group: g, path: path, name: filepath.Base(path), flags: flags}
	defer g.Label(g.Label("open " + f.name))
	if flags&^(unix.O_ACCMODE|unix.O_CREAT|unix.O_EXCL|unix.O_TRUNC|unix.O_APPEND|engine.DeleteOnClose|engine.UniqueOpen|engine.Sequential) != 0 {
		s.Stop(judge.Unmet, "MPI_File_open has no mode for O_DIRECT, O_SYNC and the like")
	}
	parsed := parseLeniently(given)
	f.given = parsed.Given
	members, err := f.members(parsed)
	if err != nil {
		return nil, err
	}
	f.handle, err = f.open(members, flags)
	if err = f.agree(err); err == nil && flags&unix.O_TRUNC != 0 {
		err = f.Truncate(0)
	}
	if err == nil {
		err = f.describe()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// members returns the group's ranks in MPI_COMM_WORLD, once it is sure that they make the same request.
func (f *File) members(parsed hints.Settings) (members []int64, err error) {
	type opener struct {
		Rank    int64
		Request map[string]string
	}
	mine := opener{int64(f.session.World.Rank()), parsed.Shared()}
	mine.Request["the mode"] = fmt.Sprint(f.flags)
	all, err := agree.Gather(f.group, mine)
	for _, theirs := range all {
		if name, differ := hints.FirstDifference(theirs.Request, mine.Request); differ {
			f.session.Stop(judge.Unmet, "the ranks differ on "+name+", which makes an MPI program erroneous, and no error is promised")
		}
		members = append(members, theirs.Rank)
	}
	return members, err
}

func (f *File) open(members []int64, flags int) (handle int64, err error) {
	comm, err := f.session.Communicator(members)
	if err != nil {
		return 0, err
	}
	opening := *f
	opening.handle = f.session.files.take()
	r := Open.With(comm, modeOf(flags))
	r.Texts = append([]string{f.session.Program.FileName(f.path)}, info(f.given)...)
	if _, err = opening.call(r); err != nil {
		f.session.files.free(opening.handle)
	}
	return opening.handle, err
}

// modeOf has a bit for each of MPI's modes, in the helper's order.
func modeOf(flags int) int64 {
	mode := int64(1) << (flags & unix.O_ACCMODE)
	for i, flag := range []int{unix.O_CREAT, unix.O_EXCL, engine.DeleteOnClose, engine.UniqueOpen, engine.Sequential, unix.O_APPEND} {
		mode |= Flag(flags&flag != 0) << (3 + i)
	}
	return mode
}

// describe asks the library for its hints, and the filesystem for the layout.
func (f *File) describe() error {
	answer, err := f.call(getInfo.With())
	if err = f.agree(err); err != nil {
		return err
	}
	f.reported = collective.Hints{}
	for pair := range slices.Chunk(answer.Texts, 2) {
		f.reported[pair[0]] = pair[len(pair)-1]
	}
	if f.group.Rank() == 0 {
		var driver drivers.Driver
		if driver, err = drivers.For(filepath.Dir(f.path)); err == nil {
			f.layout, err = drivers.ReadLayout(driver, f.path)
		}
	}
	if err = f.agree(err); err == nil {
		f.layout, err = agree.Broadcast(f.group, 0, f.layout)
	}
	return err
}

func (f *File) call(r helper.Request) (helper.Reply, error) {
	if f.closed {
		return helper.Reply{}, fmt.Errorf("%s is closed", f.name)
	}
	flight.Describe(f.arguments())
	r.File, r.Args[0] = f.name, f.handle
	return f.session.Call(r)
}

// arguments is what the report of a hang says of the call.
func (f *File) arguments() string {
	var given []string
	for _, h := range f.given {
		given = append(given, keyOf(h)+"="+valueOf(h))
	}
	return fmt.Sprintf("file type: %s\nin memory: %s\nhints: %s", cmp.Or(f.inFile, "byte"), cmp.Or(f.inMemory, "byte"), cmp.Or(strings.Join(given, " "), "none"))
}

// together makes a collective call.
func (f *File) together(r helper.Request) (helper.Reply, error) {
	defer f.group.Label(f.group.Label(r.Call + " " + f.name))
	answer, err := f.call(r)
	return answer, f.agree(err)
}

// agree gives every rank the error of the lowest that has one. Specs rely on that, and MPI does not promise it.
func (f *File) agree(failure error) error { return engine.ShareError(f.group, failure) }

func (f *File) change(o Op, args ...int64) error {
	_, err := f.together(o.With(args...))
	return err
}

// ask makes an independent call, and returns its value.
func (f *File) ask(o Op, args ...int64) (int64, error) {
	answer, err := f.call(o.With(args...))
	return answer.Value, err
}

// Size is MPI_File_get_size.
func (f *File) Size() (int64, error) { return f.ask(GetSize) }

// Truncate is MPI_File_set_size.
func (f *File) Truncate(size int64) error { return f.change(SetSize, size) }

// Preallocate is MPI_File_preallocate.
func (f *File) Preallocate(size int64) error { return f.change(Preallocate, size) }

// SetAtomic is MPI_File_set_atomicity.
func (f *File) SetAtomic(on bool) error {
	f.atomic = on
	return f.change(SetAtomicity, Flag(on))
}

// Sync is MPI_File_sync.
func (f *File) Sync() error { return f.change(Sync) }

// Close is MPI_File_close.
func (f *File) Close() error {
	err := f.change(Close, 0)
	if !f.closed {
		f.session.files.free(f.handle)
	}
	f.closed = true
	return err
}

// Hints is what MPI_File_get_info gave after the open.
func (f *File) Hints() collective.Hints { return maps.Clone(f.reported) }

// Layout is what the filesystem, not the library, said after the open.
func (f *File) Layout() drivers.Layout { return f.layout }
