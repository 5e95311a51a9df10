// Package rank is the process that does the I/O. It runs one task and exits.
package rank

import (
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/messaging/shm"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// Env is what a task works with.
type Env struct {
	World   *group.Group
	Journal *journal.Log
	// Stream leads to the coordinator. What is written to it outlives the rank.
	Stream *shm.Ring
	agent  *wire.Conn
	inputs chan wire.Input
}

// Task is a function that ranks can run. In and Out must suit encoding/gob.
type Task[In, Out any] struct{ name string }

var tasks = map[string]func(env *Env, input []byte) wire.Outcome{}

// Define registers a task. Call it for a package-level variable, so that every
// process has the same ones.
func Define[In, Out any](name string, run func(*Env, In) Out) Task[In, Out] {
	tasks[name] = func(env *Env, input []byte) wire.Outcome {
		in, err := wire.Unpack[In](input)
		if err != nil {
			panic(err)
		}
		return wire.Outcome{Output: wire.Pack(run(env, in))}
	}
	return Task[In, Out]{name}
}

// With binds the task to an input, ready to send.
func (t Task[In, Out]) With(in In) wire.Task {
	return wire.Task{Name: t.name, Title: t.name, Input: wire.Pack(in)}
}

// Output decodes what a rank returned, or passed to Stop or Die.
func (t Task[In, Out]) Output(outcome wire.Outcome) (Out, error) {
	return wire.Unpack[Out](outcome.Output)
}

// Stop ends the whole job now, with the task's output. It does not return, and
// any goroutine may call it.
func (e *Env) Stop(output any) {
	e.finish(wire.Outcome{Ending: wire.Stopped, Output: wire.Pack(output)})
}

// Pause hands over an output, and waits for the next round's input. It is for a task that is slow to start.
func (e *Env) Pause(output any) wire.Input {
	e.agent.Send(wire.Outcome{Ending: wire.Paused, Output: wire.Pack(output), EIO: flight.TakeEIO()})
	return <-e.inputs
}

// Die kills this rank with SIGKILL, closing nothing first, and the job goes on.
func (e *Env) Die(output any) {
	e.agent.Send(wire.Outcome{Ending: wire.Dying, Output: wire.Pack(output)})
	e.agent.Flush()
	_ = syscall.Kill(syscall.Getpid(), syscall.SIGKILL)
	select {}
}

// RecordsSize is the size of the segment that a rank shares with its agent.
const RecordsSize = flight.SlotSize + journal.Size + shm.RingSize

// Records finds a rank's flight recorder, journal and stream in its segment.
func Records(segment *shm.Segment) (*flight.Slot, *journal.Log, *shm.Ring) {
	return shm.At[flight.Slot](segment.Bytes, 0), shm.At[journal.Log](segment.Bytes, flight.SlotSize), shm.At[shm.Ring](segment.Bytes, flight.SlotSize+journal.Size)
}

// main runs a rank. It inherits its records, its transport and any way to
// its broker, in that order, and does not return.
func main() {
	env := &Env{agent: wire.NewConn(role.Parent()), inputs: make(chan wire.Input, 1)}
	defer func() {
		if problem := recover(); problem != nil {
			err, _ := problem.(error)
			outcome := wire.Outcome{Ending: wire.Panicked, Text: fmt.Sprint(problem), Limit: role.LimitAtStart(err)}
			if outcome.Limit == 0 {
				outcome.Text += "\n" + string(debug.Stack())
			}
			env.finish(outcome)
		}
	}()
	task, err := env.join()
	if err != nil {
		env.finish(wire.Outcome{Ending: wire.Panicked, Text: "cannot join the others: " + err.Error(), Limit: role.LimitAtStart(err)})
	}
	go env.answerAgent()
	env.finish(tasks[task.Name](env, task.Input))
}

func (e *Env) join() (wire.Task, error) {
	segment, err := shm.Map(role.Inherited(0))
	if err != nil {
		return wire.Task{}, err
	}
	slot, log, stream := Records(segment)
	flight.Attach(slot)
	flight.Tick()
	message, err := e.agent.Receive()
	if err != nil {
		return wire.Task{}, err
	}
	assignment := message.(wire.Assignment)
	config := assignment.Layout.Config()
	endpoint, err := transport.Join(config, assignment.Rank, role.Inherited(1))
	if err != nil {
		return wire.Task{}, err
	}
	var broker *direct.Endpoint
	if direct.Wanted(config) {
		broker = direct.Join(config, role.Inherited(2))
	}
	e.World, e.Journal, e.Stream = group.World(endpoint, broker), log, stream
	return assignment.Task, nil
}

func (e *Env) answerAgent() {
	for {
		message, err := e.agent.Receive()
		if err != nil {
			os.Exit(1)
		}
		if input, ok := message.(wire.Input); ok {
			e.inputs <- input
		} else {
			e.agent.Send(wire.Stack(stacks()))
		}
	}
}

func (e *Env) finish(outcome wire.Outcome) {
	// Whatever the task made of it, a mismatch is the first thing that went wrong.
	if e.World != nil && e.World.Mismatch() != nil {
		outcome = wire.Outcome{Ending: wire.Mismatched, Text: e.World.Mismatch().Error()}
	}
	if !outcome.EndsJob() {
		e.World.Leave()
	}
	outcome.EIO = flight.TakeEIO()
	e.agent.Send(outcome)
	e.agent.Flush()
	if outcome.EndsJob() {
		select {} // exiting would release locks and files, and set off second failures
	}
	os.Exit(0)
}

// Role is that of a rank.
var Role = role.Define("rank", main)
