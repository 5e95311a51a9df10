package sysio

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/settle"
	"github.com/pfstest/pfstest/internal/history/journal"
)

// File is an open descriptor. It has no finalizer: a close that nobody asked
// for would release the process's locks.
type File struct {
	fd    int
	path  string
	flags int
	// changed says that a sync or a close may show other clients something new.
	changed atomic.Bool
}

// Open is open(2), with O_CLOEXEC.
func Open(path string, flags int, perm uint32) (*File, error) {
	f := &File{path: path, flags: flags}
	err := Do("open", path, func() (err error) {
		f.fd, err = unix.Open(path, flags|unix.O_CLOEXEC, perm)
		return err
	})
	if err != nil {
		return nil, err
	}
	if flags&(unix.O_CREAT|unix.O_TRUNC) != 0 {
		f.changed.Store(true)
		settle.Changed()
	}
	if f.writable() {
		observer.Called(path, journal.OpenedToWrite)
	} else {
		observer.Called(path, journal.OpenedToRead)
	}
	if flags&unix.O_TRUNC != 0 {
		observer.Zeroed(path, 0, 0)
	}
	return f, nil
}

// Adopt takes over a descriptor that was inherited or duplicated.
func Adopt(fd int, path string, flags int) *File { return &File{fd: fd, path: path, flags: flags} }

// Flags are those that the file was opened with.
func (f *File) Flags() int { return f.flags }

func (f *File) writable() bool { return f.flags&unix.O_ACCMODE != unix.O_RDONLY }

// Path is the name that the file was opened by.
func (f *File) Path() string { return f.path }

// Fd is the descriptor. Use Do for calls that can block.
func (f *File) Fd() int { return f.fd }

// Do records any call on the descriptor that has no wrapper here.
func (f *File) Do(name string, offset, length int64, fn func(fd int) error) error {
	return f.call(flight.Query, name, offset, length, fn)
}

func (f *File) call(kind flight.Kind, name string, offset, length int64, fn func(fd int) error) error {
	if changes(kind, name) {
		f.changed.Store(true)
	}
	return call(kind, name, f.path, offset, length, func() error { return fn(f.fd) })
}

// publish follows a sync or a close.
func (f *File) publish() {
	if f.changed.Load() {
		settle.Changed()
	}
}

// Close is close(2), never retried: Linux frees the descriptor whatever it returns.
func (f *File) Close() error {
	op := flight.Begin(flight.Query, "close", filepath.Base(f.path), 0, 0)
	err := unix.Close(f.fd)
	op.End(err)
	f.fd = -1
	f.publish()
	if f.writable() {
		observer.Called(f.path, journal.ClosedAfterWriting)
	}
	flight.Unlocked(filepath.Base(f.path), 0, 0)
	if err == nil || errors.Is(err, unix.EINTR) {
		return nil
	}
	return refused("close", f.path, err)
}

// Sync is fsync(2).
func (f *File) Sync() error { return f.flush("fsync", unix.Fsync) }

// Datasync is fdatasync(2).
func (f *File) Datasync() error { return f.flush("fdatasync", unix.Fdatasync) }

// Stat is fstat(2).
func (f *File) Stat() (st unix.Stat_t, err error) {
	err = f.Do("fstat", 0, 0, func(fd int) error { return unix.Fstat(fd, &st) })
	return st, err
}

// Size is the size that fstat reports.
func (f *File) Size() (int64, error) {
	st, err := f.Stat()
	return st.Size, err
}

// DirectAlignment is what the offset and length of a direct transfer should be a multiple of: what statx
// asks for, and at least a page, so that a direct transfer never shares one with a buffered transfer.
func (f *File) DirectAlignment() int64 {
	var st unix.Statx_t
	// Kernels before 6.1, and many filesystems, leave the field at 0.
	_ = f.Do("statx", 0, 0, func(fd int) error {
		return unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_DIOALIGN, &st)
	})
	return max(int64(st.Dio_offset_align), int64(os.Getpagesize()))
}

// Seek is lseek(2).
func (f *File) Seek(offset int64, whence int) (position int64, err error) {
	err = f.Do("lseek", offset, 0, func(fd int) (err error) {
		position, err = unix.Seek(fd, offset, whence)
		return err
	})
	return position, err
}

// Truncate is ftruncate(2).
func (f *File) Truncate(size int64) error {
	err := f.call(flight.Change, "ftruncate", size, 0, func(fd int) error { return unix.Ftruncate(fd, size) })
	if err == nil {
		observer.Zeroed(f.path, size, 0)
	}
	return err
}

// Fallocate is fallocate(2).
func (f *File) Fallocate(mode uint32, offset, length int64) error {
	err := f.call(flight.Change, "fallocate", offset, length, func(fd int) error {
		return unix.Fallocate(fd, mode, offset, length)
	})
	if err == nil && mode&(unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_ZERO_RANGE) != 0 {
		observer.Zeroed(f.path, offset, length)
	} else if err == nil {
		observer.Called(f.path, journal.Changed)
	}
	return err
}

// DropCache asks the kernel to forget the file's clean pages on this client.
func (f *File) DropCache() error {
	defer observer.Called(f.path, journal.DroppedCache)
	return f.Do("fadvise", 0, 0, func(fd int) error { return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) })
}

// Untrack declares a change of content that bypasses this package, as through a mapping.
func (f *File) Untrack() {
	observer.Untracked(f.path)
	observer.Called(f.path, journal.Changed)
}
