package spec

import (
	"errors"
	"slices"

	"github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/fs/async"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Pread reads over a gap of up to readAcross rather than make another call. For pieces below tinyPiece it
// skips whole pages, or each of a thousand ranks would read all of a file for its few bytes.
const readAcross, readAcrossForTiny, tinyPiece = 16 * KiB, 4 * KiB, 64

// File is one rank's own open file.
type File struct {
	Descriptor
	// Deprecated: File is the same as Descriptor.
	File Descriptor

	opened *sysio.File
	rank   *Rank
	name   string
}

// TryOpen opens a name in the spec's folder, with os.OpenFile's flags. The file
// is closed when the body returns.
func (r *Rank) TryOpen(name string, flags int) (*File, error) {
	opened, err := sysio.Open(r.path(name), flags, 0o600)
	if err != nil {
		return nil, err
	}
	return r.keep(opened, name), nil
}

// keep has a file closed when the body returns.
func (r *Rank) keep(opened *sysio.File, name string) *File {
	f := &File{opened, opened, opened, r, name}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = append(r.files, f)
	return f
}

// Open is TryOpen, expected to succeed.
func (r *Rank) Open(name string, flags int) *File {
	f, err := r.TryOpen(name, flags)
	gomega.Expect(err).To(gomega.Succeed())
	return f
}

// Remove is collective: once all ranks have called it, rank 0 unlinks the file.
func (r *Rank) Remove(name string) {
	r.Barrier()
	if r.ID() == 0 {
		gomega.Expect(r.Unlink(name)).To(gomega.Succeed())
	}
}

// Close closes the file, if it is still open.
func (f *File) Close() error {
	if f.Fd() < 0 {
		return nil
	}
	return f.opened.Close()
}

// Fill writes the pattern to each of the view's pieces, with pwrite.
func (f *File) Fill(view collective.View, p Pattern) (err error) {
	eachPart(view, p.For(view), func(offset int64, part []byte) bool {
		_, err = f.WriteAt(part, offset)
		return err == nil
	})
	return err
}

// Pread reads the view's pieces with plain pread, into a poisoned buffer.
func (f *File) Pread(view collective.View) (Data, error) {
	data := f.rank.Data(f.name, view, poisoned(view.Size()))
	s := span{file: f, data: &data}
	var err error
	eachPart(view, data.Bytes, func(offset int64, part []byte) bool {
		if !s.takes(offset, len(part)) {
			err = s.read()
		}
		s.parts = append(s.parts, spanPart{offset, part})
		return err == nil
	})
	if err == nil {
		err = s.read()
	}
	data.epoch = f.rank.journal.Epoch()
	return data, err
}

// span is nearby pieces that one pread fetches.
type span struct {
	file  *File
	data  *Data
	parts []spanPart
	buf   []byte
}

type spanPart struct {
	offset int64
	into   []byte
}

func (s *span) end() int64 {
	last := s.parts[len(s.parts)-1]
	return last.offset + int64(len(last.into))
}

func (s *span) takes(offset int64, length int) bool {
	widest := int64(readAcross)
	if length < tinyPiece {
		widest = readAcrossForTiny
	}
	return len(s.parts) == 0 || offset >= s.end() && offset-s.end() <= widest && offset+int64(length)-s.parts[0].offset <= MiB
}

func (s *span) read() error {
	if len(s.parts) == 0 {
		return nil
	}
	start, buf := s.parts[0].offset, s.parts[0].into
	if len(s.parts) > 1 {
		length := int(s.end() - start)
		s.buf = slices.Grow(s.buf[:0], length)
		buf = s.buf[:length]
		poison(buf)
	}
	n, err := s.file.ReadAt(buf, start)
	if n < len(buf) {
		s.data.end = min(s.data.end, start+int64(n))
		poison(buf[n:]) // a client may have zeroed what it did not count
	}
	for _, part := range s.parts {
		copy(part.into, buf[part.offset-start:])
	}
	s.parts = s.parts[:0]
	return err
}

// TransferAsync writes or reads a buffer with io_submit, and goes on after a short transfer. It skips the spec where that call is forbidden.
func (f *File) TransferAsync(writes bool, buf []byte, offset int64) {
	if writes {
		f.Untrack()
	}
	for len(buf) > 0 {
		requests := []async.Request{{Buf: buf, Offset: offset}}
		err := f.Do("io_submit", offset, int64(len(buf)), func(fd int) error {
			if err := async.AIO(fd, writes, requests); err != nil || requests[0].Result >= 0 {
				return err
			}
			return unix.Errno(-requests[0].Result)
		})
		if errors.Is(err, unix.ENOSYS) {
			f.rank.Skip("needs asynchronous I/O, and io_setup is refused")
		}
		moved := requests[0].Result
		gomega.Expect(err).To(gomega.Succeed())
		gomega.Expect(moved).To(gomega.BeNumerically(">", 0), "the bytes moved at offset %d", offset)
		buf, offset = buf[moved:], offset+moved
	}
}
