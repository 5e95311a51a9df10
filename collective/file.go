package collective

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine/access"
	"github.com/pfstest/pfstest/internal/engine/twophase"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// A File is one rank's handle on a file that all ranks of a Comm have open. Its
// collective methods count as calls on that Comm: all ranks make them in the same
// order, one at a time. They return once every rank has done its part, and if one
// rank fails, all get a [RankError]. A File is not safe for concurrent use.
type File struct {
	group       *group.Group
	background  *group.Group // for calls that overlap with the program's own
	name        string
	flags       int
	creation    creation
	access      *access.File
	aggregation *twophase.Aggregation
	pointer     *sysio.File // holds the shared file pointer, once it is used
	view        Tiling      // what the shared pointer counts in
	last        *Request
	times       Times
	closed      bool

	noDirect, noLocks error // why hints that need these were not applied
}

// Times is where a rank's time in collective calls has gone.
type Times struct {
	Plan     time.Duration // comparing views, which includes waiting for the last rank to arrive
	Exchange time.Duration // copying, sending, and waiting for other ranks
	IO       time.Duration // reading and writing, in independent calls too
	Sync     time.Duration
}

// Times returns the totals since the file was opened.
func (f *File) Times() Times {
	f.waitForRequests()
	return f.times
}

// Layout returns the layout that rank 0 read back when the file was opened.
func (f *File) Layout() drivers.Layout { return f.creation.Layout }

// Aggregators returns the ranks that do the I/O of a two-phase call.
func (f *File) Aggregators() []int { return slices.Clone(f.aggregation.Plan.Aggregators) }

// label names what follows, for mismatch errors and the flight recorder, until
// the function that it returns is called.
func (f *File) label(g *group.Group, call string) (restore func()) {
	previous := g.Label(call + " " + f.name)
	flight.Phase(call)
	return func() {
		g.Label(previous)
		flight.Phase("")
	}
}

// ready waits for calls that were started earlier, and refuses a closed file.
func (f *File) ready(call string) error {
	if f.waitForRequests(); f.closed {
		return &fs.PathError{Op: call, Path: f.access.Path, Err: fs.ErrClosed}
	}
	return nil
}

// collectively runs fn on every rank, and shares any failure.
func (f *File) collectively(call string, fn func() error) error {
	if err := f.ready(call); err != nil {
		return err
	}
	defer f.label(f.group, call)()
	return shareError(f.group, fn())
}

// sameEverywhere returns an error unless all ranks pass the same value.
func (f *File) sameEverywhere(value int64) error {
	most, err := f.group.Allreduce(group.Max, value, ^value)
	if err == nil && most[0] != ^most[1] {
		return fmt.Errorf("ranks disagree: they pass values from %d to %d", ^most[1], most[0])
	}
	return err
}

// onFirstRank has rank 0 act on a value that all ranks must pass, once they have.
func (f *File) onFirstRank(call string, value int64, fn func(*sysio.File) error) error {
	return f.collectively(call, func() error {
		if err := f.sameEverywhere(value); err != nil || f.group.Rank() != 0 {
			return err
		}
		fd, err := f.access.Descriptor()
		if err != nil {
			return err
		}
		return fn(fd)
	})
}

// Size returns the size of the file as this rank sees it. It is not collective.
func (f *File) Size() (int64, error) {
	if err := f.ready("size"); err != nil {
		return 0, err
	}
	fd, err := f.access.Descriptor()
	if err = cmp.Or(err, f.access.Refresh()); err != nil {
		return 0, err
	}
	return fd.Size()
}

// Truncate sets the size of the file. It is collective.
func (f *File) Truncate(size int64) error {
	return f.onFirstRank("truncate", size, func(fd *sysio.File) error { return fd.Truncate(size) })
}

// Preallocate reserves space for the first size bytes of the file, and extends it
// if it is shorter. It keeps the file's data. It is collective.
func (f *File) Preallocate(size int64) error {
	return f.onFirstRank("preallocate", size, func(fd *sysio.File) error {
		if size == 0 {
			return nil
		}
		if err := fd.Fallocate(0, 0, size); !errors.Is(err, unix.EOPNOTSUPP) {
			return err
		}
		return rewrite(fd.Path(), size)
	})
}

// rewrite allocates where there is no fallocate, as on NFS 3 and Lustre on ZFS.
func rewrite(path string, size int64) error {
	fd, err := sysio.Open(path, unix.O_RDWR, 0) // the file's own descriptor may not read
	if err != nil {
		return err
	}
	fd.Untrack() // what goes back is the filesystem's own data, right or wrong
	old, err := fd.Size()
	buf := make([]byte, min(size, sysio.MaxCall))
	for offset := int64(0); offset < size && err == nil; offset += int64(len(buf)) {
		part := buf[:min(int64(len(buf)), size-offset)]
		if clear(part); offset < old {
			_, err = fd.ReadAt(part, offset)
		}
		if err == nil {
			_, err = fd.WriteAt(part, offset)
		}
	}
	return errors.Join(err, fd.Close())
}

// Sync flushes what every rank has written to stable storage, and makes it visible to all. It is collective.
func (f *File) Sync() error {
	start := time.Now()
	err := f.collectively("sync", f.access.Sync)
	if err == nil && f.access.Refreshing {
		err = f.collectively("sync", f.access.Refresh)
	}
	f.times.Sync += time.Since(start)
	return err
}

// SetAtomic turns MPI's atomic mode on or off. In it, reads and writes that
// overlap take effect as if one came after the other. That costs a byte-range
// lock over each call's whole extent, and turns aggregation off. It is collective.
func (f *File) SetAtomic(on bool) error {
	err := f.collectively("set-atomic", func() error {
		if !on {
			return f.sameEverywhere(0)
		}
		if err := f.sameEverywhere(1); err != nil {
			return err
		}
		return f.access.CheckLocks()
	})
	if err == nil {
		f.access.Atomic = on
	}
	return err
}

// Close closes the file, without syncing it. It is collective.
func (f *File) Close() error {
	if err := f.ready("close"); err != nil {
		return err
	}
	err := f.collectively("close", func() error {
		var err error
		if f.access.Refreshing { // a client that wrote last would keep its stale copy of the others' bytes
			err = cmp.Or(f.group.Barrier(), f.access.Refresh())
		}
		return errors.Join(err, f.access.Close(), f.removePointer())
	})
	f.closed = true
	f.aggregation.Close()
	f.background.Free()
	return err
}
