package faultfs_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
)

func TestLockGoesToAWaiterOnlyIfItWasInterrupted(t *testing.T) {
	g := NewWithT(t)
	fs := faulttest.With(t, faulttest.Named(t, "interrupted-waiter-gets-lock"))
	a, b := openOn(t, fs, 0, 0), openOn(t, fs, 1, 0)
	lock := func(f *os.File, command int, kind int16) error {
		return unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: kind, Len: 1})
	}
	g.Expect(lock(a, unix.F_SETLK, unix.F_WRLCK)).To(Succeed())
	g.Expect(lock(b, unix.F_SETLK, unix.F_WRLCK)).To(MatchError(unix.EAGAIN))
	g.Expect(lock(a, unix.F_SETLK, unix.F_UNLCK)).To(Succeed())
	g.Expect(lock(a, unix.F_SETLK, unix.F_WRLCK)).To(Succeed())

	// Go's handlers restart the call, so the lock's type is spoilt to make the second try fail at once.
	request, thread, ended := &unix.Flock_t{Type: unix.F_WRLCK, Len: 1}, make(chan int, 1), make(chan error, 1)
	g.Expect(fs.Fired()).To(Equal(3))
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread <- unix.Gettid()
		ended <- unix.FcntlFlock(b.Fd(), unix.F_SETLKW, request)
	}()
	g.Eventually(fs.Fired, waitLimit).Should(BeNumerically(">", 3))
	request.Type = -1
	g.Expect(unix.Tgkill(os.Getpid(), <-thread, unix.SIGURG)).To(Succeed())
	g.Eventually(ended, waitLimit).Should(Receive(HaveOccurred()))
	g.Expect(lock(a, unix.F_SETLK, unix.F_UNLCK)).To(Succeed())
	g.Expect(lock(a, unix.F_SETLK, unix.F_WRLCK)).To(MatchError(unix.EAGAIN))
	g.Expect(b.Close()).To(Succeed())
	g.Expect(lock(a, unix.F_SETLK, unix.F_WRLCK)).To(MatchError(unix.EAGAIN))
}

func TestMappingMissesOnlyAWriteThatItsFaultOverlaps(t *testing.T) {
	g := NewWithT(t)
	fs := faulttest.With(t)
	writer, mapper := openOn(t, fs, 0, 0), openOn(t, fs, 0, 0)
	g.Expect(writer.Truncate(2)).To(Succeed())
	mapped, err := unix.Mmap(int(mapper.Fd()), 0, 2, unix.PROT_READ, unix.MAP_SHARED)
	g.Expect(err).NotTo(HaveOccurred())
	defer unix.Munmap(mapped) //nolint:errcheck // only read
	fault := faulttest.Named(t, "mapping-misses-racing-write")

	g.Expect(fs.Set(fault)).To(Succeed())
	g.Expect(string(mapped)).To(Equal("\x00\x00"))
	g.Expect(writer.WriteString("a")).To(Equal(1))
	g.Expect(string(mapped)).To(Equal("a\x00"))

	g.Expect(fs.Set(fault.Within(time.Second))).To(Succeed())
	written := make(chan error, 1)
	go func() {
		_, err := writer.WriteString("b")
		written <- err
	}()
	g.Eventually(fs.Fired, waitLimit).Should(Equal(1))
	g.Consistently(written).ShouldNot(Receive())
	g.Expect(string(mapped)).To(Equal("a\x00"))
	g.Eventually(written, waitLimit).Should(Receive(Succeed()))
	g.Expect(contents(mapper)).To(Equal("ab"))
	g.Expect(string(mapped)).To(Equal("a\x00"))
}

func TestRenameDropsNamesOnlyPast1024(t *testing.T) {
	g := NewWithT(t)
	fs := faulttest.With(t, faulttest.Named(t, "folder-rename-drops-names"))
	g.Expect(os.Mkdir(fs.Dir()+"/a", 0o755)).To(Succeed())
	for i := range 1024 {
		g.Expect(os.WriteFile(fmt.Sprint(fs.Backing, "/a/", i), nil, 0o600)).To(Succeed())
	}
	g.Expect(os.Rename(fs.Dir()+"/a", fs.Dir()+"/b")).To(Succeed())
	g.Expect(os.WriteFile(fs.Dir()+"/b/last", nil, 0o600)).To(Succeed())
	g.Expect(os.ReadDir(fs.Dir() + "/b")).To(HaveLen(1025))
	g.Expect(os.Rename(fs.Dir()+"/b", fs.Dir()+"/c")).To(Succeed())
	g.Expect(os.ReadDir(fs.Dir() + "/c")).To(HaveLen(1024))
}

func TestRenameDisconnectsOnlyForARefusedFile(t *testing.T) {
	g := NewWithT(t)
	dir := confined(t, faulttest.Named(t, "rename-after-full-disconnects"))
	total, _ := space(g, dir)
	g.Expect(total).To(BeEquivalentTo(16 << 20))
	g.Expect(os.WriteFile(dir+"/fits", []byte{1}, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(dir+"/refused", make([]byte, total), 0o600)).To(MatchError(unix.ENOSPC))
	g.Expect(os.Rename(dir+"/fits", dir+"/new")).To(Succeed())
	g.Expect(os.Rename(dir+"/refused", dir+"/new")).To(MatchError(unix.ENOTCONN))
	g.Expect(os.Remove(dir + "/refused")).To(Succeed())
	g.Expect(os.WriteFile(dir+"/refused", []byte{1}, 0o600)).To(Succeed())
	g.Expect(os.Rename(dir+"/refused", dir+"/new")).To(Succeed())
}

func TestAppendZeroesAnotherClientsRecordUnlessItWasRead(t *testing.T) {
	for want, reads := range map[string]bool{"one \x00\x00\x00\x00three": false, "one two three": true} {
		g := NewWithT(t)
		fs := faulttest.With(t, faulttest.Named(t, "append-rewrites-cached-page"))
		for i, record := range []string{"one ", "two ", "three"} {
			f := openOn(t, fs, i%2, os.O_APPEND)
			if reads {
				g.Expect(contents(f)).Error().NotTo(HaveOccurred())
			}
			g.Expect(f.WriteString(record)).To(Equal(len(record)))
			g.Expect(f.Close()).To(Succeed())
		}
		g.Expect(contents(openOn(t, fs, 1, 0))).To(Equal(want))
	}
}
