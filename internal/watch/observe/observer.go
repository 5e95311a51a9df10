// Package observe follows the processes of a watched program on one node. It reads
// /proc and takes native stacks, and leaves the verdict to the coordinator.
package observe

import (
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// Poll is what one poll of a node's processes found.
type Poll struct {
	Moved      bool // bytes were read or written, or a process came or went
	InFileCall bool
	Loaded     []string // files of code, for Tree.Libraries
}

// Observer follows some of the command's processes on one node.
type Observer struct {
	tree     *Tree
	members  func() []int
	identify func(pid int) native.Identity

	mu       sync.Mutex
	subjects map[int]*subject
}

// subject is what is remembered of one process.
type subject struct {
	pid    int
	busy   atomic.Bool // a poll has not returned
	polls  int
	loaded []string

	mu sync.Mutex
	reading

	inspecting sync.Mutex
	snapshot   snapshot
}

// reading is one process at one poll.
type reading struct {
	traffic  uint64
	calls    []fileCall
	activity map[int]procinfo.Activity // by thread, as is wakeups
	wakeups  map[int]uint64
	// quietSince is when a thread last entered a file call, or woke in one.
	quietSince time.Time
}

// New returns an Observer of the members. It asks identify for the rank of each process.
func New(t *Tree, members func() []int, identify func(pid int) native.Identity) *Observer {
	return &Observer{tree: t, members: members, identify: identify}
}

// NodeName is the short host name.
func NodeName() string {
	host, _ := os.Hostname()
	node, _, _ := strings.Cut(host, ".")
	return node
}

func (o *Observer) current() map[int]*subject {
	members := o.members()
	o.mu.Lock()
	defer o.mu.Unlock()
	now := map[int]*subject{}
	for _, pid := range members {
		if now[pid] = o.subjects[pid]; now[pid] == nil {
			now[pid] = &subject{pid: pid}
		}
	}
	o.subjects = now
	return now
}

// The first polls come sooner, to see which libraries a brief program loads.
const (
	firstPoll  = 20 * time.Millisecond
	earlyPolls = 12
)

// Follow looks at the processes until done is closed. It disturbs none of them.
func (o *Observer) Follow(done <-chan struct{}, interval time.Duration, send func(Poll)) {
	for before, wait := map[int]*subject(nil), firstPoll; ; wait = min(wait*5/4, interval) {
		select {
		case <-done:
			return
		case <-time.After(wait):
		}
		now := o.current()
		send(Poll{Moved: !maps.Equal(now, before)})
		for _, s := range now {
			// Each on its own, so that a process that blocks its reader hides no other's progress.
			if s.busy.CompareAndSwap(false, true) {
				go func() {
					if p := s.poll(); p.Moved || p.InFileCall || p.Loaded != nil {
						send(p)
					}
				}()
			}
		}
		before = now
	}
}

func (s *subject) last() reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reading
}

func (s *subject) poll() (p Poll) {
	defer s.busy.Store(false)
	proc, err := procfs.NewProc(s.pid)
	if err != nil {
		return p
	}
	before := s.last()
	now := reading{activity: map[int]procinfo.Activity{}, wakeups: map[int]uint64{}, quietSince: before.quietSince}
	io, _ := proc.IO()
	stat, _ := proc.Stat()
	now.traffic = io.RChar + io.WChar + io.ReadBytes + io.WriteBytes + uint64(stat.MajFlt)
	p.Moved = now.traffic != before.traffic
	for _, thread := range procinfo.Threads(s.pid) {
		call, found := readFileCall(thread)
		if !found {
			continue
		}
		now.calls, p.InFileCall = append(now.calls, call), p.InFileCall || !call.forLock
		now.wakeups[thread.TID] = thread.Wakeups()
		if !p.Moved { // one long call shows in no counter of the process until it returns
			mount := call.mount()
			now.activity[thread.TID] = procinfo.ReadActivity(thread, unix.Mkdev(uint32(mount.Major), uint32(mount.Minor)))
			p.Moved = now.activity[thread.TID].MovedSince(before.activity[thread.TID])
		}
	}
	if !maps.Equal(now.wakeups, before.wakeups) {
		now.quietSince = time.Now()
	}
	s.mu.Lock()
	s.reading = now
	s.mu.Unlock()
	// Look for newly loaded libraries, ever more rarely. A stuck call may hold the lock on the memory map.
	if s.polls++; len(now.calls) == 0 && (s.polls <= earlyPolls || s.polls&(s.polls-1) == 0) {
		if code, _ := procinfo.Within(firstSample, func() []string { return readMap(s.pid).code() }); len(code) > len(s.loaded) {
			s.loaded, p.Loaded = code, code
		}
	}
	return p
}
