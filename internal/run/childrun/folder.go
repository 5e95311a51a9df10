package childrun

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// outFolder holds a child's reports until they have been read. A shell removes it if this process gets SIGKILL.
type outFolder struct {
	path  string
	shell *exec.Cmd
	// alive is the shell's input, which ends when we do.
	alive io.WriteCloser
}

// removeWhenOrphaned waits for this process to die, then up to 20 s for the child to write its last reports.
const removeWhenOrphaned = `read child; read end
for i in $(seq 200); do kill -0 "$child" || break; sleep 0.1; done
rm -rf -- "$0"`

func newOutFolder() (f outFolder, err error) {
	// The reports go to memory, since even the temporary folder may be on the mount under test.
	if f.path, err = os.MkdirTemp("/dev/shm", "pfstest-child-"); err != nil {
		f.path, err = os.MkdirTemp("", "pfstest-child-")
	}
	if err != nil {
		return f, err
	}
	f.shell = exec.Command("/bin/sh", "-c", removeWhenOrphaned, f.path)
	f.shell.Dir, f.shell.Env, f.shell.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	if f.alive, err = f.shell.StdinPipe(); err == nil {
		err = f.shell.Start()
	}
	if err != nil {
		_ = os.Remove(f.path)
	}
	return f, err
}

func (f outFolder) usedBy(pid int) { fmt.Fprintln(f.alive, pid) }

func (f outFolder) remove() {
	_, _ = os.RemoveAll(f.path), f.shell.Process.Kill()
	_ = f.shell.Wait()
}
