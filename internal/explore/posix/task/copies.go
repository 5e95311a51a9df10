package task

import (
	"errors"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/program"
)

var ioctlExchange = sysio.Ioctl{Name: "XFS_IOC_EXCHANGE_RANGE", Direction: sysio.IoctlWrite, Type: 'X', Nr: 129, Size: 40}

// copyRange goes on until the length or the end of the source, since one call may copy less.
func (a *action) copyRange() (err error) {
	source := a.descriptor(a.FromFD)
	if source == nil { // another thread has given the program up
		return unix.EBADF
	} else if a.Call == program.Sendfile {
		_, err = a.file.Seek(a.Offset, io.SeekStart)
	}
	for n := 1; n > 0 && err == nil && a.result.Value < a.Length; a.result.Value += int64(n) {
		done := a.result.Value
		err = a.file.Do(string(a.Call), a.Offset+done, a.Length-done, func(fd int) (err error) {
			n, err = a.copyOnce(source.Fd(), a.FromOffset+done, fd, a.Offset+done, int(a.Length-done))
			return sysio.CheckCount(n, int(a.Length-done), err)
		})
	}
	return err
}

func (a *action) copyOnce(from int, fromOffset int64, to int, offset int64, length int) (int, error) {
	switch a.Call {
	case program.Sendfile:
		return unix.Sendfile(to, from, &fromOffset, length)
	case program.Splice:
		return splice(from, fromOffset, to, offset, length)
	case program.CloneRange:
		return length, unix.IoctlFileCloneRange(to, &unix.FileCloneRange{Src_fd: int64(from), Src_offset: uint64(fromOffset), Src_length: uint64(length), Dest_offset: uint64(offset)})
	case program.DedupeRange:
		request := unix.FileDedupeRange{Src_offset: uint64(fromOffset), Src_length: uint64(length), Info: []unix.FileDedupeRangeInfo{{Dest_fd: int64(to), Dest_offset: uint64(offset)}}}
		if err := unix.IoctlFileDedupeRange(from, &request); err != nil || request.Info[0].Status >= 0 {
			return 0, err // Whether it shared anything changes no result.
		}
		return 0, unix.Errno(-request.Info[0].Status)
	case program.ExchangeRange:
		request := [5]int64{int64(from), fromOffset, offset, int64(length)} // struct xfs_exchange_range, on a little-endian machine
		return length, ioctlExchange.Pointer(to, unsafe.Pointer(&request))
	}
	n, err := unix.CopyFileRange(from, &fromOffset, to, &offset, length, 0)
	// Before Linux 5.3, some filesystems refuse a range that passes the end of the source.
	if st := new(unix.Stat_t); errors.Is(err, unix.EINVAL) && unix.Fstat(from, st) == nil && fromOffset+int64(length) > st.Size {
		if fromOffset >= st.Size {
			return 0, nil
		}
		return unix.CopyFileRange(from, &fromOffset, to, &offset, int(st.Size-fromOffset), 0)
	}
	return n, err
}

// splice moves as much as fits a pipe.
func splice(from int, fromOffset int64, to int, offset int64, length int) (int, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer func() { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }()
	n, err := unix.Splice(from, &fromOffset, pipe[1], nil, length, 0)
	for left := int(n); left > 0 && err == nil; {
		moved, failure := unix.Splice(pipe[0], nil, to, &offset, left, 0)
		if left, err = left-int(moved), failure; moved == 0 && err == nil {
			err = io.ErrNoProgress
		}
	}
	return int(n), err
}
