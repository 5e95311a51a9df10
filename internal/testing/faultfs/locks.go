package faultfs

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// releaseGrace is how long a lock that will not wait still waits for a holder
// that has just been closed. FUSE tells the server of the last close only after
// close has returned, so without this a free file could be reported as locked.
const releaseGrace = 2 * time.Second

// lockOwner is a process for a POSIX lock, and an open file description for the others.
type lockOwner struct {
	client int
	id     uint64
}

type fileLock struct {
	fuse.FileLock // End is the last byte, not the one after it
	owner         lockOwner
	via           *handle
	flock         bool
	// domain is 0 unless a fault splits the clients: locks of two domains never meet.
	domain int
}

type lockRequest struct {
	fileLock
	wait  bool
	grace time.Duration // see releaseGrace
}

func (l fileLock) overlaps(m fileLock) bool {
	return l.flock == m.flock && l.domain == m.domain && l.Start <= m.End && m.Start <= l.End
}

func (l fileLock) conflicts(m fileLock) bool {
	return l.overlaps(m) && l.owner != m.owner && (l.Typ == syscall.F_WRLCK || m.Typ == syscall.F_WRLCK)
}

// lockTable holds one file's locks for all clients. It does not look for
// deadlocks, which POSIX leaves optional, so a cycle hangs.
type lockTable struct {
	mu      sync.Mutex
	held    []fileLock
	changed chan struct{} // closed at the next change, if anyone waits
}

func (t *lockTable) wake() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *lockTable) removeIf(gone func(fileLock) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held = slices.DeleteFunc(t.held, gone)
	t.wake()
}

// replace gives a range of one owner its new type, splitting and merging as fcntl does.
func (t *lockTable) replace(l fileLock) {
	var kept []fileLock
	for _, h := range t.held {
		mine := h.owner == l.owner && h.flock == l.flock
		switch {
		case mine && h.Typ == l.Typ && h.Start <= l.End+1 && l.Start <= h.End+1:
			l.Start, l.End = min(l.Start, h.Start), max(l.End, h.End)
		case mine && h.overlaps(l):
			if before := h; h.Start < l.Start {
				before.End = l.Start - 1
				kept = append(kept, before)
			}
			if after := h; h.End > l.End {
				after.Start = l.End + 1
				kept = append(kept, after)
			}
		default:
			kept = append(kept, h)
		}
	}
	if l.Typ != syscall.F_UNLCK {
		kept = append(kept, l)
	}
	t.held = kept
	t.wake()
}

// try takes the lock if asked to and nothing stands in its way. Otherwise it
// returns what does, and a channel that is closed at the next change.
func (t *lockTable) try(l fileLock, take bool) (fileLock, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.held, l.conflicts); i >= 0 && l.Typ != syscall.F_UNLCK {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		return t.held[i], t.changed
	}
	if take {
		t.replace(l)
	}
	return fileLock{FileLock: fuse.FileLock{Typ: syscall.F_UNLCK}}, nil
}

// acquire returns EAGAIN and the lock in the way, if there is one and the request does not wait.
func acquire(op *Op, take bool) (fileLock, syscall.Errno) {
	for {
		holder, changed := op.node.locks.try(op.lock.fileLock, take)
		if changed == nil {
			return holder, 0
		}
		if !op.lock.wait {
			select {
			case <-changed:
				continue
			case <-time.After(op.lock.grace - time.Since(time.Unix(0, holder.via.closed.Load()))):
				return holder, syscall.EAGAIN
			}
		}
		select {
		case <-changed:
		case <-op.interrupted:
			return holder, syscall.EINTR
		}
	}
}

func (c *client) lockOp(call Call, in *fuse.LkIn) *Op {
	op := c.handleOp(call, &in.InHeader, in.Fh)
	op.handle.closed.Store(0) // An earlier close was not its last.
	op.Offset, op.Length = int64(in.Lk.Start), int64(in.Lk.End-in.Lk.Start)
	op.lock = &lockRequest{grace: releaseGrace, fileLock: fileLock{
		FileLock: in.Lk,
		owner:    lockOwner{c.index, in.Owner},
		via:      op.handle,
		flock:    in.LkFlags&fuse.LK_FLOCK != 0,
	}}
	return op
}

func (c *client) setLock(interrupted <-chan struct{}, in *fuse.LkIn, wait bool) fuse.Status {
	op := c.lockOp(Lock, in)
	if in.Lk.Typ == syscall.F_UNLCK {
		op.Call = Unlock
	}
	op.lock.wait, op.interrupted = wait, interrupted
	return c.run(op, func(op *Op) syscall.Errno {
		_, errno := acquire(op, true)
		return errno
	})
}

func (c *client) SetLk(interrupted <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return c.setLock(interrupted, in, false)
}

func (c *client) SetLkw(interrupted <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return c.setLock(interrupted, in, true)
}

func (c *client) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	op := c.lockOp(Getlk, in)
	status := c.run(op, func(op *Op) syscall.Errno {
		op.lock.fileLock, _ = acquire(op, false)
		return 0
	})
	out.Lk = op.lock.FileLock
	return status
}
