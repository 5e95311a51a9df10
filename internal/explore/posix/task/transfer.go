package task

import (
	"cmp"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/async"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/pattern"
	"github.com/pfstest/pfstest/internal/history/program"
)

// buffer is memory that O_DIRECT accepts. For a write it holds the step's data from a position on.
func (a *action) buffer(position, length int64) (buf []byte, err error) {
	if int64(len(a.memory)) < length {
		if a.memory != nil {
			_ = unix.Munmap(a.memory) // cannot fail on a whole mapping
		}
		if a.memory, err = unix.Mmap(-1, 0, int(max(length, 1<<20)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
			return nil, err
		}
	}
	switch buf = a.memory[:length]; {
	case a.Call.Class() == program.Reads:
		buf[0] = pattern.Poison
		for n := 1; n < len(buf); n *= 2 {
			copy(buf[n:], buf[:n])
		}
	case a.Zeros:
		clear(buf)
	default:
		a.data.Fill(buf, program.Source{Step: a.number}, position)
	}
	return buf, nil
}

// transfer makes each piece in turn. A read ends at the first that is short.
func (a *action) transfer() error {
	if a.Call.Way() == program.Async {
		return a.transferAtOnce()
	}
	for i := range a.Pieces() {
		if i > 0 && a.cut() {
			break
		}
		buf, err := a.buffer(i*a.Length, a.Length)
		if err != nil {
			return err
		}
		offset, n := a.Offset+i*a.Stride, 0
		err = a.file.Do(string(a.Call), offset, a.Length, func(fd int) (err error) {
			n, err = a.piece(fd, buf, offset)
			a.result.Resumed = a.result.Resumed || errors.Is(err, unix.EINTR)
			return sysio.CheckCount(n, len(buf), err)
		})
		if more, err := a.finish(buf, offset, n, err); !more {
			return err
		}
		if i > 0 {
			flight.Tick()
		}
	}
	return nil
}

// finish takes in a piece of which n bytes were transferred, and reports whether the next one counts.
func (a *action) finish(buf []byte, offset int64, n int, err error) (more bool, _ error) {
	if err == nil && a.Call.Class() == program.Reads {
		if a.data.Record(&a.result, buf[:n]); 0 < n && n < len(buf) && a.Call != program.ReadNext {
			more, _ := a.file.ReadOnceAt(buf[n:], offset+int64(n))
			a.result.More = more > 0
		}
		return n == len(buf), nil
	}
	// A write may be short, as when the disk is nearly full.
	for done := n; done < len(buf) && err == nil; done += n {
		if a.result.Resumed = true; !a.Call.Uses(program.HasOffset) {
			n, err = a.file.Write(buf[done:])
		} else {
			n, err = a.file.WriteOnceAt(buf[done:], offset+int64(done))
		}
	}
	return err == nil, err
}

func (a *action) piece(fd int, buf []byte, offset int64) (int, error) {
	if a.Call == program.Write || a.Call == program.Read {
		if _, err := unix.Seek(fd, offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	switch a.Call {
	case program.Pwrite:
		return unix.Pwrite(fd, buf, offset)
	case program.Write, program.Append, program.WriteNext:
		return unix.Write(fd, buf)
	case program.Pwritev:
		return unix.Pwritev(fd, a.segments(buf), offset)
	case program.Appendv:
		return unix.Writev(fd, a.segments(buf))
	case program.Pread:
		return unix.Pread(fd, buf, offset)
	case program.Read, program.ReadNext:
		return unix.Read(fd, buf)
	case program.Preadv:
		return unix.Preadv(fd, a.segments(buf), offset)
	case program.WriteUncached:
		return unix.Pwritev2(fd, [][]byte{buf}, offset, unix.RWF_DONTCACHE)
	case program.WriteAtomic:
		return unix.Pwritev2(fd, [][]byte{buf}, offset, unix.RWF_ATOMIC)
	case program.ReadUncached:
		return unix.Preadv2(fd, [][]byte{buf}, offset, unix.RWF_DONTCACHE)
	}
	err := a.mapped(fd, buf, offset)
	// A full disk or quota can show only as SIGBUS in a mapping. On tmpfs even a load takes room.
	if errors.Is(err, unix.EFAULT) {
		err = cmp.Or(lackOfRoom(), err)
	}
	return len(buf), err
}

// segments cuts a buffer into equal parts, of which the last takes what is left over.
func (a *action) segments(buf []byte) [][]byte {
	parts, each := make([][]byte, a.Value), len(buf)/int(a.Value)
	for i := range parts {
		parts[i] = buf[i*each : (i+1)*each]
	}
	parts[a.Value-1] = buf[int(a.Value-1)*each:]
	return parts
}

// transferAtOnce submits all the pieces together, and waits for them.
func (a *action) transferAtOnce() error {
	buf, err := a.buffer(0, a.Bytes())
	if err != nil {
		return err
	}
	requests := make([]async.Request, a.Pieces())
	for i := range a.Pieces() {
		requests[i] = async.Request{Buf: buf[i*a.Length:][:a.Length], Offset: a.Offset + i*a.Stride}
	}
	writes, submit := a.Call.Class() == program.Writes, async.AIO
	if a.Call == program.UringWrite || a.Call == program.UringRead {
		submit = async.Uring
	}
	if err := a.file.Do(string(a.Call), a.Offset, a.Bytes(), func(fd int) error { return submit(fd, writes, requests) }); err != nil {
		return err
	}
	for _, r := range requests {
		n := int(r.Result)
		if n < 0 {
			return unix.Errno(-n)
		}
		if err := sysio.CheckCount(n, len(r.Buf), nil); err != nil {
			return err
		}
		if a.Call == program.UringRead && n > 0 && n < len(r.Buf) { // io_uring may stop at the end of what is cached
			var more int
			more, err = a.file.ReadAt(r.Buf[n:], r.Offset+int64(n))
			n += more
		}
		if more, err := a.finish(r.Buf, r.Offset, n, err); !more {
			return err
		}
	}
	return nil
}
