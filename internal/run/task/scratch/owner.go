package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Owner identifies the coordinator that a scratch folder belongs to.
type Owner struct {
	Folder  string `json:"folder"` // so that a copy under another name is not ours to remove
	Host    string `json:"host"`
	Process string `json:"process_space"` // the boot and the namespace in which PID means something
	PID     int    `json:"pid"`
	Started uint64 `json:"started"`         // in ticks since boot, as process ids are reused; 0 if not known
	Clock   string `json:"clock,omitempty"` // the time namespace, which shifts Started
}

// thisProcess describes this process as the owner of a folder.
func thisProcess(path string) Owner {
	host, _ := os.Hostname()
	processes, _ := os.Readlink("/proc/self/ns/pid")
	clock, _ := os.Readlink("/proc/self/ns/time")
	stat, _ := statOf(os.Getpid())
	return Owner{filepath.Base(path), host, bootID() + " " + processes, os.Getpid(), stat.Starttime, clock}
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func statOf(pid int) (procfs.ProcStat, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return procfs.ProcStat{}, errors.New("/proc shows the processes of another namespace")
	}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

// provedDead is true only on proof. That a process cannot be seen is none, and
// nor is the time for which the folder has been idle, as a job may be suspended.
// It also reports whether this machine is in a position to tell.
func (o Owner) provedDead(idle time.Duration) (dead, visible bool, reason string) {
	self := thisProcess("")
	boot, processes, _ := strings.Cut(o.Process, " ")
	var system unix.Sysinfo_t
	switch {
	case boot == "" || bootID() == "":
	case o.Process == self.Process && processes != "" && o.PID > 0:
		if o.hasEnded(self) {
			return true, true, fmt.Sprintf("its run, pid %d, has ended", o.PID)
		}
		return false, true, fmt.Sprintf("its run is alive, as pid %d", o.PID)
	// A change since the boot would have to come from another machine of the same name.
	case o.Host == self.Host && boot != bootID() && unix.Sysinfo(&system) == nil && idle.Seconds() > float64(system.Uptime):
		return true, true, o.Host + " has restarted since its run"
	}
	return false, false, fmt.Sprintf("its run, pid %d on %s, cannot be seen from here", o.PID, o.Host)
}

// hasEnded asks with signal 0, which delivers nothing, because /proc may hide a live process (hidepid).
func (o Owner) hasEnded(self Owner) bool {
	if errors.Is(unix.Kill(o.PID, 0), unix.ESRCH) {
		return true
	}
	stat, err := statOf(o.PID)
	comparable := o.Started != 0 && (o.Clock == "" || o.Clock == self.Clock)
	return err == nil && (stat.State == "Z" || comparable && stat.Starttime != o.Started)
}
