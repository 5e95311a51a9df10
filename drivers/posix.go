package drivers

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// posixDriver serves every filesystem with no driver of its own. The one
// layout setting among them is XFS's extent-size hint.
var posixDriver = &driver{name: POSIX, supports: supportsExtentSize, read: readExtentSize, set: askForExtentSize}

// fsxattr is the struct of that name in linux/fs.h.
type fsxattr struct {
	flags, extentSize uint32
	_                 [20]byte
}

const flagExtentSize = 0x800

var (
	getFsxattr = sysio.Ioctl{Name: "FS_IOC_FSGETXATTR", Direction: sysio.IoctlRead, Type: 'X', Nr: 31, Size: uint32(unsafe.Sizeof(fsxattr{}))}
	setFsxattr = sysio.Ioctl{Name: "FS_IOC_FSSETXATTR", Direction: sysio.IoctlWrite, Type: 'X', Nr: 32, Size: uint32(unsafe.Sizeof(fsxattr{}))}
)

func (a *fsxattr) call(request sysio.Ioctl, fd int, path string) error {
	return sysio.Do(request.Name, path, func() error { return request.Pointer(fd, unsafe.Pointer(a)) })
}

// Other filesystems take the same ioctl, and some drop the size without a word.
func supportsExtentSize(dir string, field Field) bool {
	if field != FieldExtentSize {
		return false
	}
	st, err := sysio.Statfs(dir)
	return err == nil && st.Type == unix.XFS_SUPER_MAGIC
}

func readExtentSize(fd int, path string) (l Layout, _ error) {
	var st unix.Statfs_t
	var attr fsxattr
	// The ioctl fails on what is not a regular file or folder, which has no hint.
	if sysio.Do("fstatfs", path, func() error { return unix.Fstatfs(fd, &st) }) == nil &&
		st.Type == unix.XFS_SUPER_MAGIC && attr.call(getFsxattr, fd, path) == nil {
		l.ExtentSize = int64(attr.extentSize)
	}
	return l, nil
}

func askForExtentSize(f *sysio.File, want Request, outcomes []*Outcome) {
	switch err := setExtentSize(f, want.ExtentSize); {
	case errors.Is(err, unix.EINVAL):
		refuse(err, "XFS takes only a multiple of its block size, up to half an allocation group", outcomes...)
	case err != nil:
		refuse(err, fmt.Sprint("XFS refused: ", sysio.WithoutPath(err)), outcomes...)
	}
}

func setExtentSize(f *sysio.File, size int64) error {
	if size < 0 || size > math.MaxUint32 {
		return unix.EINVAL
	}
	var attr fsxattr
	if err := attr.call(getFsxattr, f.Fd(), f.Path()); err != nil {
		return err
	}
	attr.flags |= flagExtentSize
	attr.extentSize = uint32(size)
	return attr.call(setFsxattr, f.Fd(), f.Path())
}
