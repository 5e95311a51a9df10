package task

import (
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

var xattrFlags = map[program.Call]int{program.CreateXattr: unix.XATTR_CREATE, program.ReplaceXattr: unix.XATTR_REPLACE}

func (a *action) onAttribute() error {
	do := func(name string, call func(fd int) error) error { return a.file.Do(name, 0, a.Length, call) }
	value := make([]byte, a.Length)
	switch a.Call {
	case program.Chmod:
		return do("fchmod", func(fd int) error { return unix.Fchmod(fd, uint32(a.Value)) })
	case program.SetMtime:
		return do("futimens", func(fd int) error { return futimens(fd, a.Value) })
	case program.Chown:
		st, err := a.file.Stat()
		if err != nil {
			return err
		}
		return do("fchown", func(fd int) error { return unix.Fchown(fd, int(st.Uid), int(st.Gid)) })
	case program.SetFlags:
		return do("FS_IOC_SETFLAGS", toggleNoDump)
	case program.SetXattr, program.CreateXattr, program.ReplaceXattr:
		a.data.Fill(value, program.Source{Step: a.number}, 0)
		return do("fsetxattr", func(fd int) error { return unix.Fsetxattr(fd, program.Xattr(a.Value), value, xattrFlags[a.Call]) })
	case program.RemoveXattr:
		return do("fremovexattr", func(fd int) error { return unix.Fremovexattr(fd, program.Xattr(a.Value)) })
	case program.GetXattr:
		return do("fgetxattr", func(fd int) error {
			n, err := unix.Fgetxattr(fd, program.Xattr(a.Value), value)
			a.data.Record(&a.result, value[:min(max(n, 0), len(value))])
			a.result.Value = int64(max(n, 0))
			return err
		})
	case program.ListXattr:
		return do("flistxattr", a.listXattrs)
	}
	return a.stat(a.file.Stat())
}

// listXattrs leaves out those of the filesystem and of security modules.
func (a *action) listXattrs(fd int) error {
	names := make([]byte, 64<<10)
	n, err := unix.Flistxattr(fd, names)
	a.result.Names = slices.DeleteFunc(strings.Split(string(names[:max(n, 0)]), "\x00"), func(name string) bool { return !strings.HasPrefix(name, program.XattrPrefix) })
	slices.Sort(a.result.Names)
	return err
}

// toggleNoDump changes the one flag that any owner may set, and that alters nothing else.
func toggleNoDump(fd int) error {
	const noDump = 0x40
	flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	if err != nil {
		return err
	}
	return unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags^noDump))
}

// futimens has no wrapper in x/sys that does not go by a name in /proc.
func futimens(fd int, seconds int64) error {
	times := [2]unix.Timespec{{Sec: seconds}, {Sec: seconds}}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
