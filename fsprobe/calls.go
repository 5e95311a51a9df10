package fsprobe

import (
	"fmt"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/words"
)

// A trial makes calls on a new file. It never checks what they did: that would
// turn a wrong filesystem into one that lacks a capability.
type trial struct {
	capability Capability
	flags      int
	try        func(*sysio.File) (evidence string, err error)
	refusals   []error
}

func (p *prober) tryFileCalls() {
	noLocks := []error{unix.ENOLCK, unix.EINVAL}
	for _, t := range []trial{
		{SparseFiles, 0, p.trySparse, []error{unix.EFBIG, unix.ENOSPC, unix.EDQUOT}},
		{ByteRangeLocks, 0, tryByteRangeLock, noLocks},
		{Flock, 0, tryFlock, noLocks},
		{OFDLocks, 0, p.tryOFDLock, noLocks},
		{DirectIO, unix.O_DIRECT, tryDirect, []error{unix.EINVAL}},
		{Mmap, 0, tryMmap, []error{unix.ENODEV, unix.EINVAL}},
		{Fallocate, 0, tryFallocate, nil},
		{PunchHole, 0, tryPunchHole, nil},
		{SeekData, 0, trySeekData, []error{unix.EINVAL}},
		{ExtentMap, 0, p.tryExtentMap, nil},
		{UserXattrs, 0, tryUserXattr, []error{unix.EPERM, unix.EACCES}},
	} {
		var evidence string
		err := p.withFile(string(t.capability), t.flags, func(f *sysio.File) (err error) {
			evidence, err = t.try(f)
			return err
		})
		p.record(t.capability, evidence, err, t.refusals...)
	}
}

func (p *prober) trySparse(f *sysio.File) (string, error) {
	// Far enough to tell a hole from a block, and near enough to be harmless where it is filled.
	offset := min(max(16<<20, 4*p.BlockSize), 64<<20)
	if _, err := f.WriteAt([]byte{1}, offset); err != nil {
		return "", err
	}
	st, err := f.Stat()
	evidence := fmt.Sprintf("one byte at %s takes %s", words.Size(offset), words.Size(st.Blocks*512))
	if err == nil && st.Blocks*512 >= offset {
		err = absent(evidence)
	}
	return evidence, err
}

func tryByteRangeLock(f *sysio.File) (string, error) {
	return "F_SETLK succeeds", f.Fcntl(unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Len: 1})
}

func tryFlock(f *sysio.File) (string, error) {
	return "flock succeeds", f.Flock(unix.LOCK_EX | unix.LOCK_NB)
}

func (p *prober) tryOFDLock(f *sysio.File) (string, error) {
	if t := known.Find(p.Type, p.Driver); t.NoOFDLocks != nil && t.NoOFDLocks() != "" {
		return "", absent(t.NoOFDLocks())
	}
	return "F_OFD_SETLK succeeds", f.Fcntl(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Len: 1})
}

func tryDirect(f *sysio.File) (string, error) {
	const size = 64 << 10 // a whole page on all three architectures
	buf, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err != nil {
		return "", err
	}
	defer unix.Munmap(buf) //nolint:errcheck // cannot fail on a whole mapping
	_, err = f.WriteAt(buf, 0)
	return "an aligned O_DIRECT write succeeds", err
}

func tryMmap(f *sysio.File) (string, error) {
	return "a shared, writable mapping succeeds", f.Do("mmap", 0, 1, func(fd int) error {
		buf, err := unix.Mmap(fd, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		return unix.Munmap(buf)
	})
}

func tryFallocate(f *sysio.File) (string, error) {
	return "fallocate succeeds", f.Fallocate(0, 0, 4096)
}

func tryPunchHole(f *sysio.File) (string, error) {
	if _, err := f.WriteAt(make([]byte, 8192), 0); err != nil {
		return "", err
	}
	return "FALLOC_FL_PUNCH_HOLE succeeds", f.Fallocate(unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, 4096)
}

func trySeekData(f *sysio.File) (string, error) {
	const offset = 1 << 20
	if _, err := f.WriteAt([]byte{1}, offset); err != nil {
		return "", err
	}
	found, err := f.Seek(0, unix.SEEK_DATA)
	if found == 0 {
		return "SEEK_DATA succeeds, and takes a hole of 1MiB for data, as it may", err
	}
	return fmt.Sprintf("SEEK_DATA gives %d for a byte at %d", found, offset), err
}

// fiemap is the header of struct fiemap. With no room for extents, the kernel only counts them.
type fiemap struct {
	_, length       uint64
	_, mapped, _, _ uint32
}

var ioctlFiemap = sysio.Ioctl{Name: "FS_IOC_FIEMAP", Direction: sysio.IoctlRead | sysio.IoctlWrite, Type: 'f', Nr: 11, Size: uint32(unsafe.Sizeof(fiemap{}))}

func (p *prober) tryExtentMap(f *sysio.File) (string, error) {
	if p.Driver != drivers.POSIX {
		return "", absent("not tried: the layout says where the data is")
	}
	if _, err := f.WriteAt([]byte{1}, 0); err != nil {
		return "", err
	}
	m := fiemap{length: math.MaxInt64}
	err := f.Do(ioctlFiemap.Name, 0, 0, func(fd int) error { return ioctlFiemap.Pointer(fd, unsafe.Pointer(&m)) })
	return fmt.Sprintf("FS_IOC_FIEMAP maps one byte to %d extent(s)", m.mapped), err
}

func tryUserXattr(f *sysio.File) (string, error) {
	return "setting user.pfstest succeeds", f.Do("fsetxattr", 0, 0, func(fd int) error {
		return unix.Fsetxattr(fd, "user.pfstest", []byte("1"), 0)
	})
}
