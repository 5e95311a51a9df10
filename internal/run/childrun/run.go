// Package childrun makes a run in a child process, since Ginkgo runs only once in a process.
package childrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

const (
	// grace is how long an interrupted child has to write its reports.
	grace = 20 * time.Second
	// startLimit is how long another build has to say its version.
	startLimit = 30 * time.Second
	logLimit   = 1 << 20
)

// Result is what a child run wrote and printed.
type Result struct {
	// Run is never nil. If the child left none, its one problem says why.
	Run *report.Run
	Log []byte
	// Reproducers have names relative to the output folder, both here and in Run.
	Reproducers []output.File
	// Refused is the child's reason for not starting on its specs.
	Refused string
}

// A Runner makes one run. Cancelling the context interrupts it.
type Runner func(context.Context, runconfig.Config) Result

// Child returns a Runner whose children start from this environment, and do not search for reproducers.
func Child(environment []string) Runner {
	// A variable, since another build may not know the flag.
	return ChildWithReproducers(append(environment, settings.Variable("no-reproducers")+"=true"))
}

// ChildWithReproducers is Child for a caller that wants reproducers.
func ChildWithReproducers(environment []string) Runner {
	return func(ctx context.Context, c runconfig.Config) Result {
		started := time.Now()
		redact.Learn(slices.Concat(c.Environment(), c.Argv("")))
		result := run(ctx, c, environment)
		if result.Run.Started.IsZero() {
			result.Run.Started, result.Run.Seconds = started, time.Since(started).Seconds()
		}
		annotate(c, result.Run)
		HidePrivate(c, result.Run)
		mask := redact.Variables(c.PrivateVariables())
		result.Log, result.Refused = []byte(mask.Replace(string(result.Log))), mask.Replace(result.Refused)
		return result
	}
}

func run(ctx context.Context, c runconfig.Config, environment []string) Result {
	if c[runconfig.Binary] != "" && c[runconfig.Wrapper] == "" && !starts(ctx, c[runconfig.Binary]) {
		return Result{Run: Unchecked(c, judge.Stalled, fmt.Sprintf("%s did not start within %s", c[runconfig.Binary], words.Seconds(startLimit)))}
	}
	out, err := newOutFolder()
	if err != nil {
		return Result{Run: Unchecked(c, judge.Unfinished, err.Error()), Refused: err.Error()}
	}
	defer out.remove()

	self := role.Image
	if c[runconfig.Wrapper] != "" {
		self = role.Executable()
	}
	var log tail
	cmd := command(ctx, c.Argv(self, "--out="+out.path))
	cmd.Env = slices.Concat(environment, c.Environment())
	cmd.Stdout, cmd.Stderr = &log, &log
	ended := cmd.Start()
	if ended == nil {
		out.usedBy(cmd.Process.Pid)
		ended = cmd.Wait()
	}

	result := Result{Log: bytes.ReplaceAll(log.text, []byte(out.path), []byte("."))}
	result.Run, err = output.ReadResults(filepath.Join(out.path, output.ResultsFile))
	if err == nil {
		result.keepReproducers(out.path)
	}
	switch r := result.Run; {
	case err != nil:
		result.Refused = "the run left no results: " + cmp.Or(log.lastLine(), fmt.Sprint(cmp.Or(ended, err)))
		result.Run = Unchecked(c, judge.Unfinished, result.Refused)
	case r.ExitCode == report.ExitNothingChecked && len(r.Problems) > 0:
		result.Refused = r.Problems[0].Summary
	case !r.Complete || r.ExitCode == report.ExitOK && failed(ended):
		r.Problems = append(r.Problems, problem(judge.Unfinished, fmt.Sprintf("the run ended with %v, after %q", ended, log.lastLine())))
		r.ExitCode = r.Judge()
	}
	return result
}

// keepReproducers reads them before the child's output folder goes.
func (r *Result) keepReproducers(out string) {
	paths, _ := filepath.Glob(filepath.Join(out, output.Reproducers, "*"))
	variants, _ := filepath.Glob(filepath.Join(out, output.Variants, "*"))
	paths = append(paths, variants...)
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			r.Reproducers = append(r.Reproducers, output.File{Name: strings.TrimPrefix(path, filepath.Clean(out)+"/"), Data: data})
		}
	}
	for i := range r.Run.Specs {
		spec := &r.Run.Specs[i]
		spec.Repeat = strings.ReplaceAll(spec.Repeat, out+"/", "")
		for j := range spec.Facts {
			spec.Facts[j].Text = strings.ReplaceAll(spec.Facts[j].Text, out+"/", "")
		}
	}
}

func failed(ended error) bool { return ended != nil && !errors.Is(ended, exec.ErrWaitDelay) }

// command gives the child a process group of its own, so that a Ctrl-C
// reaches it only once, through this process.
func command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := role.Program(ctx, argv...)
	if argv[0] == role.Image {
		cmd = role.Self(ctx, argv[1:]...)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = grace
	return cmd
}

// starts reports whether a program exits in time, with any code. One that does
// not is abandoned, since it may be stuck where no signal can kill it.
func starts(ctx context.Context, binary string) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- command(ctx, []string{binary, "version"}).Run() }()
	select {
	case <-ended:
		return true
	case <-time.After(startLimit):
		return false
	}
}

// Unchecked is the result of a run that did not take place.
func Unchecked(c runconfig.Config, kind report.Kind, why string) *report.Run {
	p := problem(kind, why)
	p.Repeat = c.Shell()
	run := &report.Run{Format: report.Format, Complete: true, Dir: c[runconfig.Dir], Settings: map[string]string{}, Problems: []report.Spec{p}}
	run.ExitCode = run.Judge()
	return run
}

func problem(kind report.Kind, why string) report.Spec {
	return judge.Result("RUN", "the run checks its specs", kind, why)
}

// tail keeps the end of what a child prints.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.text = append(t.text, p...); len(t.text) > 2*logLimit {
		t.text = append([]byte("[cut: earlier output was not kept]\n"), t.text[len(t.text)-logLimit:]...)
	}
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := bytes.TrimSpace(t.text)
	return strings.TrimPrefix(string(text[bytes.LastIndexByte(text, '\n')+1:]), "pfstest: ")
}

// annotate adds what the child could not know: how it was started.
func annotate(c runconfig.Config, run *report.Run) {
	if run.Settings == nil {
		run.Settings = map[string]string{}
	}
	for _, key := range runconfig.Programs {
		if c[key] != "" {
			run.Settings[key] = c[key]
		}
	}
	if c[runconfig.Command] != "" {
		run.Dir = c[runconfig.Dir]
	} else if c[runconfig.Wrapper] != "" && c[runconfig.Dir] == "" {
		// The wrapper chose them, and may choose others next time.
		run.Dir = ""
		delete(run.Settings, "peer-dir")
	}
	for i := range run.Specs {
		spec := &run.Specs[i]
		// It names the child's output folder, which is gone.
		spec.Facts = slices.DeleteFunc(spec.Facts, func(f report.Fact) bool { return f.Label == "evidence" })
		if spec.Repeat != "" && (c[runconfig.Wrapper] != "" || len(c.Environment()) > 0) {
			spec.Repeat = strings.Join(append(provenance.Assignments(), c.With(Only(run, spec)).Shell()), " ")
		}
	}
}
