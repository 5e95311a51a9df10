// Package task runs generated MPI-IO programs in ranks: through a site's
// library, and through pfstest's own collective layer as the control.
package task

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
)

// Played is what one rank's calls gave.
type Played struct {
	Results []mpiprog.Result
	// Errno is that of the first call that failed, if it has one.
	Errno syscall.Errno
	// Standard is the library's MPI_VERSION.
	Standard int64
}

// player makes the calls that concern MPI.
type player interface {
	call(l mpiprog.Line, c mpiprog.Call) (int64, error)
	// fetch copies from a buffer, at an offset from its first byte.
	fetch(slot int, into []byte, offset int64) error
}

// play goes on after an error, so that the ranks' collective calls still match.
func play(lines []mpiprog.Line, path string, p player) (played Played) {
	for _, l := range lines {
		c := l.Calls[0]
		var r mpiprog.Result
		var err error
		switch l.Op {
		case mpiprog.Create:
			err = create(path, c.Buffer)
		case mpiprog.Inspect:
			r, err = inspect(path, c.Contents)
		case mpiprog.Compare:
			r.Wrong, err = compare(c.Contents, c.Buffer.End(), func(into []byte, offset int64) error { return p.fetch(c.Slot, into, offset-c.Buffer.Offset) })
		default:
			r.Value, err = p.call(l, c)
		}
		if err != nil {
			if r.Error = err.Error(); played.Errno == 0 && !c.Refused {
				errors.As(err, &played.Errno)
			}
		}
		played.Results = append(played.Results, r)
	}
	return played
}

// chunk is how much is written or compared at a time.
const chunk = 1 << 20

func create(path string, data mpiprog.Run) error {
	file, err := sysio.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buf := make([]byte, min(data.Length, chunk))
	for offset := data.Offset; offset < data.End() && err == nil; offset += chunk {
		part := buf[:min(data.End()-offset, chunk)]
		data.Fill(part, offset)
		_, err = file.WriteAt(part, offset)
	}
	if err == nil && data.Length == 0 {
		err = file.Truncate(data.Offset)
	}
	return errors.Join(err, file.Close())
}

// inspect checks the closed file, and removes it.
func inspect(path string, contents [][]mpiprog.Run) (r mpiprog.Result, err error) {
	file, err := sysio.Open(path, unix.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return mpiprog.Result{Value: mpiprog.Absent}, nil
	} else if err != nil {
		return r, err
	}
	if r.Value, err = file.Size(); err == nil {
		r.Wrong, err = compare(contents, r.Value, func(into []byte, offset int64) error {
			clear(into)
			_, err := file.ReadAt(into, offset)
			return err
		})
	}
	return r, errors.Join(err, file.Close(), sysio.Unlink(path))
}

// compare returns nil if the data up to its end is one of the allowed contents.
func compare(contents [][]mpiprog.Run, end int64, read func(into []byte, offset int64) error) (furthest *mpiprog.WrongByte, err error) {
	for _, runs := range contents {
		wrong, err := firstWrong(runs, end, read)
		if wrong == nil {
			return nil, err
		} else if furthest == nil || wrong.Offset > furthest.Offset {
			furthest = wrong
		}
	}
	return furthest, nil
}

func firstWrong(runs []mpiprog.Run, end int64, read func(into []byte, offset int64) error) (*mpiprog.WrongByte, error) {
	var window []byte
	var start int64
	for _, run := range runs {
		for at := run.Offset; at < min(run.End(), end); {
			if at >= start+int64(len(window)) || window == nil {
				length := min(end-at, chunk)
				if window == nil {
					window = make([]byte, length)
				}
				start, window = at, window[:length]
				if err := read(window, at); err != nil {
					return nil, err
				}
				flight.Tick()
			}
			data := window[at-start : min(run.End()-start, int64(len(window)))]
			right := run.Matching(data, at)
			if at += int64(right); right < len(data) {
				return &mpiprog.WrongByte{Offset: at, Want: run.Byte(at), Got: data[right]}, nil
			}
		}
	}
	return nil, nil
}
