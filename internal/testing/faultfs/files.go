package faultfs

import (
	"fmt"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// uncached sends every read and write to the server, which is what keeps two
// mounts coherent.
const uncached = fuse.FOPEN_DIRECT_IO | fuse.FOPEN_PARALLEL_DIRECT_WRITES

// backingFlags leaves out O_APPEND, O_SYNC and O_DIRECT: the server gives them
// their meaning itself, so that a fault can take it away.
func backingFlags(flags uint32) int {
	return int(flags)&(unix.O_ACCMODE|unix.O_CREAT|unix.O_EXCL|unix.O_TRUNC) | unix.O_CLOEXEC
}

func (c *client) handleOp(call Call, in *fuse.InHeader, fh uint64) *Op {
	op := c.fileOp(call, in)
	op.handle = c.handle(fh)
	return op
}

func (op *Op) fillOpen(status fuse.Status, out *fuse.OpenOut) fuse.Status {
	switch {
	case !status.Ok():
		return status
	case op.handle == nil: // a fault dropped the call
		return fuse.EIO
	}
	if out.Fh, out.OpenFlags = op.handle.id, uncached; op.cacheFor > 0 {
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

func (c *client) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	op := c.fileOp(Open, &in.InHeader)
	op.Flags = in.Flags
	return op.fillOpen(c.run(op, func(op *Op) syscall.Errno {
		fd, err := unix.Open(op.Backing(), backingFlags(op.Flags), 0)
		if err == nil {
			op.handle = c.newHandle(fd)
		}
		return errnoOf(err)
	}), out)
}

func (c *client) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	op := c.nameOp(Create, &in.InHeader, name)
	op.Flags = in.Flags
	status := c.run(op, func(op *Op) syscall.Errno {
		fd, err := unix.Openat(op.folder.fd, op.name(), backingFlags(op.Flags)|unix.O_NOFOLLOW, in.Mode)
		if err != nil {
			return errnoOf(err)
		}
		// By descriptor, because another client may have replaced the name by now.
		pathFD, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", fd), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			_ = unix.Close(fd)
			return errnoOf(err)
		}
		op.handle = c.newHandle(fd)
		return c.adopt(op, pathFD)
	})
	return op.fillOpen(op.fillEntry(status, &out.EntryOut), &out.OpenOut)
}

func read(op *Op) syscall.Errno {
	op.node.io.RLock()
	defer op.node.io.RUnlock()
	n, err := unix.Pread(op.handle.fd, op.Data, op.Offset)
	op.Data = op.Data[:max(n, 0)]
	return errnoOf(err)
}

func (c *client) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	op := c.handleOp(Read, &in.InHeader, in.Fh)
	op.Offset, op.Data, op.Flags = int64(in.Offset), buf[:in.Size], in.Flags
	op.mapped = in.ReadFlags&fuse.READ_LOCKOWNER == 0 // only an uncached read names its owner
	if status := c.run(op, read); !status.Ok() {
		return nil, status
	}
	return fuse.ReadResultData(op.Data), fuse.OK
}

func (op *Op) appends() bool { return op.Flags&unix.O_APPEND != 0 }

func write(op *Op) syscall.Errno {
	op.node.io.Lock()
	defer op.node.io.Unlock()
	if op.appends() { // the client's idea of the end may be out of date
		op.Offset = op.node.size()
	}
	n, err := unix.Pwrite(op.handle.fd, op.Data, op.Offset)
	op.Written = max(n, 0)
	return errnoOf(err)
}

func (n *inode) size() int64 {
	var st unix.Stat_t
	_ = unix.Fstat(n.fd, &st) // cannot fail on a descriptor that we hold
	return st.Size
}

func (c *client) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	op := c.handleOp(Write, &in.InHeader, in.Fh)
	op.Offset, op.Data, op.Flags = int64(in.Offset), data, in.Flags
	op.mapped = in.WriteFlags&fuse.WRITE_CACHE != 0
	status := c.run(op, write)
	return uint32(op.Written), status
}

// Fsync does not sync the backing file. Nothing here is meant to outlive a
// crash, and the disk's speed would only slow the tests.
func (c *client) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	op := c.handleOp(Fsync, &in.InHeader, in.Fh)
	op.Flags = in.FsyncFlags
	return c.run(op, func(*Op) syscall.Errno { return 0 })
}

func (c *client) FsyncDir(interrupted <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return c.Fsync(interrupted, in)
}

func (c *client) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	op := c.handleOp(Fallocate, &in.InHeader, in.Fh)
	op.Offset, op.Length, op.Flags = int64(in.Offset), int64(in.Length), in.Mode
	return c.run(op, func(op *Op) syscall.Errno {
		op.node.io.Lock()
		defer op.node.io.Unlock()
		return errnoOf(unix.Fallocate(op.handle.fd, op.Flags, op.Offset, op.Length))
	})
}

func (c *client) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	op := c.handleOp(Seek, &in.InHeader, in.Fh)
	op.Offset, op.Flags = int64(in.Offset), in.Whence
	status := c.run(op, func(op *Op) syscall.Errno {
		var err error
		op.Offset, err = unix.Seek(op.handle.fd, op.Offset, int(op.Flags))
		return errnoOf(err)
	})
	out.Offset = uint64(op.Offset)
	return status
}

// Flush is the close of one descriptor, which ends the process's fcntl locks on the file.
func (c *client) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	op := c.handleOp(Close, &in.InHeader, in.Fh)
	op.handle.closed.Store(time.Now().UnixNano())
	owner := lockOwner{c.index, in.LockOwner}
	return c.run(op, func(op *Op) syscall.Errno {
		op.node.locks.removeIf(func(l fileLock) bool { return !l.flock && l.owner == owner })
		return 0
	})
}

// Release is the end of an open file description, and so of its flock and OFD locks.
func (c *client) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	op := c.handleOp(Release, &in.InHeader, in.Fh)
	c.run(op, func(op *Op) syscall.Errno {
		op.node.locks.removeIf(func(l fileLock) bool { return l.via == op.handle })
		return 0
	})
	c.closeHandle(op.handle)
}
