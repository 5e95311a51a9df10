package procinfo

import (
	"fmt"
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
	io := Parse(t.PID, procfs.Proc.IO)
	a := Activity{thread: t, cpu: CPUTime(t.PID), wakeups: t.Wakeups()}
	a.ownBytes, a.transferred = io.ReadBytes+io.WriteBytes, io.RChar+io.WChar
	a.pagesWritten = number(Field(readFile("/proc/vmstat"), "nr_written "))
	const sectorsRead, sectorsWritten = 2, 6
	stat := strings.Fields(readFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(device), unix.Minor(device))))
	if len(stat) > sectorsWritten {
		a.deviceSectors = number(stat[sectorsRead]) + number(stat[sectorsWritten])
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

// LibraryMovedSince is MovedSince for a call of an MPI library. Any read or write
// that has returned data counts, and the wake-ups of a thread that only polls do not.
func (a Activity) LibraryMovedSince(before Activity) bool {
	return a.thread.PID == before.thread.PID && a.transferred != before.transferred ||
		a.thread.InFileCall() && before.thread.InFileCall() && a.MovedSince(before)
}

// Computing reports a thread that wants a core and, since an earlier reading, has used
// much CPU time for each time that it slept. One that polls and sleeps uses very little.
func (a Activity) Computing(before Activity) bool {
	const leastBetweenSleeps = 2 * time.Millisecond
	return a.thread.Runnable() && a.thread.TID == before.thread.TID &&
		a.cpu-before.cpu >= time.Duration(a.wakeups-before.wakeups)*leastBetweenSleeps
}
