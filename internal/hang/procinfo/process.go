package procinfo

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Name is the first 15 bytes of the name of a process's program.
func Name(pid int) string { return strings.TrimSpace(Read(pid, "comm")) }

// Children lists the children of each of a process's threads, oldest first.
func Children(pid int) (pids []int) {
	lists, _ := filepath.Glob(Path(pid, "task/*/children"))
	for _, list := range lists {
		for word := range strings.FieldsSeq(readFile(list)) {
			pids = append(pids, int(number(word)))
		}
	}
	return pids
}

// Dead reports a process that has gone, or is a zombie with no thread left running. It never blocks.
func Dead(pid int) bool {
	status := Read(pid, "status")
	return status == "" || strings.HasPrefix(Field(status, "State:"), "Z") && Field(status, "Threads:") == "1"
}

// Catches reports whether a process has a handler for any of the signals.
func Catches(pid int, signals ...unix.Signal) bool {
	caught, _ := strconv.ParseUint(Field(Read(pid, "status"), "SigCgt:"), 16, 64)
	return slices.ContainsFunc(signals, func(s unix.Signal) bool { return caught&(1<<(s-1)) != 0 })
}

// CPUTime is what all of a process's threads have used. It never blocks.
func CPUTime(pid int) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds the id
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano())
}
