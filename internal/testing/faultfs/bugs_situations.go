package faultfs

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// disconnectsWhenFull is an effect, not a model, as its volume has to know which files the fault is confined to.
const disconnectsWhenFull = "disconnects-when-full"

// situationBugs come from public reports too. Each needs more than a sequence
// of calls on one file: a signal, a race, a large folder, a full volume, or clients that take turns.
func situationBugs() []bug {
	return []bug{
		{name: "interrupted-waiter-gets-lock", source: "GlusterFS 3179",
			story: "a wait for an fcntl lock that a signal has interrupted is granted later, and nobody can release the lock",
			when:  On(Lock, Getlk), model: grantToInterrupted},
		{name: "mapping-misses-racing-write", source: "OpenZFS 14548",
			story: "a page that is faulted in during a write to it stays in the mapping without the write; read sees it",
			when:  On(Read, Write, Truncate, Fallocate, Release), window: time.Millisecond, model: missRacingWrites},
		{name: "folder-rename-drops-names", source: "SeaweedFS 7225",
			story: "a folder that is renamed keeps only its first 1,024 names",
			when:  On(Rename), model: after(dropNamesPastBatch)},
		{name: "rename-after-full-disconnects", source: "GlusterFS 862",
			story: "on a volume of 16 MiB, renaming a file whose write was refused with ENOSPC gives ENOTCONN",
			when:  On(Write, Fallocate, Truncate, Statfs, Rename), effect: Effect{disconnectsWhenFull, 16 * mebibyte}},
		{name: "append-rewrites-cached-page", source: "Linux NFS, commit 5d47a35600",
			story: "a client that opens a file again and appends to the page that it last wrote zeroes what others have appended between",
			when:  On(Open, Close, Read, Write, Truncate, Fallocate), model: perClientFile(rewriteCachedPage)},
	}
}

// grantToInterrupted grants just before the next request, which is the first that could tell.
func grantToInterrupted() Interceptor {
	var mu sync.Mutex
	left := map[*inode][]fileLock{}
	return func(op *Op, next Next) syscall.Errno {
		mu.Lock()
		left[op.node] = slices.DeleteFunc(left[op.node], func(l fileLock) bool {
			_, blocked := op.node.locks.try(l, true)
			return blocked == nil
		})
		mu.Unlock()
		errno := next(op)
		if errno == syscall.EINTR && op.lock.wait && !op.lock.flock {
			orphan := op.lock.fileLock
			orphan.owner.client, orphan.via = -1, &handle{} // so that no unlock or close matches it
			mu.Lock()
			defer mu.Unlock()
			left[op.node] = append(left[op.node], orphan)
		}
		return errno
	}
}

type clientPage struct {
	clientFile
	offset int64
}

type stalePage struct {
	data []byte
	via  *handle // of the mapping, whose end drops the page
}

// racedPages is kept in the server, because the kernel may drop a page after a write and fault it in again.
type racedPages struct {
	mu      sync.Mutex
	writing map[*Op][]clientPage // writes under way, and the pages that were faulted in meanwhile
	stale   map[clientPage]stalePage
}

func missRacingWrites() Interceptor {
	r := &racedPages{writing: map[*Op][]clientPage{}, stale: map[clientPage]stalePage{}}
	return func(op *Op, next Next) syscall.Errno {
		if op.Call == Write && !op.mapped {
			r.holdOpen(op)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		errno := next(op)
		switch {
		case op.Call == Write:
			r.finish(op)
		case op.Call != Read:
			maps.DeleteFunc(r.stale, func(at clientPage, page stalePage) bool {
				return at.file == op.node.id && (op.Call != Release || page.via == op.handle)
			})
		case op.mapped && errno == 0:
			r.faultIn(op)
		}
		return errno
	}
}

// holdOpen delays the write and not the fault: the kernel makes a write wait for a fault that came first.
func (r *racedPages) holdOpen(write *Op) {
	r.mu.Lock()
	r.writing[write] = nil
	r.mu.Unlock()
	write.pause(write.window)
}

func (r *racedPages) finish(write *Op) {
	for at, page := range r.stale {
		if at.file == write.node.id && !slices.Contains(r.writing[write], at) {
			overlay(page.data, at.offset, write.Data[:write.Written], write.Offset)
		}
	}
	delete(r.writing, write)
}

func (r *racedPages) faultIn(op *Op) {
	for offset := op.Offset; offset < op.end(); offset += pageSize {
		at := clientPage{op.clientFile(), offset}
		overlay(op.Data, op.Offset, r.stale[at].data, offset)
		for write, missed := range r.writing {
			if write.node == op.node && write.Offset < offset+pageSize && offset < write.end() {
				r.stale[at] = stalePage{make([]byte, pageSize), op.handle}
				overlay(r.stale[at].data, offset, op.Data, op.Offset)
				r.writing[write] = append(missed, at)
			}
		}
	}
}

func dropNamesPastBatch(op *Op) {
	const batch = 1024
	fd, err := unix.Openat(op.target.folder.fd, op.target.name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd) //nolint:errcheck // only a path
	folder := fmt.Sprintf("/proc/self/fd/%d", fd)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries[min(batch, len(entries)):] {
		_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
	}
}

func disconnectAfterRefusal(limit Interceptor) Interceptor {
	var refused sync.Map // of *inode
	return func(op *Op, next Next) syscall.Errno {
		if op.Call == Rename {
			if _, was := refused.Load(op.named()); was {
				return syscall.ENOTCONN
			}
		}
		errno := limit(op, next)
		if op.Call == Write && errno == syscall.ENOSPC {
			refused.Store(op.node, true)
		}
		return errno
	}
}

// named returns the file whose name the call takes, if a client knows it.
func (op *Op) named() *inode {
	var st unix.Stat_t
	if unix.Fstatat(op.folder.fd, op.name(), &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return nil
	}
	op.store.mu.Lock()
	defer op.store.mu.Unlock()
	return op.store.byIno[st.Ino]
}

// lastPage is a client's copy of the page in which its own write ended the file. It has zeros from end on.
type lastPage struct {
	end           int64
	closed, stale bool
}

func rewriteCachedPage(p *lastPage, op *Op, next Next) syscall.Errno {
	errno := next(op)
	switch {
	case op.Call == Close:
		p.closed = true
	case op.Call == Open: // it notices the change, but only a read would drop the page
		p.stale = p.closed && op.node.size() > p.end
	case op.Call == Write && errno == 0 && !op.mapped && !op.syncs() && op.Flags&unix.O_DIRECT == 0:
		if p.stale && op.appends() && p.end < op.Offset && op.Offset < roundUp(p.end, pageSize) {
			op.node.writeBacking(p.end, make([]byte, op.Offset-p.end))
		}
		if *p = (lastPage{}); op.end() == op.node.size() {
			p.end = op.end()
		}
	default:
		*p = lastPage{}
	}
	return errno
}
