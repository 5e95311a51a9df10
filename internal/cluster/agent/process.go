package agent

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/messaging/shm"
	"github.com/pfstest/pfstest/report"
)

const (
	// mostThreads keeps each rank's runtime small on a node with hundreds of cores.
	mostThreads = 4
	// crowded is the number of ranks for each core past which a rank runs on one thread.
	crowded = 4
)

// threads is a rank's GOMAXPROCS. With more than one, Go's runtime wakes some sixty times in the first
// 10 ms of every wait, to see if the waiting thread has a use. On crowded cores that takes most of the machine.
func (j *job) threads() int {
	if len(j.ranks)+j.Layout.Elsewhere > crowded*runtime.NumCPU() {
		return 1
	}
	return min(runtime.NumCPU(), mostThreads)
}

// process is a rank, as its agent sees it.
type process struct {
	rank, pid int
	cmd       *exec.Cmd
	conn      *wire.Conn
	output    *output
	records   *shm.Segment // stays mapped until the job has ended and no audit can follow
	recorder  *flight.Slot
	journal   *journal.Log
	stream    *shm.Ring

	stacks   chan wire.Stack
	returned atomic.Bool
	exited   chan struct{}
	// cpuAtLastProgress is its CPU time when the node's progress stopped.
	cpuAtLastProgress atomic.Int64
	// delegate is the process that makes the MPI call that the rank was last seen in, or 0.
	delegate atomic.Int64
	// pieces is the flight.Workload of that call.
	pieces atomic.Int64
}

func spawn(j *job, number int) (_ *process, err error) {
	p := &process{rank: number, stacks: make(chan wire.Stack, 1), exited: make(chan struct{})}
	if p.records, err = shm.New("pfstest-records", rank.RecordsSize); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.records.Close()
		}
	}()
	p.recorder, p.journal, p.stream = rank.Records(p.records)
	transportFile, err := j.router.RankFile(number)
	if err != nil {
		return nil, err
	}
	defer func() { _ = transportFile.Close() }()
	files := []*os.File{p.records.File, transportFile}
	if j.broker != nil {
		brokerFile, err := j.broker.RankFile()
		if err != nil {
			return nil, err
		}
		defer func() { _ = brokerFile.Close() }()
		files = append(files, brokerFile)
	}
	var printed *os.File
	if p.output, printed, err = captureOutput(); err != nil {
		return nil, err
	}
	defer func() { _ = printed.Close() }()

	p.cmd = rank.Role.Command(strconv.Itoa(number), j.Task.Title)
	p.cmd.Stdout, p.cmd.Stderr = printed, printed
	p.cmd.Env = slices.Concat([]string{"GOMAXPROCS=" + strconv.Itoa(j.threads())}, os.Environ(), j.Env)
	socket, err := role.Start(p.cmd, files...)
	if err != nil {
		return nil, err
	}
	p.pid, p.conn = p.cmd.Process.Pid, wire.NewConn(socket)
	p.conn.Send(wire.Assignment{Rank: number, Layout: j.Layout, Task: j.Task})
	go p.supervise(j)
	return p, nil
}

// supervise listens to the rank, reaps it, and reports once how it ended.
func (p *process) supervise(j *job) {
	var reported *wire.Outcome
	for {
		message, err := p.conn.Receive()
		if err != nil {
			break
		}
		switch m := message.(type) {
		case wire.Stack:
			select {
			case p.stacks <- m:
			default:
			}
		case wire.Outcome:
			if j.forward(p); m.Ending == wire.Paused {
				p.returned.Store(true)
				j.report(p.rank, m)
				continue
			}
			reported = &m
			p.returned.Store(!m.EndsJob())
			if m.EndsJob() {
				j.report(p.rank, m)
			}
		}
	}
	p.conn.Close()
	err := p.cmd.Wait()
	close(p.exited)
	switch {
	case reported == nil || reported.Ending == wire.Finished && err != nil:
		j.report(p.rank, wire.Outcome{Ending: wire.Died, Text: p.death(), Limit: role.LimitAtDeath(p.output.whole())})
	case !reported.EndsJob():
		j.report(p.rank, *reported)
	}
}

func (p *process) death() string {
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return fmt.Sprintf("(pid %d) was killed by %s", p.pid, unix.SignalName(status.Signal()))
	}
	return fmt.Sprintf("(pid %d) exited with status %d", p.pid, status.ExitStatus())
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// outputCap keeps the start of what a rank prints, which is where a crash gives its reason.
const outputCap = 16 << 10

// output is a rank's own pipe, so that an abandoned rank holds none of the user's.
type output struct {
	pipe    *os.File
	drained chan struct{}
	kept    strings.Builder
	dropped int64
}

func captureOutput() (*output, *os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	o := &output{pipe: reader, drained: make(chan struct{})}
	go func() {
		defer close(o.drained)
		_, _ = io.CopyN(&o.kept, reader, outputCap)
		o.dropped, _ = io.Copy(io.Discard, reader)
		_ = reader.Close()
	}()
	return o, writer, nil
}

// take does not wait long for the pipe's end, which an abandoned rank withholds.
func (o *output) take(rank int) report.Output {
	_ = o.pipe.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	<-o.drained
	return report.Output{Rank: rank, Text: o.kept.String(), Dropped: o.dropped}
}

// whole is what a rank that has exited printed, or "" if a child of its own still holds the pipe.
func (o *output) whole() string {
	select {
	case <-o.drained:
		return o.kept.String()
	case <-time.After(time.Second):
		return ""
	}
}
