package observe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/watch/task"
	"github.com/pfstest/pfstest/internal/words"
)

const (
	// inventoryTimeout is how long the mount gets to answer.
	inventoryTimeout = 2 * time.Second
	maxOpenFiles     = 8
	// maxInventories is for one node. Each is of a process that differs from the others.
	maxInventories = 3
)

// code lists the files of I/O libraries that a process has loaded, and its executable if it uses any.
func (m memory) code() (paths []string) {
	for _, r := range m.regions {
		if native.IsIOLibrary(r.Pathname) && !slices.Contains(paths, r.Pathname) {
			paths = append(paths, r.Pathname)
		}
	}
	if program := procinfo.Link(m.pid, "exe"); program != "" && paths != nil {
		paths = append(paths, program)
	}
	return paths
}

// ask has a child process answer the questions. It returns the answers that came in time,
// and the pid of a process that is still stuck on the rest.
func (t *Tree) ask(questions []task.Question) (answers map[task.Question][]string, left int) {
	input, _ := json.Marshal(questions)
	var printed lockedBuffer
	cmd := task.Role.Command()
	cmd.Stdin, cmd.Stdout = bytes.NewReader(input), &printed
	if errors.Is(t.runTool(cmd, inventoryTimeout), os.ErrDeadlineExceeded) {
		if time.Sleep(KillTimeout / 10); !procinfo.Dead(cmd.Process.Pid) {
			left = cmd.Process.Pid
		}
	}
	answers = map[task.Question][]string{}
	for decoder := json.NewDecoder(strings.NewReader(printed.String())); ; {
		var answer task.Answer
		if decoder.Decode(&answer) != nil {
			return answers, left
		}
		answers[answer.Question] = answer.Lines
	}
}

// Library is a library's name and version, and the file that holds it. Version is "" if it could not be read.
type Library struct{ Version, Path string }

// Describe gives a line for each library.
func Describe(libraries []Library) (lines []string) {
	for _, l := range libraries {
		if l.Version == "" {
			lines = append(lines, l.Path)
		} else {
			lines = append(lines, l.Version+" ("+l.Path+")")
		}
	}
	return lines
}

func librariesIn(questions []task.Question, answers map[task.Question][]string) (libraries []Library) {
	for _, q := range questions {
		if q.Kind != task.Versions {
			continue
		}
		for _, version := range answers[q] {
			if native.IsIOLibrary(q.Name) || !slices.ContainsFunc(libraries, func(l Library) bool { return l.Version == version }) {
				libraries = append(libraries, Library{version, q.Name})
			}
		}
		if len(answers[q]) == 0 && native.IsIOLibrary(q.Name) {
			libraries = append(libraries, Library{Path: q.Name})
		}
	}
	return libraries
}

// Libraries reads the versions in files that Poll.Loaded has named.
func (t *Tree) Libraries(paths []string) []Library {
	if len(paths) == 0 {
		return nil
	}
	var questions []task.Question
	for _, path := range paths {
		questions = append(questions, task.Question{Kind: task.Versions, Name: path})
	}
	answers, _ := t.ask(questions)
	return librariesIn(questions, answers)
}

type openFile struct {
	task.Question
	mount mountinfo.Info
}

// openFiles leaves out standard streams, devices, the shared memory of MPI, and what the parent has passed on. It does not touch the files.
func openFiles(pid int) (files []openFile) {
	mounts := map[int]mountinfo.Info{}
	parent := procinfo.Parse(pid, procfs.Proc.Stat).PPID
	for _, d := range procinfo.Descriptors(pid) {
		path := d.Target
		inherited := d.FD <= 2 || path == procinfo.Link(parent, "fd", d.FD)
		listed := slices.ContainsFunc(files, func(f openFile) bool { return f.Name == path })
		if inherited || listed || !filepath.IsAbs(path) || hasAnyPrefix(path, "/dev/", "/proc/", "/sys/", "/memfd:") {
			continue
		}
		id := procinfo.MountID(pid, d.FD)
		if _, known := mounts[id]; !known {
			mounts[id], _ = procinfo.Mount(pid, id)
		}
		files = append(files, openFile{task.Question{Kind: task.Layout, Name: path, Via: procinfo.Path(pid, "fd", d.FD)}, mounts[id]})
	}
	return files
}

func (t *Tree) takeInventory(p diagnose.Process) *diagnose.Inventory {
	var questions []task.Question
	code, _ := procinfo.Within(readTimeout, func() []string { return readMap(p.PID).code() })
	for _, path := range code {
		questions = append(questions, task.Question{Kind: task.Versions, Name: path, Via: procinfo.Path(p.PID, "root") + path})
	}
	files, _ := procinfo.Within(readTimeout, func() []openFile { return openFiles(p.PID) })
	if i := slices.IndexFunc(files, func(f openFile) bool { return f.Name == p.Call.File }); i > 0 {
		files[0], files[i] = files[i], files[0]
	}
	shown := files[:min(len(files), maxOpenFiles)]
	for _, f := range shown {
		questions = append(questions, f.Question, task.Question{Kind: task.Client, Name: f.mount.FSType})
	}
	if len(questions) == 0 {
		return nil
	}
	answers, left := t.ask(questions)
	found := &diagnose.Inventory{Libraries: Describe(librariesIn(questions, answers)), Left: left}
	for _, f := range shown {
		layout, answered := answers[f.Question]
		if !answered {
			layout = []string{"the mount does not say its size or layout"}
		}
		found.Files = append(found.Files, strings.Join(append([]string{f.Name}, layout...), ", "))
		client := strings.Join(answers[task.Question{Kind: task.Client, Name: f.mount.FSType}], "")
		line := fmt.Sprintf("%s: %s from %s (%s), %s", f.mount.Mountpoint, f.mount.FSType, f.mount.Source, words.Cut(f.mount.VFSOptions, 200), client)
		if f.mount.Mountpoint != "" && !slices.Contains(found.Mounts, line) {
			found.Mounts = append(found.Mounts, line)
		}
	}
	if more := len(files) - len(shown); more > 0 {
		found.Files = append(found.Files, fmt.Sprintf("and %d more", more))
	}
	return found
}

// addInventories covers the processes that are the likeliest culprits, one of each kind.
func (t *Tree) addInventories(processes []diagnose.Process) {
	waits := func(p diagnose.Process) int {
		return slices.Index([]native.Condition{native.Asleep, native.WaitsInMPI}, p.Condition)
	}
	slices.SortFunc(processes, func(a, b diagnose.Process) int {
		return cmp.Or(waits(a)-waits(b), cmp.Compare(uint(a.ID.Rank), uint(b.ID.Rank)))
	})
	taken := map[string]bool{}
	for i, p := range processes {
		kind := fmt.Sprint(p.Condition, p.Stack.Place(), p.Call.File, p.Thread.WaitChannel)
		if taken[kind] || len(taken) == maxInventories || p.IsLauncherOrShell() {
			continue
		}
		taken[kind] = true
		if processes[i].Inventory = t.takeInventory(p); processes[i].Inventory != nil && processes[i].Inventory.Left != 0 {
			return // the mount would block another inventory as well
		}
	}
}
