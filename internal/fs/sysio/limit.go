package sysio

import (
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// sizeIsLimited says that the user has set ulimit -f. It is read at the start, because some specs set a limit of their own.
var sizeIsLimited = func() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur != unix.RLIM_INFINITY
}()

// Classify is judge.OfError for a rank, which knows whether EFBIG may come from ulimit -f.
func Classify(err error) judge.Finding {
	finding := judge.OfError(err)
	if finding.Errno == unix.EFBIG && sizeIsLimited {
		finding.Kind = judge.Environment
	}
	return finding
}

// shortWrite makes the last write or writev again, if that was short.
var shortWrite atomic.Pointer[func() (int, error)]

// rememberIfShort makes a write at the file's position.
func rememberIfShort(length int, write func() (int, error)) (int, error) {
	n, err := write()
	shortWrite.Store(nil)
	if err == nil && n < length {
		shortWrite.Store(&write)
	}
	return n, err
}

// WhyShort returns the limit that cut the last Write or Writev short, or nil. Only
// the next write gives the errno, so this spoils the file: call it when giving up.
func WhyShort() error {
	write := shortWrite.Swap(nil)
	for tries := 0; write != nil && tries < 3; tries++ {
		if _, err := (*write)(); err != nil && Classify(err).Kind == judge.Environment {
			return fmt.Errorf("a write was cut short, and then %w", err)
		}
	}
	return nil
}
