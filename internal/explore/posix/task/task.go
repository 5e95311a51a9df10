package task

import (
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Round is programs for the ranks to run in turn.
type Round struct {
	// Folder is where, as the rank reaches it. It is made if it is not the last round's, and that one is then removed.
	Folder   string
	Programs []program.Program
	// FirstRun numbers the first round of the first program, and the others follow.
	FirstRun int
	// No program but the first begins after Limit. One that has taken its Longest is given up, unless that is 0.
	Limit   time.Duration
	Longest []time.Duration
}

// Setup is the same for all of a job's rounds.
type Setup struct {
	NameWait time.Duration
	Key      uint64
}

// Answer is what a rank says when it has started, and after each round. The results go by its stream, as Records.
type Answer struct {
	// Files and Threads are how many more the account may have.
	Files, Threads int
	// Problem, if set, is why no more could be run.
	Problem *judge.Finding
}

// Serve runs one round after another.
var Serve = rank.Define("explore", func(env *rank.Env, setup Setup) Answer {
	stream := gob.NewEncoder(env.Stream)
	e := New(env.World, setup.NameWait, setup.Key, func(r Record) { must(0, stream.Encode(&r)) })
	giveUpOn := func(err error) {
		if err != nil {
			env.Stop(Answer{Problem: new(judge.OfError(err))})
		}
	}
	for answer, folder := allowance(), ""; ; {
		round := must(wire.Unpack[Round](env.Pause(answer)))
		if round.Folder != folder {
			giveUpOn(e.replaceFolder(folder, round.Folder))
			folder = round.Folder
		}
		giveUpOn(Enter(folder))
		giveUpOn(e.playRound(round))
		must(0, unix.Chdir("/")) // An idle rank must not keep the mount busy.
	}
})

func (e *Executor) replaceFolder(old, next string) (err error) {
	if e.world.Rank() == 0 {
		if old != "" {
			_ = sysio.RemoveAll(old) // what is left goes with the scratch folder
		}
		if err = sysio.Mkdir(next, 0o700); err != nil {
			return err
		}
	}
	// Another client keeps every removed file in its cache until it finds that their folder has gone.
	if e.barrier(); old != "" {
		_ = sysio.Do("access", old, func() error { return unix.Access(old, unix.F_OK) })
	}
	return nil
}

func (e *Executor) playRound(r Round) error {
	began, run := time.Now(), r.FirstRun
	for i, p := range r.Programs {
		var deadline time.Time
		if r.Longest[i] > 0 {
			deadline = time.Now().Add(r.Longest[i])
		}
		for n := range max(p.Rounds, 1) {
			skip := n == 0 && i > 0 && time.Since(began) > r.Limit || n > 0 && r.Longest[i] > 0 && time.Now().After(deadline)
			if played, err := e.Play(p, run+n, deadline, skip); !played {
				return err
			}
		}
		run += max(p.Rounds, 1)
	}
	return nil
}

// allowance reads the limits of the account, and that of its control group on threads.
func allowance() Answer {
	soft := func(resource int) int {
		var limit unix.Rlimit
		_ = unix.Getrlimit(resource, &limit) // cannot fail for these
		return int(min(limit.Cur, math.MaxInt32))
	}
	a := Answer{Files: soft(unix.RLIMIT_NOFILE), Threads: soft(unix.RLIMIT_NPROC)}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(strings.TrimSpace(string(membership)), "0::")
	for ; strings.HasPrefix(group, "/"); group = group[:strings.LastIndex(group, "/")] {
		var most, used int
		limit, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", group, "pids.max"))
		current, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", group, "pids.current"))
		if _, err := fmt.Sscan(string(limit)+string(current), &most, &used); err == nil {
			a.Threads = min(a.Threads, most-used)
		}
	}
	return a
}

// These are safe under the usual limits of an account.
const usualFiles, usualThreads = 800, 16

// Target says what programs must suit on a mount, but for their room on disk and their pauses.
func Target(mount *fsprobe.Result, promised contract.Contract, clientOf []int, stripe int64) generate.Target {
	t := generate.Target{Files: usualFiles, Threads: usualThreads, Block: max(mount.BlockSize, 512), Stripe: stripe, Lacks: map[string]string{}}
	t.Rules = model.Rules{Consistency: model.POSIX, ClientOf: clientOf, Page: int64(os.Getpagesize()), Contract: promised}
	if promised.Allows(contract.CloseToOpen) {
		t.Consistency = model.CloseToOpen
	}
	for _, finding := range mount.Capabilities {
		if !finding.Present {
			t.Lacks[string(finding.Capability)] = finding.Evidence
		}
	}
	if !mount.Has(fsprobe.Striping) && !mount.Has(fsprobe.ExtentSizeHints) {
		t.Lacks["layouts"] = "the driver can set none on this mount"
	}
	return t
}
