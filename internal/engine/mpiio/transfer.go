package mpiio

import (
	"cmp"
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// WriteAll sets a view, calls MPI_File_write_at_all and resets the view, as HDF5 does.
func (f *File) WriteAll(view collective.View, buf []byte) (int, error) {
	return f.transfer("write_at_all", view, buf)
}

// ReadAll is WriteAll for MPI_File_read_at_all.
func (f *File) ReadAll(view collective.View, buf []byte) (int, error) {
	return f.transfer("read_at_all", view, buf)
}

// Write is MPI_File_write_at.
func (f *File) Write(view collective.View, buf []byte) (int, error) {
	return f.transfer("write_at", view, buf)
}

// Read is MPI_File_read_at.
func (f *File) Read(view collective.View, buf []byte) (int, error) {
	return f.transfer("read_at", view, buf)
}

func (f *File) transfer(routine engine.Routine, view collective.View, buf []byte) (n int, err error) {
	switch {
	case view.Err() != nil:
		return 0, view.Err()
	case int64(len(buf)) < shape.View(view).BufferSize():
		return 0, fmt.Errorf("a buffer of %d bytes is too short for the view", len(buf))
	case f.view != collective.Tiling{}:
		return 0, fmt.Errorf("%s has a view from SetView, so it takes only routines", f.name)
	}
	a := legalize(shape.View(view), buf)
	flight.Workload(a.file.Pieces)
	defer flight.Workload(0)
	err = f.load(a.buffer, a.memoryType())
	switch {
	case routine.Collective():
		n, err = f.collectively(routine, a, err)
	case err != nil:
	case a.derived():
		n, err = f.alone(routine, a)
	default:
		n, err = f.move(routine, a)
	}
	switch {
	case err != nil:
		return 0, err
	case a.unstage != nil && !routine.Writes():
		return int(a.unstage(int64(n))), nil
	case int64(n) == a.file.Size:
		return int(view.Size()), nil
	}
	return n, nil
}

// derived reports whether the bytes in the file are not contiguous, and so need a derived datatype.
func (a access) derived() bool { return a.file.Size != a.file.Hi-a.file.Lo }

// derivedInMemory is derived for the buffer. A count that does not fit an int needs a datatype too.
func (a access) derivedInMemory() bool {
	return a.file.Size > 0 && a.memory != nil || a.file.Size > math.MaxInt32
}

func (a access) fileType() *datatype.Type {
	if !a.derived() {
		return oneByte.datatype()
	}
	return oneByte.tile(a.file, a.file.Hi)
}

func (a access) memoryType() *datatype.Type {
	if !a.derivedInMemory() {
		return oneByte.datatype()
	}
	layout := cmp.Or(a.memory, shape.Bytes(a.file.Size))
	return oneByte.tile(layout, layout.Hi)
}

// move calls the routine, once the access is loaded and its view is set.
func (f *File) move(routine engine.Routine, a access) (int, error) {
	t := &transfer{file: f, routine: routine, buf: a.buffer, offset: a.file.Lo, length: a.file.Size}
	offset, count := a.file.Lo, a.file.Size
	if a.derived() {
		offset = 0
	}
	if a.derivedInMemory() {
		count = 1
	}
	if err := t.start(offset, count); err != nil {
		return 0, err
	}
	return t.Wait()
}

func (f *File) collectively(routine engine.Routine, a access, unprepared error) (int, error) {
	if err := f.agree(unprepared); err != nil {
		return 0, err
	}
	pieces, err := f.group.Allreduce(group.Sum, a.file.Pieces)
	if err != nil {
		return 0, err
	}
	flight.Workload(pieces[0]) // one aggregator may get them all
	if _, err = f.together(f.viewRequest(0, a.fileType())); err != nil {
		return 0, err
	}
	defer f.group.Label(f.group.Label("MPI_File_" + string(routine) + " " + f.name))
	n, err := f.move(routine, a)
	if err = f.agree(err); err == nil {
		_, err = f.together(f.viewRequest(0, oneByte.datatype()))
	}
	return n, err
}

// alone opens the file again on MPI_COMM_SELF, since setting a view is collective.
func (f *File) alone(routine engine.Routine, a access) (n int, err error) {
	own := *f
	if own.handle, err = f.open([]int64{int64(f.session.World.Rank())}, f.flags&unix.O_ACCMODE); err != nil {
		return 0, err
	}
	if f.atomic {
		_, err = own.ask(SetAtomicity, 1)
	}
	if err == nil {
		_, err = own.call(own.viewRequest(0, a.fileType()))
	}
	if err == nil {
		n, err = own.move(routine, a)
	}
	_, closing := own.ask(Close, 0)
	f.session.files.free(own.handle)
	return n, cmp.Or(err, closing)
}
