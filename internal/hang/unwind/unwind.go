// Package unwind takes the native stack of a thread, with a debugger.
package unwind

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// script prefers eu-stack, which stops only the one thread, and for less long.
const script = `if command -v eu-stack >/dev/null; then exec eu-stack -1 -n 128 $2 -p "$1"; fi
exec gdb -batch -nx -iex "$3" -iex 'set auto-load off' -ex 'set print frame-info location-and-address' \
	-ex 'set print frame-arguments none' -ex 'backtrace 128' -p "$1"`

// Detail is an option for eu-stack and a command for gdb. Reading debug information is most of what either costs.
// With -readnever, gdb could not unwind either.
type Detail [2]string

// The two levels of detail.
var NamesOnly, WithLines = Detail{"", "set debug-file-directory /dev/null"}, Detail{"-s", "echo"}

// ErrNoAnswer means that the debugger was given up on.
var ErrNoAnswer = errors.New("the debugger did not answer; is the program on a dead mount?")

// Stack stops the thread for a moment. Run runs the debugger, and may give up with os.ErrDeadlineExceeded.
func Stack(tid int, d Detail, run func(*exec.Cmd) error) (native.Stack, error) {
	var printed, complaint bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", script, "pfstest", strconv.Itoa(tid), d[0], d[1])
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "LC_ALL=C") // no downloads while a rank is held
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", &printed, &complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C in mid-attach would leave the rank stopped
	if err := run(cmd); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, ErrNoAnswer
	}
	switch frames := native.ParseStack(printed.String()); {
	case len(frames) > 0:
		markMPI(tid, frames)
		return frames, nil
	case cmd.ProcessState.ExitCode() == cmdline.NotFound:
		return nil, errors.New("neither eu-stack (elfutils) nor gdb is installed")
	case strings.Contains(complaint.String(), "not permitted"):
		return nil, errors.New("ptrace is not permitted (see kernel.yama.ptrace_scope)")
	}
	first, _, _ := strings.Cut(complaint.String(), "\n")
	return nil, errors.New(cmp.Or(first, "the debugger printed no frames"))
}

// markMPI finds the frames whose code is in the MPI library's file.
func markMPI(tid int, frames native.Stack) {
	regions := procinfo.Parse(tid, procfs.Proc.ProcMaps)
	for i, f := range frames {
		frames[i].InMPI = slices.ContainsFunc(regions, func(r *procfs.ProcMap) bool {
			return uint64(r.StartAddr) <= f.Address && f.Address < uint64(r.EndAddr) && strings.HasPrefix(filepath.Base(r.Pathname), "libmpi")
		})
	}
}
