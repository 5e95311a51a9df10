package bed

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	fiFreeze = 0xc0045877 // _IOWR('X', 119, int), the same on every architecture
	// noLogFlush makes a shutdown write neither the journal nor any data.
	noLogFlush = 2
)

// shutdownRequest is _IOR('X', 125, __u32), which ext4, XFS and btrfs share.
func shutdownRequest() uint {
	if strings.HasPrefix(runtime.GOARCH, "ppc") {
		return 0x4004587d
	}
	return 0x8004587d
}

// thawer is a process that thaws the bed when its stdin ends. A test binary
// that times out or is killed runs no clean-up, and would otherwise leave
// writers in state D until the next boot.
type thawer struct {
	cmd   *exec.Cmd
	stdin io.Closer
	root  *os.File
}

// Freeze makes every writer wait, in state D and deaf to SIGKILL, until Thaw.
func (b *Bed) Freeze() error {
	if b.thawer != nil {
		return errors.New("the bed is frozen already")
	}
	root, err := b.openRoot()
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", "read -r line || exec fsfreeze --unfreeze /proc/self/fd/3")
	cmd.ExtraFiles = []*os.File{root}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, root.Close())
	}
	b.thawer = &thawer{cmd, stdin, root}
	return os.NewSyscallError("FIFREEZE", unix.IoctlSetInt(int(root.Fd()), fiFreeze, 0))
}

// Thaw undoes Freeze. It does nothing to a bed that is not frozen.
func (b *Bed) Thaw() error {
	t := b.thawer
	if t == nil {
		return nil
	}
	b.thawer = nil
	return errors.Join(t.stdin.Close(), t.cmd.Wait(), t.root.Close())
}

// PowerCut throws away all that has not reached the device, and mounts the
// filesystem again, as after a crash. No file in it may be open.
func (b *Bed) PowerCut() error {
	root, err := b.openRoot()
	if err != nil {
		return err
	}
	err = os.NewSyscallError("shutdown ioctl", unix.IoctlSetPointerInt(int(root.Fd()), shutdownRequest(), noLogFlush))
	if err := errors.Join(err, root.Close()); err != nil {
		return err
	}
	if err := b.unmount(0); err != nil {
		return err
	}
	// A mount namespace made meanwhile has a copy of the mount, which would keep
	// the dead filesystem for us to mount again. Removing the folder ends such copies.
	if err := os.Remove(b.Dir); err != nil {
		return err
	}
	return b.mount()
}
