package sysio

import "github.com/pfstest/pfstest/internal/history/journal"

// Observer sees the bytes that cross into and out of the kernel, so that wrong
// data can be traced to our side of that line or to the filesystem's.
type Observer interface {
	Wrote(path string, offset int64, data []byte)
	Read(path string, offset int64, data []byte)
	// Fetched is what the filesystem holds in a range that is about to be written back.
	Fetched(path string, offset int64, data []byte)
	// Zeroed covers truncation and punched holes. Length 0 reaches to the end.
	Zeroed(path string, offset, length int64)
	// Untracked says that the file's content changed in a way that has no offset.
	Untracked(path string)
	// Called reports an open, a flush or a close, which decide who must see a change.
	Called(path string, call journal.Call)
}

var observer Observer = noObserver{}

// Observe sets the process's observer. Call it before any I/O.
func Observe(o Observer) { observer = o }

type noObserver struct{}

func (noObserver) Wrote(string, int64, []byte)   {}
func (noObserver) Read(string, int64, []byte)    {}
func (noObserver) Fetched(string, int64, []byte) {}
func (noObserver) Zeroed(string, int64, int64)   {}
func (noObserver) Untracked(string)              {}
func (noObserver) Called(string, journal.Call)   {}
