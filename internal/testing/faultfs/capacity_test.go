package faultfs_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
)

// slack is what the backing filesystem may charge a file for its own records.
const slack = 64 << 10

// confined mounts a fault that holds only in the folder that it returns.
func confined(t *testing.T, fault faultfs.Fault) string {
	t.Helper()
	fault.When.Under = "small"
	dir := filepath.Join(faulttest.With(t, fault).Dir(), "small")
	NewWithT(t).Expect(os.Mkdir(dir, 0o755)).To(Succeed())
	return dir
}

func space(g Gomega, dir string) (total, free int64) {
	var st unix.Statfs_t
	g.Expect(unix.Statfs(dir, &st)).To(Succeed())
	return int64(st.Blocks) * st.Frsize, int64(st.Bavail) * st.Frsize
}

func TestCapacityFillsAndGetsRoomBack(t *testing.T) {
	const size = 1 << 20
	g := NewWithT(t)
	dir := confined(t, faultfs.Fault{Do: faultfs.Capacity(size)})
	g.Expect(os.WriteFile(dir+"/../outside", make([]byte, 2*size), 0o600)).To(Succeed())
	for name, giveBack := range map[string]func(string) error{
		"remove":   os.Remove,
		"truncate": func(name string) error { return os.Truncate(name, 0) },
		"move out": func(name string) error { return os.Rename(name, dir+"/../moved") },
	} {
		g.Expect(os.WriteFile(dir+"/a", make([]byte, 2*size), 0o600)).To(MatchError(unix.ENOSPC), name)
		g.Expect(os.ReadFile(dir+"/a")).To(WithTransform(func(b []byte) int { return len(b) }, BeNumerically("~", size, slack)), name)
		total, free := space(g, dir)
		g.Expect([]int64{total, free}).To(Equal([]int64{size, 0}), name)
		g.Expect(os.WriteFile(dir+"/b", []byte{1}, 0o600)).To(MatchError(unix.ENOSPC), name)
		g.Expect(giveBack(dir+"/a")).To(Succeed(), name)
		g.Expect(os.WriteFile(dir+"/b", make([]byte, size-slack), 0o600)).To(Succeed(), name)
		g.Expect(os.Remove(dir+"/b")).To(Succeed(), name)
	}
}

func TestCapacityChargesOnlyForNewPages(t *testing.T) {
	const size, far = 1 << 20, 1 << 32
	g := NewWithT(t)
	fs := faulttest.With(t, faultfs.Fault{Do: faultfs.Capacity(size)})
	f := openOn(t, fs, 0, 0)
	g.Expect(unix.Fallocate(int(f.Fd()), 0, 0, far)).To(MatchError(unix.ENOSPC))
	g.Expect(unix.Fallocate(int(f.Fd()), 0, 0, size/2)).To(Succeed())
	g.Expect(f.WriteAt([]byte{1}, far)).To(Equal(1))
	_, err := f.WriteAt(make([]byte, size), far)
	g.Expect(err).To(MatchError(unix.ENOSPC))
	g.Expect(f.WriteAt([]byte{1}, far)).To(Equal(1), "an overwrite")
	g.Expect(f.WriteAt(make([]byte, size/2), 0)).To(Equal(size/2), "into what was preallocated")

	g.Expect(os.Remove(f.Name())).To(Succeed())
	_, free := space(g, fs.Dir())
	g.Expect(free).To(BeZero(), "the file is still open")
	g.Expect(f.Close()).To(Succeed())
	_, free = space(g, fs.Dir())
	g.Expect(free).To(BeEquivalentTo(size))
}
