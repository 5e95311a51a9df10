package observe

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/config/cmdline"
)

func (m memory) runsPython() bool {
	for _, r := range m.regions {
		if name := filepath.Base(r.Pathname); strings.HasPrefix(name, "python") || strings.HasPrefix(name, "libpython") {
			return true
		}
	}
	return false
}

// pythonFrames does not stop the process, so it is safe for one that is in a filesystem call.
func (t *Tree) pythonFrames(pid int) (frames []string, whyNot string) {
	var printed, complaint lockedBuffer
	cmd := exec.Command("/bin/sh", "-c", `exec py-spy dump --nonblocking --json --pid "$1"`, "pfstest", strconv.Itoa(pid))
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", &printed, &complaint
	if exit, failed := errors.AsType[*exec.ExitError](t.runTool(cmd, unwindTimeout)); failed && exit.ExitCode() == cmdline.NotFound {
		return nil, "py-spy is not installed"
	}
	var threads []struct {
		TID    int `json:"os_thread_id"`
		Frames []struct {
			Name string
			File string `json:"short_filename"`
			Line int
		}
	}
	if json.Unmarshal([]byte(printed.String()), &threads) != nil || len(threads) == 0 {
		first, _, _ := strings.Cut(complaint.String(), "\n")
		return nil, cmp.Or(first, "py-spy printed no frames")
	}
	main := threads[len(threads)-1] // the oldest
	for _, thread := range threads {
		if thread.TID == pid {
			main = thread
		}
	}
	for _, f := range main.Frames {
		frames = append(frames, fmt.Sprintf("%s at %s:%d", f.Name, f.File, f.Line))
	}
	return frames, ""
}
