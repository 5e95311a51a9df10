// Package task runs generated programs in ranks, and records each call's start and end.
package task

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// Executor is one rank's part in running programs. Its methods are collective.
// An error between ranks, which says nothing of the mount, is a panic.
type Executor struct {
	world *group.Group
	// nameWait is how late the contract lets a new name be.
	nameWait time.Duration
	key      uint64
	began    time.Time
	pads     [program.MaxThreads]scratchpad

	recording sync.Mutex
	record    func(Record)

	// These are of the round under way.
	run    int
	copies []*instance
	full   bool
	// excused says that a call was refused for a good reason, or that time is up, so that the rest is left out.
	excused atomic.Bool
}

// New returns an executor that runs programs in the working folder, which must be the same one for all ranks.
// The key sets the data that they write. The goroutine that calls New must be the one to call Play.
func New(world *group.Group, nameWait time.Duration, key uint64, record func(Record)) *Executor {
	pinThread()
	// Go tries out pidfds once, with a child that exits. At a program's first fork, that child would close the program's files.
	_ = must(os.FindProcess(os.Getpid())).Release()
	sysio.NameWait = max(sysio.NameWait, nameWait)
	return &Executor{world: world, nameWait: nameWait, key: key, record: record, began: time.Now()}
}

// Enter moves the process into a folder.
func Enter(folder string) error {
	return sysio.AwaitName(sysio.NameWait, func() error { return sysio.Do("chdir", folder, func() error { return unix.Chdir(folder) }) })
}

// pinThread keeps away the signal by which Go preempts a goroutine, since that would entitle a read to be short.
func pinThread() (undo func()) {
	runtime.LockOSThread()
	var before unix.Sigset_t
	must(0, unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}, &before))
	return func() {
		must(0, unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
		runtime.UnlockOSThread()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (e *Executor) barrier() { must(0, e.world.Barrier()) }

// agree returns rank 0's answer.
func (e *Executor) agree(answer bool) bool {
	var message []byte
	if answer {
		message = []byte{1}
	}
	return len(must(e.world.Bcast(0, message))) > 0
}

func (e *Executor) note(r Record) {
	e.recording.Lock()
	defer e.recording.Unlock()
	r.Run, r.At = e.run, time.Since(e.began)
	e.record(r)
}

// Play makes one round of a valid program, as the run with a number that no other has. The deadline may be zero.
// It reports false if rank 0 wants to skip it, or has the error of a folder that could not be made.
func (e *Executor) Play(p program.Program, run int, deadline time.Time, skip bool) (played bool, err error) {
	first, free := e.world.Rank() == 0, int64(0)
	e.run, e.copies, e.full = run, make([]*instance, max(p.Copies, 1)), false
	if e.excused.Store(false); first && !skip {
		e.note(Record{Step: WholeRun})
	}
	for i := range e.copies {
		e.copies[i] = newInstance(fmt.Sprintf("%d.%d", run, i), dataOf(e.key, run, i), deadline)
		if first && !skip && err == nil {
			err = sysio.Mkdir(e.copies[i].folder, 0o700)
		}
	}
	if first && !skip && p.Makes(program.Fill) {
		free = freeBytes()
	}
	if played = e.agree(!skip && err == nil); played {
		e.awaitFolders(p)
		e.play(p)
		e.barrier() // a close would end locks that another rank's last step must meet
		for _, in := range e.copies {
			in.close()
		}
		e.barrier()
	}
	if first && !skip {
		e.cleanUp(free)
	}
	return played, err
}

func (e *Executor) cleanUp(freeBefore int64) {
	for _, in := range e.copies {
		_ = sysio.RemoveAll(in.folder) // what is left goes with the scratch folder
	}
	if e.full {
		e.copies[0].awaitRoom(freeBefore)
	}
	e.note(Record{Step: WholeRun, Results: []program.Result{{}}})
}

// awaitFolders is for a contract that lets new names be late. A folder that never comes is a finding of the first step in it.
func (e *Executor) awaitFolders(p program.Program) {
	if e.nameWait == 0 || !slices.Contains(program.Ranks(p.Steps), e.world.Rank()) {
		return
	}
	for _, in := range e.copies {
		if _, err := sysio.StatExisting(in.folder, e.nameWait); err != nil {
			return
		}
	}
}

// leaveOut ends this rank's part in the round, and frees the ranks that wait for its locks.
func (e *Executor) leaveOut() {
	if !e.excused.Swap(true) {
		for _, in := range e.copies {
			in.releaseLocks()
		}
	}
}

// step makes one in the nth copy, and records it.
func (e *Executor) step(nth, index int, s *program.Step) {
	in := e.copies[nth]
	if e.excused.Load() || in.late() {
		e.note(Record{Copy: nth, Step: index, Results: []program.Result{{Cut: true}}})
		e.leaveOut()
		return
	}
	e.note(Record{Copy: nth, Step: index})
	var results []program.Result
	switch {
	case s.Call == program.Pause && s.Race == 0 && nth > 0: // The copies wait together.
		results = []program.Result{{}}
	case s.Child > 0:
		results = in.child(s.Child).call(index+1, *s, in.fileName(s))
	default:
		results = []program.Result{in.call(&e.pads[s.Thread], index+1, *s)}
	}
	if flight.Tick(); results != nil {
		e.finish(nth, index, s, results)
	}
}

func (e *Executor) finish(nth, index int, s *program.Step, results []program.Result) {
	e.note(Record{Copy: nth, Step: index, Results: results})
	if slices.ContainsFunc(results, func(r program.Result) bool { return r.Cut || model.Excuse(s, r.Errno, e.full) != nil }) {
		e.leaveOut()
	}
}

// fileName is what a hang's diagnosis calls the step's file.
func (in *instance) fileName(s *program.Step) string {
	if f := in.descriptor(s.FD); f != nil {
		return path.Base(f.Path())
	}
	return s.Name
}

// enter is the barrier before a phase. After a refusal, such as that of a rename, the files are not
// as the program assumes, and a wait for a lock might never end. So such a phase first spreads the news.
func (e *Executor) enter(phase program.Phase) {
	if !slices.ContainsFunc(phase.Steps, func(s program.Step) bool { return s.Call.WaitsForLock() }) {
		e.barrier()
		return
	}
	var mine int64
	if e.excused.Load() {
		mine = 1
	}
	if must(e.world.Allreduce(group.Max, mine))[0] == 1 {
		e.leaveOut()
	}
}

func (e *Executor) play(p program.Program) {
	for n, phase := range p.Phases() {
		if phase.IsRace() {
			for nth := range e.copies {
				e.race(phase, nth)
			}
			continue
		}
		if n > 0 {
			e.enter(phase)
		}
		for j := range phase.Steps {
			s := &phase.Steps[j]
			for nth := 0; nth < len(e.copies) && s.Rank == e.world.Rank(); nth++ {
				e.step(nth, phase.First+j, s)
			}
			e.full = e.full || s.Call == program.Fill
		}
	}
}
