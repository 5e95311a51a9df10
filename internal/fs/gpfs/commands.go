// Package gpfs reads and sets what GPFS (IBM Storage Scale) offers through its
// mm commands. It is written from documentation, and has never run on GPFS.
package gpfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

const commandFolder = "/usr/lpp/mmfs/bin"

// ErrSilent is the error of a command that was still running at its time limit.
var ErrSilent = errors.New("no answer in time")

var commandLimit = 5 * time.Second

// run returns a command's output. A command that blocks in the kernel may
// outlive SIGKILL, so at the limit it is abandoned, not waited for.
func run(about, name string, args ...string) (string, error) {
	program, err := exec.LookPath(name)
	if err != nil {
		if program, err = exec.LookPath(filepath.Join(commandFolder, name)); err != nil {
			return "", fmt.Errorf("%s is neither in %s nor on the PATH: %w", name, commandFolder, exec.ErrNotFound)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // kills a command that is abandoned
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, append(cmd.Environ(), "LC_ALL=C")
	err = sysio.Do(name, about, func() error {
		failure, ended := procinfo.Within(commandLimit, cmd.Run)
		if !ended {
			return ErrSilent
		}
		if failure != nil {
			said, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(stderr.String(), stdout.String())), "\n")
			return fmt.Errorf("%w: %s", failure, said)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return stdout.String(), nil
}

// ReadSettings runs mmlsfs for a device, which is the source in mountinfo.
func ReadSettings(device string) (Settings, error) {
	out, err := run(device, "mmlsfs", strings.TrimPrefix(device, "/dev/"), "-Y")
	if err != nil {
		return nil, err
	}
	return parseSettings(out)
}

// ReadAttributes runs mmlsattr for a file or folder.
func ReadAttributes(path string) (Attributes, error) {
	out, err := run(path, "mmlsattr", "-L", operand(path))
	if err != nil {
		return Attributes{}, err
	}
	return parseAttributes(out)
}

// mmlsattrSilent keeps a command that blocks from delaying every later open.
var mmlsattrSilent atomic.Bool

// KnownAttributes is ReadAttributes with zeros for what mmlsattr does not tell.
func KnownAttributes(path string) Attributes {
	if mmlsattrSilent.Load() {
		return Attributes{}
	}
	attrs, err := ReadAttributes(path)
	mmlsattrSilent.Store(errors.Is(err, ErrSilent))
	return attrs
}

// SetAttribute runs mmchattr with one option.
func SetAttribute(path, option, value string) error {
	_, err := run(path, "mmchattr", option, value, operand(path))
	return err
}

// askServers returns what this node's GPFS daemon is waiting for, a line for each thread.
func askServers(fstype.Stuck) (report fstype.ServerReport) {
	out, err := run("", "mmdiag", "--waiters")
	if err != nil {
		report.NotSeen = "mmdiag --waiters: " + err.Error()
	}
	for line := range strings.Lines(out) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "===") {
			report.Waiters = append(report.Waiters, line)
		}
	}
	return report
}

// operand keeps a file's name from being taken for an option.
func operand(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}
