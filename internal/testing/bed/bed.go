// Package bed makes real filesystems for a test to freeze, fill or cut the
// power to. It needs root, and acts only on the filesystem that it made.
package bed

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// Kind is a type of filesystem.
type Kind string

// The kinds of bed. All but Tmpfs live in a sparse file on a loop device.
const (
	Ext4  Kind = "ext4"
	XFS   Kind = "xfs"
	Btrfs Kind = "btrfs"
	Tmpfs Kind = "tmpfs"
)

// DefaultSize is enough for a default run.
const DefaultSize = 4 << 30

var mkfsPackage = map[Kind]string{Ext4: "e2fsprogs", XFS: "xfsprogs", Btrfs: "btrfs-progs"}

// A Bed is a mounted filesystem that belongs to one test.
type Bed struct {
	Dir string // the mount point, which anyone may write to

	kind    Kind
	image   string
	size    int64
	device  uint64 // of the mounted filesystem; 0 while there is none
	mountID int
	thawer  *thawer
}

// New mounts a fresh filesystem. When the test ends it is thawed and removed.
func New(t testing.TB, kind Kind) *Bed {
	t.Helper()
	return NewSized(t, kind, DefaultSize)
}

// NewSized is [New] with a size in bytes. XFS needs 300 MiB and btrfs 110 MiB.
func NewSized(t testing.TB, kind Kind, size int64) *Bed {
	t.Helper()
	return NewOn(t, kind, size, t.TempDir())
}

// NewOn is [NewSized] with the image in a folder of the test's choice, such as a slow one.
func NewOn(t testing.TB, kind Kind, size int64, imageDir string) *Bed {
	t.Helper()
	testenv.NeedRoot(t)
	if kind != Tmpfs {
		testenv.NeedProgram(t, "mkfs."+string(kind), mkfsPackage[kind])
	}
	home, err := filepath.EvalSymlinks(t.TempDir()) // as mountinfo will spell it
	if err != nil {
		t.Fatal(err)
	}
	b := &Bed{Dir: filepath.Join(home, "mnt"), kind: kind, image: filepath.Join(imageDir, "image"), size: size}
	t.Cleanup(func() {
		// Detached, because ranks that were stuck in it may still be on their way out.
		if err := errors.Join(b.Thaw(), b.unmount(unix.MNT_DETACH)); err != nil {
			t.Errorf("removing the %s bed: %v", kind, err)
		}
	})
	// The two Chmods let a test run as another user in the bed.
	if err = errors.Join(os.Chmod(filepath.Dir(home), 0o755), b.mount()); err == nil {
		err = os.Chmod(b.Dir, 0o777|os.ModeSticky)
	}
	if err != nil {
		t.Fatalf("making the %s bed: %v", kind, err)
	}
	return b
}

//go:embed mount.sh
var mountScript string

func (b *Bed) mount() error {
	if err := run("sh", "-c", mountScript, "mount.sh", string(b.kind), fmt.Sprint(b.size), b.image, b.Dir); err != nil {
		return err
	}
	var inside, outside unix.Stat_t
	if err := errors.Join(unix.Stat(b.Dir, &inside), unix.Stat(filepath.Dir(b.Dir), &outside)); err != nil {
		return err
	}
	if inside.Dev == outside.Dev {
		return fmt.Errorf("mount succeeded, but %s is not a mount point", b.Dir)
	}
	id, err := b.topMount()
	b.device, b.mountID = inside.Dev, id
	return err
}

// topMount returns the id of the mount that Dir now leads to, or 0.
func (b *Bed) topMount() (int, error) {
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != b.Dir, false })
	if len(mounts) == 0 {
		return 0, err
	}
	return mounts[len(mounts)-1].ID, nil
}

// openRoot opens the bed, and refuses if the path leads to any other
// filesystem. What is then done through the descriptor cannot go astray.
func (b *Bed) openRoot() (*os.File, error) {
	root, err := os.Open(b.Dir)
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(int(root.Fd()), &st); err != nil || st.Dev != b.device {
		return nil, errors.Join(fmt.Errorf("%s is not the filesystem that this test made", b.Dir), err, root.Close())
	}
	return root, nil
}

func (b *Bed) unmount(flags int) error {
	if b.device == 0 {
		return nil
	}
	// By mountinfo, because a filesystem that was shut down may refuse stat.
	if top, err := b.topMount(); err != nil || top != b.mountID {
		return errors.Join(fmt.Errorf("%s is not the filesystem that this test made", b.Dir), err)
	}
	if err := unix.Unmount(b.Dir, flags|unix.UMOUNT_NOFOLLOW); err != nil {
		return os.NewSyscallError("umount "+b.Dir, err)
	}
	b.device = 0
	return nil
}

func run(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
