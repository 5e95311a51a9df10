// Package terminal shows a run as it goes: a line for each result and, on a
// terminal, a status line that is redrawn in place.
package terminal

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

const (
	eraseLine = "\r\x1b[K"
	// backlog is far more than a run prints. Output goes through it so that a
	// paused terminal, or a log on a dead mount, cannot hold up a verdict.
	backlog = 1 << 14
	// flushLimit is how long the end of a run waits for such an output.
	flushLimit = 10 * time.Second
	plainWidth = 100
)

// View writes to one output. Any goroutine may use it.
type View struct {
	out          *os.File
	live, colour bool
	queue        chan string
	written      sync.WaitGroup

	mu           sync.Mutex
	announced    string        // the id whose headline is already out
	skips, known []report.Spec // not yet shown
}

// New starts a view. Flush it before exiting.
func New(out *os.File) *View {
	v := &View{out: out, queue: make(chan string, backlog)}
	v.live = term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	v.colour = v.live && os.Getenv("NO_COLOR") == ""
	go func() {
		for text := range v.queue {
			_, _ = out.WriteString(text)
			v.written.Done()
		}
	}()
	return v
}

func (v *View) write(text string) {
	if v.live {
		text = eraseLine + text
	}
	v.written.Add(1)
	select {
	case v.queue <- text:
	default:
		v.written.Done()
	}
}

// Flush prints what is folded, erases the status line and waits for the output to be written.
func (v *View) Flush() {
	v.showFolded()
	done := make(chan struct{})
	go func() { v.written.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(flushLimit):
	}
}

// Line prints one line.
func (v *View) Line(format string, args ...any) {
	v.write(printable(fmt.Sprintf(format, args...)) + "\n")
}

// Write prints whole lines.
func (v *View) Write(lines []byte) (int, error) {
	v.write(printable(string(lines)))
	return len(lines), nil
}

// Status redraws the status line, if there is a terminal to draw on.
func (v *View) Status(what string, elapsed, still time.Duration) {
	if !v.live || len(v.queue) > 0 {
		return
	}
	clock := "  " + words.Seconds(elapsed)
	if still >= time.Second {
		clock += ", no progress for " + words.Seconds(still)
	}
	v.write(words.Cut(printable(what), max(v.width()-len(clock)-1, 8)) + clock)
}

func (v *View) width() int {
	if width, _, err := term.GetSize(int(v.out.Fd())); err == nil && width >= 40 {
		return width
	}
	return plainWidth
}

// printable also redacts, since a log is often published.
func printable(text string) string { return words.Printable(redact.Text(text)) }
