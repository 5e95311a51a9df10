// Package task is the tasks that give each run of a user's command a folder of its own.
// They run in ranks, as any of their calls may block for ever.
package task

import (
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
)

// untouched is the time that a new folder is given, so that even a file made and removed at once shows.
var untouched = unix.Timeval{Sec: 1_000_000_000}

// Make makes a folder inside the scratch folder.
var Make = rank.Define("make-workdir", func(_ *rank.Env, path string) scratch.Problem {
	if err := sysio.Mkdir(path, 0o700); err != nil {
		return scratch.ProblemOf(err)
	}
	_ = sysio.Do("utimes", path, func() error { return unix.Utimes(path, []unix.Timeval{untouched, untouched}) })
	return scratch.Problem{}
})

// Remove removes the folder, and reports whether anything may have been made in it.
var Remove = rank.Define("remove-workdir", func(_ *rank.Env, path string) (used bool) {
	names, _ := sysio.ReadDir(path)
	status, _ := sysio.Stat(path)
	_ = sysio.RemoveAll(path) // What is left goes with the scratch folder.
	return len(names) > 0 || status.Mtim.Sec != untouched.Sec
})
