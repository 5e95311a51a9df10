package faultfs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// heldOutBugs model public reports in the order in which a search gave them. They
// measure the generator of "pfstest explore" only as long as it is not tuned to them.
func heldOutBugs() []bug {
	return []bug{
		{name: "unlock-after-refusal-fails", source: "JuiceFS 2323",
			story: "an fcntl unlock gives ENOENT to a process that was refused a lock and holds none",
			when:  On(Lock, Unlock), model: failUnlockOfRefused},
		{name: "listings-mix-folders", source: "LizardFS 780",
			story: "when two processes of a client list a folder together, one gets a name from the folder listed before",
			when:  On(Readdir), model: mixListings},
		{name: "long-copy-corrupts", source: "mergerfs 1270",
			story: "a file that is written from start to end has a wrong byte once it passes 100 MiB",
			when:  On(Write), model: perClientFile(corruptLongStream)},
		{name: "write-hangs-once-peer-unlinks", source: "CubeFS 3373",
			story: "a client that is growing a file hangs in write once another client has unlinked it",
			when:  On(Write, Unlink), model: hangAfterPeerUnlinks},
		{name: "read-across-end-fails", source: "NFS-Ganesha 1185",
			story: "a read that starts inside a file and ends past it gives EIO",
			when:  On(Read), model: onlyIf(crossesEnd, failWith(syscall.EIO))},
		{name: "copy-range-refused", source: "OpenZFS 11150",
			story: "a valid copy_file_range gives EINVAL",
			when:  On(Write), model: onlyIf(inCopyFileRange, failWith(syscall.EINVAL))},
		{name: "threaded-writes-fault", source: "OpenZFS 8640",
			story: "of the 128 KiB writes that threads of one process make together, one in 1000 gives EFAULT",
			when:  On(Write), model: faultThreadedWrites},
		{name: "crowded-open-misses", source: "gocryptfs 322",
			story: "of the opens for reading that processes of one client make together on a file, one in 100 gives ENOENT",
			when:  On(Open), model: missCrowdedOpens},
		{name: "rename-spares-empty-folder", source: "gocryptfs 20",
			story: "renaming a folder over an empty one gives EEXIST",
			when:  On(Rename), model: onlyIf(replacesFolder, failWith(syscall.EEXIST))},
		{name: "tree-read-fails", source: "SeaweedFS 1541",
			story: "of the files that a client reads, one in 3000 gives EIO at its start",
			when:  On(Read), model: failRareFile},
	}
}

func failUnlockOfRefused() Interceptor {
	type locker struct {
		owner lockOwner
		via   *handle
	}
	var refused sync.Map
	return func(op *Op, next Next) syscall.Errno {
		if op.lock.flock {
			return next(op)
		}
		who := locker{op.lock.owner, op.handle}
		if _, was := refused.LoadAndDelete(who); was && op.Call == Unlock && !holdsRange(op) {
			return syscall.ENOENT
		}
		errno := next(op)
		if errno == syscall.EAGAIN {
			refused.Store(who, true)
		}
		return errno
	}
}

// holdsRange reports whether the caller has an fcntl lock on the file.
func holdsRange(op *Op) bool {
	t := &op.node.locks
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.held, func(l fileLock) bool { return !l.flock && l.owner == op.lock.owner })
}

// processOf is needed because FUSE names the calling thread.
func processOf(tid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	pid, _ := strconv.Atoi(number)
	return pid
}

func mixListings() Interceptor {
	const cachedFor, dots = 250 * time.Millisecond, 2
	type listing struct {
		folder  uint64
		process int
		at      time.Time
		names   []fuse.DirEntry
	}
	var mu sync.Mutex
	latest, earlier := map[int]listing{}, map[int]listing{} // by client, and of two different folders
	return func(op *Op, next Next) syscall.Errno {
		if errno := next(op); errno != 0 {
			return errno
		}
		mu.Lock()
		defer mu.Unlock()
		this := listing{op.node.id, processOf(op.Pid), time.Now(), slices.Clone(op.entries[dots:])}
		last, other := latest[op.Client], earlier[op.Client]
		latest[op.Client] = this
		if last.folder != this.folder {
			earlier[op.Client] = last
			return 0
		}
		together := last.process != this.process && time.Since(last.at) < op.window
		if together && len(other.names) > 0 && time.Since(other.at) < max(cachedFor, op.window) {
			op.entries = append(op.entries, other.names[len(other.names)-1])
		}
		return 0
	}
}

// corruptLongStream keeps how far the client has written without a gap from the start of the file.
func corruptLongStream(streamed *int64, op *Op, next Next) syscall.Errno {
	const limit = 100 * mebibyte
	if op.Offset != 0 && op.Offset != *streamed {
		return next(op)
	}
	if *streamed = op.end(); op.Offset <= limit && limit < op.end() {
		return corrupt(limit)(op, next)
	}
	return next(op)
}

func hangAfterPeerUnlinks() Interceptor {
	var unlinker sync.Map // the client, by inode number
	var writing sync.Map  // handles that wrote while the file had a name
	return func(op *Op, next Next) syscall.Errno {
		switch {
		case op.Call == Unlink:
			var st unix.Stat_t
			if unix.Fstatat(op.folder.fd, op.name(), &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
				unlinker.Store(st.Ino, op.Client)
			}
		case !unlinked(op):
			writing.Store(op.handle, true)
		default:
			_, wrote := writing.Load(op.handle)
			client, known := unlinker.Load(op.node.ino)
			if wrote && known && client != op.Client && (op.appends() || op.end() > op.node.size()) {
				return blockUntilKilled(op, next)
			}
		}
		return next(op)
	}
}

func crossesEnd(op *Op) bool {
	size := op.node.size()
	return op.Offset < size && size < op.end()
}

// inCopyFileRange relies on the kernel copying with writes, as this server has no copy of its own.
func inCopyFileRange(op *Op) bool {
	return systemCallOf(op.Pid)[0] == strconv.Itoa(unix.SYS_COPY_FILE_RANGE)
}

// A crowd counts the calls that come within the window of another caller's call on the same thing.
type crowd[Thing comparable] struct {
	mu    sync.Mutex
	last  map[Thing]visit
	count int
}

type visit struct {
	caller int
	at     time.Time
}

// isNth records a call, and reports whether it brings the count to a multiple of n.
func (c *crowd[Thing]) isNth(n int, thing Thing, caller int, window time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.last[thing]
	c.last[thing] = visit{caller, time.Now()}
	if last.caller == caller || time.Since(last.at) > window {
		return false
	}
	c.count++
	return c.count%n == 0
}

// faultThreadedWrites has a rate of its own choosing, as the report gives none.
func faultThreadedWrites() Interceptor {
	threads := crowd[int]{last: map[int]visit{}}
	return onlyIf(func(op *Op) bool {
		return len(op.Data) == 128<<10 && !op.mapped && threads.isNth(1000, processOf(op.Pid), op.Pid, op.window)
	}, failWith(syscall.EFAULT))()
}

// missCrowdedOpens has a rate of its own choosing, as the report gives none.
func missCrowdedOpens() Interceptor {
	readers := crowd[clientFile]{last: map[clientFile]visit{}}
	return onlyIf(func(op *Op) bool {
		return op.Flags&unix.O_ACCMODE == unix.O_RDONLY && readers.isNth(100, op.clientFile(), processOf(op.Pid), op.window)
	}, failWith(syscall.ENOENT))()
}

// replacesFolder includes a folder that is not empty, for which POSIX allows EEXIST.
func replacesFolder(op *Op) bool {
	var st unix.Stat_t
	err := unix.Fstatat(op.target.folder.fd, op.target.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return err == nil && op.Flags == 0 && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

func failRareFile() Interceptor {
	const oneIn = 3000
	files := map[int]int{} // by client; perClientFile admits one call at a time
	return perClientFile(func(counted *bool, op *Op, next Next) syscall.Errno {
		if op.Offset == 0 && !*counted {
			*counted = true
			if files[op.Client]++; files[op.Client]%oneIn == 0 {
				return syscall.EIO
			}
		}
		return next(op)
	})()
}
