package survey

import (
	"fmt"
	"hash/fnv"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// Checks of one mount find each other by the names of their threads, so that none adds a call to one that is blocked.

// Presence is what a node can say without touching the mount.
type Presence struct {
	Now time.Time
	// Key stands for this node's present mount of the folder, and begins the names of the threads that call it.
	Key string
	// Earlier lists the processes of this user's earlier checks of that mount. Killed of them have outlived SIGKILL.
	Earlier []int
	Killed  int
}

const (
	// present ends the name of an idle thread, which shows that a check is under way. Thread ids give the order.
	present = "*"
	// headStart lets the first of several checks that begin together meet a dead mount alone.
	headStart = 300 * time.Millisecond
	// killedCallTime is how long a killed check's call is waited for. On a mount that is only slow, it returns.
	killedCallTime = time.Second
)

// Announce shows later checks of a folder that this one is under way, and finds the earlier ones.
var Announce = rank.Define("greet", func(_ *rank.Env, folder string) (g Presence) {
	g.Key = mountKey(folder)
	announcing.Do(func() {
		named := make(chan int)
		go func() {
			runtime.LockOSThread()
			rank.NameThread(g.Key + present)
			named <- unix.Gettid()
			select {}
		}()
		announcer = <-named
	})
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		// Unlike most of /proc, a name can be read while the process is stuck.
		if name, _ := process.Comm(); !strings.HasPrefix(name, rank.ServerName) || process.PID == os.Getpid() {
			continue
		}
		threads := serverThreads(process.PID)
		if slices.ContainsFunc(threads, func(t serverThread) bool { return t.killed && strings.HasPrefix(t.name, g.Key) }) {
			g.Earlier, g.Killed = append(g.Earlier, process.PID), g.Killed+1
		} else if slices.ContainsFunc(threads, func(t serverThread) bool { return t.name == g.Key+present && t.tid < announcer }) {
			g.Earlier = append(g.Earlier, process.PID)
		}
	}
	if len(g.Earlier) > g.Killed {
		time.Sleep(headStart)
	}
	g.Now = time.Now()
	return g
})

var (
	announcing sync.Once
	announcer  int
)

func mountKey(folder string) string {
	identity, _ := procinfo.NodeIdentity()
	key := fnv.New32a()
	fmt.Fprint(key, identity, folder)
	mounts, _ := mountinfo.GetMounts(nil)
	for _, m := range mounts {
		if paths.Within(m.Mountpoint, folder) {
			fmt.Fprint(key, m.ID)
		}
	}
	return fmt.Sprintf("%06x", key.Sum32()>>8)
}

// Queue is the input of Await: the name of a thread, and the processes to look for it in.
type Queue struct {
	Thread  string
	Earlier []int
}

// Await returns 0 once such threads have left the system calls that they are in. If one
// has been killed and is still blocked, it returns the pid.
var Await = rank.Define("await-earlier", func(_ *rank.Env, q Queue) int {
	began := time.Now()
	for _, pid := range q.Earlier {
		ahead := slices.DeleteFunc(serverThreads(pid), func(t serverThread) bool { return t.name != q.Thread })
		for len(ahead) > 0 {
			time.Sleep(20 * time.Millisecond)
			ahead = slices.DeleteFunc(serverThreads(pid), func(now serverThread) bool {
				return !slices.ContainsFunc(ahead, func(t serverThread) bool { return t.tid == now.tid && t.name == now.name && t.call == now.call })
			})
			if len(ahead) > 0 && ahead[0].killed && time.Since(began) > killedCallTime {
				return pid
			}
		}
	}
	return 0
})

// serverThread is a thread of one of this user's checks.
type serverThread struct {
	tid        int
	name, call string
	killed     bool
}

func serverThreads(pid int) (found []serverThread) {
	const sigkill = 1 << (unix.SIGKILL - 1)
	for _, thread := range procinfo.Threads(pid) {
		status := procinfo.Read(pid, "task", thread.TID, "status")
		name, isServer := strings.CutPrefix(procinfo.Field(status, "Name:"), rank.ServerName)
		uid, _, _ := strings.Cut(procinfo.Field(status, "Uid:"), "\t")
		if !isServer || name == "" || uid != strconv.Itoa(os.Getuid()) || thread.State == "Z" {
			continue
		}
		own, _ := strconv.ParseUint(procinfo.Field(status, "SigPnd:"), 16, 64)
		shared, _ := strconv.ParseUint(procinfo.Field(status, "ShdPnd:"), 16, 64)
		found = append(found, serverThread{thread.TID, name, procinfo.Read(pid, "task", thread.TID, "syscall"), (own|shared)&sigkill != 0})
	}
	return found
}
