package watch

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/words/redact"
)

const (
	tailSize    = 16 << 10
	longestLine = 4 << 10
	// backlog is how many reads may wait for a slow reader before the command has to.
	backlog = 512
)

// commandOutput passes on what the command prints, and keeps the end of it.
type commandOutput struct {
	bytes     atomic.Int64
	held      atomic.Int32 // streams that wait for our own reader
	unwritten atomic.Int32 // reads that have not been passed on
	muted     atomic.Bool
	streams   sync.WaitGroup
	pipes     []*os.File // our ends

	mu   sync.Mutex
	tail []byte
}

// pipeTo returns the end for the command to write to, and hands each line to onLine. The command never gets
// our own streams, which a process that cannot be killed would hold open.
func (o *commandOutput) pipeTo(destination *os.File, onLine func(string)) (*os.File, error) {
	from, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipes = append(o.pipes, from)
	queue := make(chan []byte, backlog)
	go func() {
		defer close(queue)
		var line []byte
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !o.muted.Load() {
				o.keep(buffer[:n])
				line = splitLines(line, buffer[:n], onLine)
				o.unwritten.Add(1)
				o.held.Add(1)
				queue <- bytes.Clone(buffer[:n])
				o.held.Add(-1)
			}
		}
	}()
	o.streams.Go(func() {
		for chunk := range queue {
			_, _ = destination.Write(chunk)
			o.unwritten.Add(-1)
		}
	})
	return theirs, nil
}

// splitLines adds a chunk to an unfinished line, and returns the line that is unfinished then.
func splitLines(line, chunk []byte, onLine func(string)) []byte {
	for part := range bytes.Lines(chunk) {
		text, whole := bytes.CutSuffix(part, []byte("\n"))
		if line = append(line, text[:min(len(text), longestLine-len(line))]...); whole {
			onLine(string(line))
			line = line[:0]
		}
	}
	return line
}

func (o *commandOutput) keep(chunk []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes.Add(int64(len(chunk)))
	o.tail = append(o.tail, chunk...)
	o.tail = o.tail[max(len(o.tail)-2*tailSize, 0):]
}

func (o *commandOutput) last() (text string, dropped int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	text = redact.Text(string(o.tail)) // before the cut, which could leave the end of a secret
	cut := max(len(text)-tailSize, 0)
	return text[cut:], o.bytes.Load() - int64(len(o.tail)-cut)
}

// flush waits for our own reader for as long as that takes, as the command itself would have.
func (o *commandOutput) flush(ctx context.Context) {
	const step, quietSteps = 10 * time.Millisecond, 5
	for quiet, printed := 0, o.bytes.Load(); quiet < quietSteps && ctx.Err() == nil; time.Sleep(step) {
		// A background process may print for ever, so stop after more than the pipes can have held.
		if quiet++; o.unwritten.Load() > 0 && o.bytes.Load() < printed+4<<20 {
			quiet = 0
		}
	}
}

// handOver gives the pipes to readers that outlive us, so that a background process gets no SIGPIPE.
func (o *commandOutput) handOver() {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now())
	}
	o.drain(drainTimeout)
	for _, pipe := range o.pipes {
		reader := exec.Command("/bin/cat")
		reader.Stdin, reader.Dir = pipe, "/"
		_ = reader.Start()
	}
}

func (o *commandOutput) drain(limit time.Duration) {
	procinfo.Within(limit, func() bool { o.streams.Wait(); return true })
}
