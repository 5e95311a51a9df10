package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/report"
)

// timeout is far beyond what any test needs, and only stops one that would never end.
const timeout = 5 * time.Minute

// familyVariable marks every process that comes from one command.
const familyVariable = "E2E_FAMILY"

// Nobody is an ordinary user, for tests that run as root.
const Nobody = 65534

// Command is one run of an executable.
type Command struct {
	Program string // default: Binary
	Args    []string
	Env     []string // added to ours, from which PFSTEST_ variables are removed
	Dir     string   // the working folder; default: a temporary one
	User    uint32   // 0 is the test's own
}

// Process is a command that has started.
type Process struct {
	*exec.Cmd
	// Out is where the reports go, unless the command says otherwise.
	Out    string
	t      testing.TB
	output lockedBuffer
	exited chan struct{}
}

// Result is a command that has ended.
type Result struct {
	Code   int    // -1 if a signal killed it
	Output string // standard output and error
	Out    string
	t      testing.TB
}

// Run runs pfstest with the arguments.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Start(t).Wait()
}

// Start starts the command. It is killed when the test ends.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	if c.Program == "" {
		c.Program = Binary(t)
	}
	home := OpenDir(t)
	p := &Process{Cmd: exec.Command(c.Program, c.Args...), Out: filepath.Join(home, "out"), t: t, exited: make(chan struct{})}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PFSTEST_") })
	p.Env = slices.Concat(env, []string{"PFSTEST_OUT=" + p.Out, familyVariable + "=" + p.Out}, c.Env)
	if p.Dir = c.Dir; p.Dir == "" {
		p.Dir = home
	}
	p.Stdout, p.Stderr = &p.output, &p.output
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if c.User != 0 {
		p.SysProcAttr.Credential = &syscall.Credential{Uid: c.User, Gid: c.User}
	}
	Must(t, p.Start())
	go func() {
		defer close(p.exited)
		_ = p.Cmd.Wait() // also waits until no process holds the output's pipe
	}()
	t.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

// Wait waits for the command to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	return p.waitFor(timeout)
}

// WaitLong is Wait for a command that makes hundreds of runs, or boots a guest.
func (p *Process) WaitLong() Result {
	p.t.Helper()
	return p.waitFor(4 * timeout)
}

func (p *Process) waitFor(limit time.Duration) Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(limit):
		p.t.Fatalf("%v has not ended, or something holds its output open:\n%s", p.Args, p.Printed())
	}
	return Result{p.ProcessState.ExitCode(), p.Printed(), p.Out, p.t}
}

// Family lists the processes that have come from the command. One whose first thread has ended counts too.
func (p *Process) Family() (pids []int) {
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*/environ")
	for _, thread := range threads {
		if env, _ := os.ReadFile(thread); bytes.Contains(env, []byte(familyVariable+"="+p.Out+"\x00")) {
			pid, _ := strconv.Atoi(strings.Split(thread, "/")[2])
			pids = append(pids, pid)
		}
	}
	return slices.Compact(pids)
}

// Printed is the output so far.
func (p *Process) Printed() string { return p.output.String() }

// Until polls for something to become true while the command runs.
func (p *Process) Until(what string, happened func() bool) {
	p.t.Helper()
	for deadline := time.After(timeout); !happened(); {
		select {
		case <-p.exited:
			if !happened() {
				p.t.Fatalf("the command ended before %s:\n%s", what, p.Printed())
			}
		case <-deadline:
			p.t.Fatalf("still waiting until %s:\n%s", what, p.Printed())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Expect fails the test unless the command gave the exit code, and printed each of the texts.
func (r Result) Expect(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("exit code %d, want %d:\n%s", r.Code, code, r.Output)
	}
	for _, text := range texts {
		if !strings.Contains(r.Output, text) {
			r.t.Fatalf("the output lacks %q:\n%s", text, r.Output)
		}
	}
	return r
}

// File reads a file of the output folder.
func (r Result) File(name string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Out, name))
	if err != nil {
		r.t.Fatalf("%v\n%s", err, r.Output)
	}
	return content
}

// Report reads results.json.
func (r Result) Report() *report.Run {
	r.t.Helper()
	run, err := report.ReadJSON(bytes.NewReader(r.File("results.json")))
	Must(r.t, err)
	return run
}

// Spec returns one spec's result, and fails the test unless it has one of the verdicts.
func (r Result) Spec(id string, verdicts ...report.Verdict) report.Spec {
	r.t.Helper()
	specs := r.Report().Specs
	i := slices.IndexFunc(specs, func(spec report.Spec) bool { return spec.ID == id })
	if i < 0 || !slices.Contains(verdicts, specs[i].Verdict) {
		r.t.Fatalf("%s should be among the results, as one of %v:\n%s", id, verdicts, r.Output)
	}
	return specs[i]
}

// Fact is the text of a result's first fact with that label, or "".
func Fact(spec report.Spec, label string) string {
	if i := slices.IndexFunc(spec.Facts, func(f report.Fact) bool { return f.Label == label }); i >= 0 {
		return spec.Facts[i].Text
	}
	return ""
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
