package sysio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/journal"
)

// MaxCall bounds one read or write, so that a slow mount shows progress between calls.
const MaxCall = 4 << 20

// sector is the smallest unit that any filesystem asks direct I/O to keep to.
const sector = 512

// ReadAt fills p with pread. It returns less, and no error, only at the end of the file.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := f.ReadOnceAt(p[done:min(done+MaxCall, len(p))], offset+int64(done))
		done += n
		// A direct read of part of a sector has reached the end, and the next would be refused as unaligned.
		if err != nil || n == 0 || f.flags&unix.O_DIRECT != 0 && n%sector != 0 {
			return done, err
		}
	}
	return done, nil
}

// ReadOnceAt is one pread(2), which may be short.
func (f *File) ReadOnceAt(p []byte, offset int64) (int, error) {
	n, err := f.transfer(flight.Query, "pread", offset, len(p), func(fd int) (int, error) { return unix.Pread(fd, p, offset) })
	if err == nil {
		observer.Read(f.path, offset, p[:n])
	}
	return n, err
}

// WriteAt writes all of p with pwrite, going on after short writes.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		part := p[done:min(done+MaxCall, len(p))]
		n, err := f.WriteOnceAt(part, offset+int64(done))
		if errors.Is(err, unix.EFAULT) {
			touch(part)
			n, err = f.WriteOnceAt(part, offset+int64(done))
		}
		done += n
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

// WillWriteBack marks the read of a read-modify-write. The bytes that the next
// write leaves unchanged then count as the file's, and not as the caller's.
func WillWriteBack(path string, offset int64, data []byte) { observer.Fetched(path, offset, data) }

// touch brings p's pages into this process. Lustre 2.17 gives EFAULT for a large
// write from pages that are not, such as those that another rank filled. BIG-05
// reports that once, so that it need not fail every other spec.
func touch(p []byte) {
	runtime.KeepAlive(bytes.Count(p, []byte{0}))
}

// WriteOnceAt is one pwrite(2), which may be short.
func (f *File) WriteOnceAt(p []byte, offset int64) (int, error) {
	n, err := f.transfer(flight.Change, "pwrite", offset, len(p), func(fd int) (int, error) { return unix.Pwrite(fd, p, offset) })
	observer.Wrote(f.path, offset, p[:n])
	if err == nil && f.flags&unix.O_DSYNC != 0 { // O_SYNC includes that bit
		observer.Called(f.path, journal.Flushed)
	}
	return n, err
}

// Read is one read(2) at the file's position. It returns 0 and no error at the end.
func (f *File) Read(p []byte) (int, error) {
	n, err := f.transfer(flight.Query, "read", 0, len(p), func(fd int) (int, error) { return unix.Read(fd, p) })
	if n > 0 { // Each read moves the position, so one that looks the same as the last is still progress.
		flight.Tick()
	}
	return n, err
}

// Write is one write(2) at the file's position, which may be short.
func (f *File) Write(p []byte) (int, error) {
	f.Untrack()
	return rememberIfShort(len(p), func() (int, error) {
		return f.transfer(flight.Change, "write", 0, len(p), func(fd int) (int, error) { return unix.Write(fd, p) })
	})
}

// Writev is one writev(2) at the file's position, which may be short.
func (f *File) Writev(parts ...[]byte) (int, error) {
	f.Untrack()
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	return rememberIfShort(length, func() (int, error) {
		return f.transfer(flight.Change, "writev", 0, length, func(fd int) (int, error) { return unix.Writev(fd, parts) })
	})
}

// transfer makes one read, of the kind Query, or one write, of the kind Change. Its count is 0 after an error.
func (f *File) transfer(kind flight.Kind, name string, offset int64, length int, fn func(fd int) (int, error)) (n int, err error) {
	err = f.call(kind, name, offset, int64(length), func(fd int) (err error) {
		if n, err = fn(fd); kind == flight.Change && n == 0 && err == nil && length > 0 {
			return io.ErrNoProgress
		}
		return CheckCount(n, length, err)
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// CheckCount returns the error of a transfer, or one for a count that no transfer may return.
// Linux 6.1's CephFS client has returned negative counts that are no errno.
func CheckCount(n, asked int, err error) error {
	if err == nil && (n < 0 || n > asked) {
		return impossibleCount{n, asked}
	}
	return err
}

type impossibleCount struct{ n, asked int }

func (e impossibleCount) Error() string {
	return fmt.Sprintf("returned the count %d when asked for %d bytes", e.n, e.asked)
}

// Unwrap has it judged, and passed between ranks, like a write that returned 0.
func (impossibleCount) Unwrap() error { return io.ErrNoProgress }
