package engine

import (
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"sort"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/report"
)

// Own is pfstest's own layer, package collective. It has no state, so it is its own Session.
type Own struct{}

func init() { gob.Register(Own{}) }

// NewOwn refuses the options of a library.
func NewOwn(o Options) (Engine, error) {
	if o.MPI != (MPI{}) {
		return nil, errors.New("--mpicc, --mpiexec and --mpi-io need --engine mpi")
	}
	return Own{}, nil
}

func (Own) Terms() Terms {
	return Terms{Specs: "!(h5,nc)", NoneSuits: "the H5 specs need --engine hdf5, and the NC specs --engine pnetcdf", Slowdown: 1}
}
func (Own) Prepare(Site) (*report.Library, error) { return nil, nil }
func (Own) Start(Rank) Session                    { return Own{} }
func (Own) Close()                                {}

// OwnFile adds to collective.File what only the comparison with MPI needs: a
// pointer for each rank, MPI's open modes, and routines by name.
type OwnFile struct {
	*collective.File
	group    *group.Group
	path     string
	flags    int
	view     collective.Tiling
	position int64
}

func (Own) Open(g *group.Group, path string, flags int, hints collective.Hints) (File, error) {
	opened, err := collective.Open((*comm.Comm)(g), path, flags&^(unix.O_APPEND|DeleteOnClose|UniqueOpen|Sequential), hints)
	f := &OwnFile{File: opened, group: g, path: path, flags: flags}
	if err == nil && flags&unix.O_APPEND != 0 {
		err = cmp.Or(f.SeekPointer(false, 0, io.SeekEnd), f.SeekPointer(true, 0, io.SeekEnd))
	}
	return f, err
}

func (f *OwnFile) Close() error {
	err := f.File.Close()
	if err != nil || f.flags&DeleteOnClose == 0 {
		return err
	}
	if f.group.Rank() == 0 {
		err = sysio.Unlink(f.path)
	}
	_, err = agree.FirstError(f.group, err)
	return err
}

func (f *OwnFile) SetView(view collective.Tiling) error {
	f.view, f.position = view, 0
	return f.File.SetView(view)
}

// Start does all the work at once, which MPI allows, but for a non-blocking collective routine.
func (f *OwnFile) Start(routine Routine, offset int64, buf []byte) Transfer {
	shared, ordered, alone, all, start := f.ReadShared, f.ReadOrdered, f.Read, f.ReadAll, f.StartReadAll
	if routine.Writes() {
		shared, ordered, alone, all, start = f.WriteShared, f.WriteOrdered, f.Write, f.WriteAll, f.StartWriteAll
	}
	switch {
	case routine.Shared() && routine.Collective():
		return Finished(ordered(buf))
	case routine.Shared():
		return Finished(shared(buf))
	case !routine.Explicit():
		offset = f.position
		f.position += int64(len(buf)) / cmp.Or(f.view.Element, 1)
	}
	switch view := f.view.Range(offset, int64(len(buf))); {
	case !routine.Collective():
		return Finished(alone(view, buf))
	case routine.NonBlocking():
		return start(view, buf)
	default:
		return Finished(all(view, buf))
	}
}

func (f *OwnFile) Position(shared bool) (int64, error) {
	if shared {
		return f.SharedOffset()
	}
	return f.position, nil
}

func (f *OwnFile) SeekPointer(shared bool, offset int64, whence int) error {
	if !shared {
		origin, err := f.origin(false, whence)
		f.position = origin + offset
		return err
	}
	err := f.group.Barrier() // every rank's earlier calls have moved the pointer
	var origin int64
	if err == nil && f.group.Rank() == 0 {
		origin, err = f.origin(true, whence)
	}
	if _, err = agree.FirstError(f.group, err); err == nil {
		origin, err = agree.Broadcast(f.group, 0, origin)
	}
	if err != nil {
		return err
	}
	return f.SeekShared(origin + offset)
}

// origin is the position that a seek counts from. The end is the first element that starts past the file's last byte.
func (f *OwnFile) origin(shared bool, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
		return 0, nil
	case io.SeekCurrent:
		return f.Position(shared)
	}
	size, err := f.Size()
	return int64(sort.Search(int(size), func(position int) bool {
		offset, _ := f.ByteOffset(int64(position))
		return offset >= size
	})), err
}

func (f *OwnFile) ByteOffset(offset int64) (int64, error) {
	element := f.view.Range(offset, cmp.Or(f.view.Element, 1))
	start, _ := element.Extent()
	return start, element.Err()
}

// InjectErrors does in this process what the MPI helper's inject_errors does in its own.
func (f *OwnFile) InjectErrors(writes bool) (stop func() error, err error) {
	var file, found unix.Stat_t
	failing, err := failingDescriptor(writes)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(failing) }()
	saved := map[int]int{}
	err = unix.Stat(f.path, &file)
	const lowest = 512 // the copies go above the descriptors that are searched
	for fd := 0; fd < lowest && err == nil; fd++ {
		if unix.Fstat(fd, &found) == nil && found.Dev == file.Dev && found.Ino == file.Ino {
			if saved[fd], err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, lowest); err == nil {
				err = unix.Dup3(failing, fd, unix.O_CLOEXEC)
			}
		}
	}
	return func() (err error) {
		for fd, original := range saved {
			err = errors.Join(err, unix.Dup3(original, fd, unix.O_CLOEXEC), unix.Close(original))
		}
		return err
	}, err
}

// failingDescriptor can be locked, but refuses writes (a sealed file in memory) or reads (a folder).
func failingDescriptor(writes bool) (int, error) {
	if !writes {
		return unix.Open("/proc/self", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	fd, err := unix.MemfdCreate("failing", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE)
	}
	return fd, err
}
