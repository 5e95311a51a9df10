package csource

import (
	"bytes"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// Programs are taken until every call, and every shape of program, has been printed. Each must then run right on a local folder.
func TestEveryCallCompilesAndRuns(t *testing.T) {
	compiler := testenv.NeedProgram(t, "cc", "gcc")
	rules := model.Rules{Consistency: model.POSIX, ClientOf: []int{0, 0, 0, 0}, Page: 4096}
	g := generate.New(generate.Target{Rules: rules, Block: 4096, Stripe: 1 << 20, Disk: 1 << 24, LongestPause: time.Millisecond, Files: 500, Threads: 16, MayFill: 1 << 23, Fill: 1 << 23}, 1)
	shapes := map[string]func(program.Program, program.Step) bool{
		"copies":           func(p program.Program, _ program.Step) bool { return p.Copies > 1 },
		"one rank":         func(p program.Program, _ program.Step) bool { return p.Width() == 1 },
		"watch":            func(_ program.Program, s program.Step) bool { return s.Watch },
		"thread":           func(_ program.Program, s program.Step) bool { return s.Thread > 0 },
		"killed in a call": func(_ program.Program, s program.Step) bool { return s.Race > 0 && s.Call == program.Kill },
		"many locks":       func(_ program.Program, s program.Step) bool { return s.Call == program.Setlk && s.Count > 1 },
	}
	for _, call := range program.Calls() {
		shapes[string(call)] = func(_ program.Program, s program.Step) bool { return s.Call == call }
	}
	for g.Trying() { // Longer programs take fewer compilations.
		g.Next()
	}
	for len(shapes) > 0 {
		p, _ := g.Next()
		before := len(shapes)
		maps.DeleteFunc(shapes, func(_ string, has func(program.Program, program.Step) bool) bool {
			return slices.ContainsFunc(p.Steps, func(s program.Step) bool { return has(p, s) })
		})
		if len(shapes) == before {
			continue
		}
		file := File{Program: p, ClientOf: rules.ClientOf, Tries: 1, Stall: 60}
		if len(shapes)%2 == 0 { // Half are for a hang, and half for a finding that depends on an earlier result.
			file.Stall, file.Finding = 0, &model.Violation{Step: len(p.Steps), Given: map[int]model.Allowed{0: {Errnos: []unix.Errno{unix.EIO}}}}
		}
		file.MayFail, _ = model.Validate(p, rules)
		t.Run("", func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			compile := exec.Command(compiler, "-Wall", "-Werror", "-pthread", "-o", filepath.Join(dir, "a.out"), "-xc", "-")
			compile.Stdin = strings.NewReader(file.String())
			if out, err := compile.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
			out, err := exec.Command(filepath.Join(dir, "a.out"), dir).CombinedOutput()
			if refused := regexp.MustCompile("not supported|Inappropriate ioctl|Invalid argument|not permitted|not implemented"); err != nil && !refused.Match(out) && !bytes.Contains(out, []byte("a call failed")) {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}

func TestAMissingNameIsTheFaultOnAnyStepThatIsAlike(t *testing.T) {
	p := program.Program{Steps: []program.Step{{Call: program.Open, FD: 1, Name: "a"}, {Call: program.Open, FD: 2, Name: "a"}}}
	finding := &model.Violation{Step: 1, SeenErrno: unix.ENOENT, Allowed: []model.Allowed{{Values: []model.Range{{}}}}, WrongAt: []int64{-1}}
	dir := t.TempDir()
	compile := exec.Command(testenv.NeedProgram(t, "cc", "gcc"), "-o", filepath.Join(dir, "a.out"), "-xc", "-")
	compile.Stdin = strings.NewReader(File{Program: p, MayFail: make([]bool, 2), Finding: finding, ClientOf: []int{0}, Tries: 1}.String())
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	if out, _ := exec.Command(filepath.Join(dir, "a.out"), dir).CombinedOutput(); !bytes.HasPrefix(out, []byte("FAULT")) {
		t.Errorf("got %s", out)
	}
}
