package mpiio_test

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

func alive(pid int) bool {
	state := procinfo.Inspect(pid).State
	return state != "" && state != "Z"
}

// marked lists the live processes that have inherited a variable.
func marked(variable string) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if env, _ := process.Environ(); slices.Contains(env, variable) && alive(process.PID) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
