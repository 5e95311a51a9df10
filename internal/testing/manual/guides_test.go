package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// A scene is some of a page's commands, run in turn on one filesystem and in one working folder.
type scene struct {
	name   string
	faults []faultfs.Fault
	// mpi is Debian's library that mpicc, mpiexec and h5pcc stand for, and shim a fault of ci/mpi/shim.c in it.
	mpi, shim string
	// scripts stand in for the reader's own programs.
	scripts map[string]string
	needs   func(*testing.T)
	// before is shell code that makes what the page takes for granted.
	before string
	// env narrows and shortens all steps, since each flag is also a variable.
	env   string
	slow  bool // only with -tags nightly
	steps []step
}

type step struct {
	has  string   // the part of the command by which it is known
	swap []string // pairs of the command's words and what replaces them
	code int
	// says is what the command must print. Where the page shows output, that must have it too.
	says []string
}

func TestEveryCommandOfTheGuides(t *testing.T) {
	guides, err := fs.Glob(os.DirFS(root), "docs/guides/*.md")
	e2e.Must(t, err)
	all := scenes(t)
	for _, page := range append(guides, "README.md") {
		found := examplesOf(t, page)
		left := slices.Clone(found.commands)
		for _, s := range all[page] {
			var commands []command
			for _, step := range s.steps {
				commands = append(commands, step.take(t, page, &left))
			}
			if !s.slow || testenv.Nightly {
				t.Run(strings.TrimSuffix(filepath.Base(page), ".md")+"/"+s.name, func(t *testing.T) {
					t.Parallel()
					s.play(t, commands, found.files)
				})
			}
		}
		for _, c := range left {
			// The command that runs this test cannot be run by it.
			if !slices.Contains(strings.Split(read(t, ".ci/run"), "\n"), c.line) {
				t.Errorf("%s: no scene runs %s", page, c.line)
			}
		}
		delete(all, page)
	}
	for page := range all {
		t.Errorf("%s has scenes, and is not there", page)
	}
}

// take removes the first command that is this step's.
func (s step) take(t *testing.T, page string, commands *[]command) command {
	t.Helper()
	i := slices.IndexFunc(*commands, func(c command) bool { return strings.Contains(c.line, s.has) })
	if i < 0 {
		t.Fatalf("%s has no further command with %q", page, s.has)
	}
	c := (*commands)[i]
	*commands = slices.Delete(*commands, i, i+1)
	if c.shown != "" && (len(s.says) == 0 || slices.ContainsFunc(s.says, func(text string) bool { return !strings.Contains(c.shown, text) })) {
		t.Errorf("%s: the output of %s should have all of %q", page, c.line, s.says)
	}
	for pair := range slices.Chunk(s.swap, 2) {
		if !strings.Contains(c.line, pair[0]) {
			t.Errorf("%s: %s lacks %q", page, c.line, pair[0])
		}
		c.line = strings.ReplaceAll(c.line, pair[0], pair[1])
	}
	return c
}

// play logs each output with the page's own paths, so that -v gives fresh samples.
func (s scene) play(t *testing.T, commands []command, files map[string]string) {
	if s.needs != nil {
		s.needs(t)
	}
	mount, home := faulttest.Mount(t, faultfs.Options{Clients: 4, Faults: s.faults, OwnProcess: true}), e2e.OpenDir(t)
	first, second := mount.Clients[0], mount.Clients[1]
	places := strings.NewReplacer("/mnt/x", first, "/mnt/a", first, "/mnt/small", first, "/mnt/b", second, " /tmp", " "+t.TempDir(), "lustre", faultfs.FSType)
	for name, text := range files {
		e2e.Must(t, os.WriteFile(filepath.Join(home, name), []byte(places.Replace(text)), 0o600))
	}
	env := s.furnish(t, home)
	run := func(line string) e2e.Result {
		c := onStage(t, places.Replace(line), mount)
		c.Dir, c.Env = home, append(c.Env, env...)
		return c.Start(t).WaitLong()
	}
	if s.before != "" {
		run(s.before).Expect(0)
	}
	for i, c := range commands {
		result := run(withFinding(t, c.line, home))
		t.Logf("$ %s\n%s", c.line, strings.NewReplacer(first, "/mnt/x", second, "/mnt/b", home+"/", "").Replace(result.Output))
		result.Expect(s.steps[i].code, s.steps[i].says...)
	}
}

// furnish puts the scene's programs in its working folder, and returns its variables.
func (s scene) furnish(t *testing.T, home string) []string {
	bin := t.TempDir()
	e2e.Must(t, os.Symlink(e2e.Binary(t), filepath.Join(bin, "pfstest")))
	write := func(dir, name, body string) {
		// By another process, as e2e.Copy explains.
		source := filepath.Join(t.TempDir(), name)
		e2e.Must(t, os.WriteFile(source, []byte("#!/bin/sh\n"+body+"\n"), 0o600))
		e2e.Copy(t, source, dir)
	}
	for name, body := range s.scripts {
		write(home, name, body)
	}
	env := []string{"PATH=" + bin + ":" + home + ":" + os.Getenv("PATH"), "checkout=" + e2e.Root(t), "narrow=" + s.env}
	if s.mpi != "" {
		mpitest.HDF5(t, s.mpi)
		for _, program := range []string{"mpicc", "mpiexec", "h5pcc"} {
			write(bin, program, "exec "+program+"."+s.mpi+` "$@"`)
		}
	}
	if s.shim != "" {
		env = append(env, mpitest.Shim(t, s.shim)...)
	}
	return env
}

// onStage runs a line where no other machine can be reached: on nodes made of namespaces, each with its own client, if it names any.
func onStage(t *testing.T, line string, mount *faultfs.FS) e2e.Command {
	shell := []string{"bash", "-c", `unset PFSTEST_DIR PFSTEST_HOSTS PFSTEST_OUT; eval "${narrow:+export $narrow}"; ` + line}
	c, bed := mpitest.Offline(t, shell...), ""
	if strings.Contains(line, "--hosts") {
		bed = "bare"
	} else if strings.Contains(line, "srun") {
		bed = "slurm"
	}
	if bed != "" {
		c.Program, c.Args = filepath.Join(e2e.Root(t), "ci", "nodes"), append([]string{bed, "4"}, shell...)
		c.Env = []string{"PFSTEST_DIR=" + mount.Clients[0], "PFSTEST_PEER_DIR=" + mount.Clients[1]}
	}
	return c
}

// withFinding replaces NAME with that of a finding which an earlier step has left.
func withFinding(t *testing.T, line, home string) string {
	if !strings.Contains(line, "/NAME.") {
		return line
	}
	found, _ := filepath.Glob(filepath.Join(home, "pfstest-out", "reproducers", "*.c"))
	if len(found) == 0 {
		t.Fatalf("there is no finding for %s", line)
	}
	return strings.ReplaceAll(line, "/NAME.", "/"+strings.TrimSuffix(filepath.Base(found[0]), "c"))
}
