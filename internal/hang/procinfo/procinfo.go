// Package procinfo reads what the kernel shows of a process, with no need for
// root. Any read of a stuck process can block: call these through Within, or
// from another goroutine that can be abandoned.
package procinfo

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Path names a file of a process: Path(7, "fd", 3) is "/proc/7/fd/3".
func Path(pid int, parts ...any) string {
	path := fmt.Sprint("/proc/", pid)
	for _, part := range parts {
		path += "/" + fmt.Sprint(part)
	}
	return path
}

// Read returns the text of a file of a process, or "" if that cannot be read.
func Read(pid int, parts ...any) string { return readFile(Path(pid, parts...)) }

// Link returns the target of a link of a process, or "". It does not touch the target.
func Link(pid int, parts ...any) string {
	target, _ := os.Readlink(Path(pid, parts...))
	return target
}

// Parse reads a file that procfs has a parser for, as in Parse(pid, procfs.Proc.ProcMaps).
// It returns the zero value if the process has gone.
func Parse[T any](pid int, parser func(procfs.Proc) (T, error)) (parsed T) {
	if proc, err := procfs.NewProc(pid); err == nil {
		parsed, _ = parser(proc)
	}
	return parsed
}

func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// Field is the rest of the line that begins with key, or "".
func Field(text, key string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+key)
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// Within makes a call that may block for ever, and abandons it at the limit.
func Within[T any](limit time.Duration, call func() T) (result T, returned bool) {
	done := make(chan T, 1)
	go func() { done <- call() }()
	select {
	case result = <-done:
		return result, true
	case <-time.After(limit):
		return result, false
	}
}

// NodeIdentity is the same for the processes of one node, whatever it is
// called. It is one boot of one kernel and, as containers share that, its
// namespaces. Not the mount namespace: PAM and Slurm make one for each login.
func NodeIdentity() (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	names, _ := os.Readlink("/proc/self/ns/uts")
	return strings.TrimSpace(string(boot)) + " " + network + " " + names, err
}
