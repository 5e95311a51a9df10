package procinfo

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Activity is counters that move while one long call is being served.
type Activity struct {
	thread        Thread
	ownBytes      uint64 // pages that the process dirtied or had read in
	transferred   uint64 // bytes that its reads and writes have returned
	cpu           time.Duration
	wakeups       uint64
	deviceSectors uint64
	pagesWritten  uint64 // by the whole node
}

// ReadActivity reads the counters for a thread that is in a call on the device.
func ReadActivity(t Thread, device uint64) Activity {
	a := Activity{thread: t, cpu: CPUTime(t.PID)}
	if process, err := procfs.NewProc(t.PID); err == nil {
		if io, err := process.IO(); err == nil {
			a.ownBytes = io.ReadBytes + io.WriteBytes
			a.transferred = io.RChar + io.WChar
		}
		if task, err := process.Thread(t.TID); err == nil {
			status, _ := task.NewStatus()
			a.wakeups = status.VoluntaryCtxtSwitches
		}
	}
	const sectorsRead, sectorsWritten = 2, 6
	if stat := fields(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(device), unix.Minor(device))); len(stat) > sectorsWritten {
		a.deviceSectors = number(stat[sectorsRead]) + number(stat[sectorsWritten])
	}
	vmstat := fields("/proc/vmstat")
	for i := 0; i+1 < len(vmstat); i += 2 {
		if vmstat[i] == "nr_written" {
			a.pagesWritten = number(vmstat[i+1])
		}
	}
	return a
}

// MovedSince reports whether data moved for the call since a reading a
// fraction of a second ago. Counters that others share count only together
// with a sign from the thread itself, or a busy node would hide every hang.
func (a Activity) MovedSince(before Activity) bool {
	if a.thread.TID != before.thread.TID {
		return false
	}
	const moreThanATimer = 2 // a thread that only checks a timeout wakes once a second at most
	return a.ownBytes != before.ownBytes ||
		a.thread.Uninterruptible() && a.deviceSectors != before.deviceSectors ||
		a.wakeups >= before.wakeups+moreThanATimer && a.pagesWritten != before.pagesWritten
}

func fields(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Fields(string(content))
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}
