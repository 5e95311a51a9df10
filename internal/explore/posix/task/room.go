package task

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
)

func noRoom(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// fill writes until it is refused, or has written all its pieces. A client that caches writes hears of a refusal only when it flushes.
func (a *action) fill() error {
	err := a.eachPiece(func(offset int64) error {
		buf, err := a.buffer(offset-a.Offset, a.Length)
		if err == nil {
			_, err = a.file.WriteAt(buf, offset)
		}
		return err
	})
	for _, err := range []error{err, a.file.Sync()} {
		if noRoom(err) {
			a.result.Value = 1
		} else if err != nil {
			return err
		}
	}
	return nil
}

// lackOfRoom returns the error of a volume that cannot take a small file now, or nil. It is made beside the programs' folders.
func lackOfRoom() error {
	if err := scratch.TrySmallFile(".", true); noRoom(err) {
		return err
	}
	return nil
}

func freeBytes() int64 {
	st, _ := sysio.Statfs(".")
	return int64(st.Bavail) * st.Bsize
}

// awaitRoom follows the removal of files that filled the volume, since many filesystems free their blocks late.
func (in *instance) awaitRoom(freeBefore int64) {
	const patience = 30 * time.Second
	for end := time.Now().Add(patience); time.Now().Before(end) && !in.late() && (freeBytes() < freeBefore/2 || lackOfRoom() != nil); {
		flight.Sleep(50 * time.Millisecond)
	}
}
