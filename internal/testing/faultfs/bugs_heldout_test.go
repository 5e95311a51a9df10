package faultfs_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// underFolder switches a fault on under one folder, and returns that folder on each client.
// The window is wide, so that a busy machine still meets a race.
func underFolder(t *testing.T, name string) (fs *faultfs.FS, dir, peer string) {
	t.Helper()
	fault := faulttest.Named(t, name).Within(waitLimit)
	fault.When.Under = "case-*"
	fs = faulttest.With(t, fault)
	NewWithT(t).Expect(os.Mkdir(fs.Dir()+"/case-1", 0o755)).To(Succeed())
	return fs, fs.Dir() + "/case-1", fs.Clients[1] + "/case-1"
}

func openPath(t *testing.T, path string) *os.File {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestUnlockFailsAfterARefusal(t *testing.T) {
	g := NewWithT(t)
	_, dir, peer := underFolder(t, "unlock-after-refusal-fails")
	winner, loser := openPath(t, dir+"/data"), openPath(t, peer+"/data")
	set := func(f *os.File, kind int16) error {
		return unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: kind})
	}
	g.Expect(set(loser, unix.F_UNLCK)).To(Succeed())
	g.Expect(set(winner, unix.F_WRLCK)).To(Succeed())
	g.Expect(set(loser, unix.F_WRLCK)).To(MatchError(unix.EAGAIN))
	g.Expect(set(loser, unix.F_UNLCK)).To(MatchError(unix.ENOENT))
	g.Expect(set(winner, unix.F_UNLCK)).To(Succeed())
}

func TestTwoWalkersMixFolders(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "listings-mix-folders")
	for _, name := range []string{"a", "b"} {
		g.Expect(os.MkdirAll(dir+"/"+name+"/in-"+name, 0o755)).To(Succeed())
	}
	g.Expect(os.ReadDir(dir + "/a")).To(HaveLen(1))
	g.Expect(os.ReadDir(dir + "/b")).To(HaveLen(1))
	g.Expect(os.ReadDir(dir + "/b")).To(HaveLen(1))
	g.Expect(exec.Command("sh", "-c", `cd "$0" && echo *`, dir+"/b").Output()).To(BeEquivalentTo("in-a in-b\n"))
}

func TestLongCopyHasAWrongByte(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "long-copy-corrupts")
	f, block, got := openPath(t, dir+"/data"), make([]byte, 1<<20), make([]byte, 3)
	for range 101 {
		g.Expect(f.Write(block)).To(Equal(len(block)))
	}
	g.Expect(f.ReadAt(got, 100<<20-1)).To(Equal(3))
	g.Expect(got).To(Equal([]byte{0, 0xff, 0}))
}

func TestWriteHangsOnlyOnceAPeerUnlinks(t *testing.T) {
	g := NewWithT(t)
	fs, dir, peer := underFolder(t, "write-hangs-once-peer-unlinks")
	writeAfterUnlinkIn := func(folder string) <-chan error {
		f, ended := openPath(t, dir+"/data"), make(chan error, 1)
		g.Expect(f.WriteString("one")).To(Equal(3))
		g.Expect(os.Remove(folder + "/data")).To(Succeed())
		go func() { _, err := f.WriteString("two"); ended <- err }()
		return ended
	}
	g.Eventually(writeAfterUnlinkIn(dir), waitLimit).Should(Receive(Succeed()))
	ended := writeAfterUnlinkIn(peer)
	g.Consistently(ended).ShouldNot(Receive())
	g.Expect(fs.Set()).To(Succeed())
	g.Eventually(ended, waitLimit).Should(Receive(Succeed()))
}

func TestReadAcrossTheEndFails(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "read-across-end-fails")
	f, got := openPath(t, dir+"/data"), make([]byte, 4)
	g.Expect(f.WriteString("data")).To(Equal(4))
	g.Expect(unix.Pread(int(f.Fd()), got, 0)).To(Equal(4))
	g.Expect(unix.Pread(int(f.Fd()), got, 4)).To(BeZero())
	g.Expect(f.ReadAt(got, 1)).Error().To(MatchError(unix.EIO))
}

func TestCopyRangeIsRefused(t *testing.T) {
	testenv.NeedRoot(t) // the server looks at its caller's system call
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "copy-range-refused")
	f, to := openPath(t, dir+"/data"), int64(8192)
	g.Expect(f.WriteString("data")).To(Equal(4))
	_, err := unix.CopyFileRange(int(f.Fd()), new(int64), int(f.Fd()), &to, 4, 0)
	g.Expect(err).To(MatchError(unix.EINVAL))
}

func TestThreadedWritesFault(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "threaded-writes-fault")
	var threads sync.WaitGroup
	var failure atomic.Pointer[error]
	for i := range 4 {
		f, block := openPath(t, fmt.Sprint(dir, "/", i)), make([]byte, 128<<10)
		threads.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for n := 0; n < 10_000 && failure.Load() == nil; n++ {
				if _, err := f.WriteAt(block, 0); err != nil {
					failure.Store(&err)
				}
			}
		})
	}
	threads.Wait()
	g.Expect(failure.Load()).NotTo(BeNil())
	g.Expect(*failure.Load()).To(MatchError(unix.EFAULT))
}

func TestCrowdedOpenMissesTheFile(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "crowded-open-misses")
	g.Expect(os.WriteFile(dir+"/data", nil, 0o600)).To(Succeed())
	for range 150 {
		g.Expect(os.ReadFile(dir + "/data")).To(BeEmpty())
	}
	out, _ := exec.Command("sh", "-c", `for i in $(seq 150); do LC_ALL=C cat "$0" & done; wait`, dir+"/data").CombinedOutput()
	g.Expect(bytes.Count(out, []byte("No such file"))).To(Equal(1))
}

func TestRenameSparesAnEmptyFolder(t *testing.T) {
	g := NewWithT(t)
	_, dir, _ := underFolder(t, "rename-spares-empty-folder")
	g.Expect(os.Mkdir(dir+"/a", 0o755)).To(Succeed())
	g.Expect(os.Mkdir(dir+"/b", 0o755)).To(Succeed())
	g.Expect(unix.Rename(dir+"/a", dir+"/b")).To(MatchError(unix.EEXIST))
	g.Expect(unix.Rename(dir+"/a", dir+"/c")).To(Succeed())
}

func TestReadingATreeFailsOnOneFile(t *testing.T) {
	g := NewWithT(t)
	fs, dir, _ := underFolder(t, "tree-read-fails")
	var failures []error
	for i := range 3000 {
		g.Expect(os.WriteFile(fmt.Sprint(fs.Backing, "/case-1/", i), []byte("x"), 0o600)).To(Succeed())
		if _, err := os.ReadFile(fmt.Sprint(dir, "/", i)); err != nil {
			failures = append(failures, err)
		}
	}
	g.Expect(failures).To(ConsistOf(MatchError(unix.EIO)))
}
