// Package task keeps a library's processes running in ranks, from one generated program to the next.
package task

import (
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Setup starts a job.
type Setup struct {
	Helper helper.Program
	// Folder is made for the job's files, after Stale, that of the job before, has been removed.
	Folder, Stale string
}

// Answer is what a rank says after starting and after each round, or as it stops the job.
type Answer[R any] struct {
	Result  R
	Memory  int64 // of the rank's node
	Stopped report.Kind
	Why     string
}

// Define makes a task that starts the library, and then plays one round after another. A round that cannot go on ends the job.
func Define[In, R any](name string, start func(*helper.Process) (play func(In) (_ R, goOn bool))) rank.Task[Setup, Answer[R]] {
	return rank.Define(name, func(env *rank.Env, s Setup) (answer Answer[R]) {
		stop := func(kind report.Kind, why string) { env.Stop(Answer[R]{Stopped: kind, Why: why}) }
		if env.World.Rank() == 0 {
			if s.Stale != "" {
				_ = sysio.RemoveAll(s.Stale) // it goes with the scratch folder at the latest
			}
			if err := sysio.Mkdir(s.Folder, 0o700); err != nil {
				stop(judge.Harness, err.Error())
			}
		}
		var node unix.Sysinfo_t
		_ = unix.Sysinfo(&node)
		answer.Memory = int64(node.Totalram) * int64(node.Unit)
		for play, goOn := start(helper.Start(&s.Helper, env.World, stop)), true; goOn; {
			round, err := wire.Unpack[In](env.Pause(answer))
			if err != nil {
				panic(err)
			}
			answer.Result, goOn = play(round)
		}
		env.Stop(answer)
		return answer
	})
}
