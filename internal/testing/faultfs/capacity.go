package faultfs

import (
	"io/fs"
	"maps"
	"os"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// A volume gives the files of a scope a limited number of pages between them.
// Holes, names and folders take none.
type volume struct {
	scope    When
	capacity int64

	mu sync.Mutex
	// used misses removals, so it is counted again before a call is refused.
	used     int64
	counted  bool
	writers  map[uint64]bool           // handles, which may keep a file that has no name
	reserved map[uint64]map[int64]bool // preallocated pages by inode number, which SEEK_DATA takes for holes
}

func newVolume(capacity int64, w When) Interceptor {
	v := &volume{
		scope: When{File: w.File, Under: w.Under}, capacity: roundDown(max(capacity, 0), pageSize),
		writers: map[uint64]bool{}, reserved: map[uint64]map[int64]bool{},
	}
	limited := On(Write, Fallocate, Truncate, Statfs)
	return func(op *Op, next Next) syscall.Errno {
		if !limited.covers(op) {
			return next(op)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		if !v.counted || op.Call == Statfs {
			v.count(op)
		}
		if op.Call == Statfs {
			return v.report(op, next)
		}
		return v.change(op, next)
	}
}

func (v *volume) room() int64 { return roundDown(max(v.capacity-v.used, 0), pageSize) }

func (v *volume) report(op *Op, next Next) syscall.Errno {
	errno := next(op)
	free := uint64(v.room() / pageSize)
	op.space.Bsize, op.space.Frsize = pageSize, pageSize
	op.space.Blocks, op.space.Bfree, op.space.Bavail = uint64(v.capacity/pageSize), free, free
	return errno
}

func (v *volume) change(op *Op, next Next) syscall.Errno {
	held := op.node.held()
	if held == 0 { // the number may have been another file's
		delete(v.reserved, op.node.ino)
	}
	allocates := op.Call == Write || op.Call == Fallocate && op.Flags&unix.FALLOC_FL_PUNCH_HOLE == 0
	if allocates && !v.admit(op) {
		return syscall.ENOSPC
	}
	errno := next(op)
	v.used += op.node.held() - held
	switch {
	case errno != 0 || op.Call == Write:
	case allocates:
		v.reserve(op)
	default:
		maps.DeleteFunc(v.reserved[op.node.ino], func(page int64, _ bool) bool {
			return page >= op.Offset && (op.Call == Truncate || page+pageSize <= op.end())
		})
	}
	return errno
}

func (v *volume) reserve(op *Op) {
	if v.reserved[op.node.ino] == nil {
		v.reserved[op.node.ino] = map[int64]bool{}
	}
	for page := roundDown(op.Offset, pageSize); page < op.end(); page += pageSize {
		v.reserved[op.node.ino][page] = true
	}
}

// admit reports whether a call may go on, and shortens a write of which only the start fits.
func (v *volume) admit(op *Op) bool {
	v.writers[op.handle.id] = true
	if op.Call == Write && op.appends() {
		op.Offset = op.node.size()
	}
	if v.fitsUpTo(op) < op.end() {
		v.count(op)
	}
	end := v.fitsUpTo(op)
	if op.Call == Write && !op.mapped && end > op.Offset { // the kernel would not retry the rest of a writeback
		op.cutAt(end)
	}
	return end >= op.end()
}

// fitsUpTo returns the offset at which the call would run out of room, or its end.
func (v *volume) fitsUpTo(op *Op) int64 {
	room := v.room()
	for page := roundDown(op.Offset, pageSize); page < op.end() && op.end()-page > room; page += pageSize {
		if data, err := unix.Seek(op.handle.fd, page, unix.SEEK_DATA); err == nil && data < page+pageSize || v.reserved[op.node.ino][page] {
			continue
		}
		if room -= pageSize; room < 0 {
			return page
		}
	}
	return op.end()
}

// count looks at the backing folder, since calls outside the scope can also add and remove its files.
func (v *volume) count(op *Op) {
	blocks := map[uint64]int64{} // by inode number, so that hard links count once
	root := os.DirFS(op.store.inode(fuse.FUSE_ROOT_ID).procPath())
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && v.scope.covers(&Op{Path: "/" + name}) {
			if info, err := entry.Info(); err == nil {
				st := info.Sys().(*syscall.Stat_t)
				blocks[st.Ino] = st.Blocks
			}
		}
		return nil
	})
	op.store.mu.Lock()
	defer op.store.mu.Unlock()
	for id := range v.writers {
		var st unix.Stat_t
		// A close ends the claim, as the release comes only after close has returned.
		if h := op.store.handles[id]; h == nil || h.closed.Load() != 0 && h != op.handle {
			delete(v.writers, id)
		} else if unix.Fstat(h.fd, &st) == nil && st.Nlink == 0 {
			blocks[st.Ino] = st.Blocks
		}
	}
	v.used, v.counted = 0, true
	for _, n := range blocks {
		v.used += n * statBlock
	}
}

const statBlock = 512 // the unit of st_blocks

// held is the room that the backing file takes.
func (n *inode) held() int64 {
	var st unix.Stat_t
	_ = unix.Fstat(n.fd, &st) // cannot fail on a descriptor that we hold
	return st.Blocks * statBlock
}
