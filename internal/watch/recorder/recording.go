package recorder

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/history/trace"
)

const (
	magic      = 0x706673746573740a
	folderRoom = 4096
	// LogName is that of the log's memory in /proc.
	LogName = "pfstest-trace"
	// folderLimit is how long a traced folder gets to answer.
	folderLimit = 10 * time.Second
)

// header begins the log, as in log.c.
type header struct {
	magic, room uint64
	used        atomic.Uint64
	folders     [2][folderRoom]byte
}

const headerSize = int(unsafe.Sizeof(header{}))

// Order is what a node needs to record.
type Order struct {
	Library []byte
	// Folders are the traced one and, unless that is "", the same through a second mount.
	Folders [2]string
	Limit   int64 // bytes
	// Outer is the entry of $LD_PRELOAD by which the watch itself records.
	Outer string
}

// Recording is a log and its library. Both are in memory that goes with this process, so nothing is left behind.
type Recording struct {
	Order
	// Path is the library's, for $LD_PRELOAD.
	Path   string
	memory []byte
}

// Start makes an empty log.
func Start(o Order) (*Recording, error) {
	r := &Recording{Order: o}
	var library, log int
	var err error
	for err == nil && log != library+1 { // The library finds the log by its own number.
		if library, err = share("pfstest-recorder", o.Library, 500+rand.IntN(400)); err == nil {
			log, err = share(LogName, nil, library+1)
		}
	}
	if err != nil {
		return nil, err
	}
	size := headerSize + int(o.Limit)
	if err := unix.Ftruncate(log, int64(size)); err != nil {
		return nil, fmt.Errorf("cannot make a log of %d bytes, which ulimit -f must allow: %w", size, err)
	}
	if r.memory, err = unix.Mmap(log, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	h := r.header()
	h.magic, h.room, r.Path = magic, uint64(o.Limit)/uint64(trace.RecordSize), pathOf(library)
	for i, folder := range o.Folders {
		real, err := resolve(folder)
		if err != nil {
			return nil, err
		}
		copy(h.folders[i][:folderRoom-1], real)
	}
	return r, nil
}

// resolve gives a folder's name as the kernel shows it. The command may have yet to make the folder.
func resolve(folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	real, answered := procinfo.Within(folderLimit, func() string {
		for rest := ""; ; folder, rest = filepath.Dir(folder), filepath.Join(filepath.Base(folder), rest) {
			if real, err := filepath.EvalSymlinks(folder); err == nil || folder == "/" {
				return filepath.Join(real, rest)
			}
		}
	})
	if !answered {
		return "", errors.New("the folder does not answer")
	} else if real == "/" {
		return "", errors.New("give the folder that the program keeps its files in, and not /")
	}
	return real, nil
}

// share puts bytes in memory that has a descriptor of at least that number. An unusual one
// keeps the path from naming something else on another node, to which a launcher may pass it.
func share(name string, data []byte, least int) (int, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return 0, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), name)
	defer func() { _ = file.Close() }()
	if _, err := file.Write(data); err != nil {
		return 0, err
	}
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, least)
}

func pathOf(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd) }

// Share returns a path by which this node's processes can load a library, while this one lives.
func Share(library []byte) (string, error) {
	fd, err := share("pfstest-library", library, 1000)
	return pathOf(fd), err
}

func (r *Recording) header() *header { return (*header)(unsafe.Pointer(&r.memory[0])) }

// Environment returns the variables to add to this process's own, for the command.
func (r *Recording) Environment() []string {
	others := strings.FieldsFunc(os.Getenv("LD_PRELOAD"), func(c rune) bool { return c == ' ' || c == ':' })
	return Preloading(append([]string{r.Path}, slices.DeleteFunc(others, func(path string) bool { return path == r.Outer })...)...)
}

// Preloading returns the variables that preload libraries. AddressSanitizer would refuse to come after them.
func Preloading(paths ...string) []string {
	return []string{"LD_PRELOAD=" + strings.Trim(strings.Join(paths, ":"), ":"), "ASAN_OPTIONS=verify_asan_link_order=0:" + os.Getenv("ASAN_OPTIONS")}
}

// Stop ends the recording, and returns the log. Processes that are still running go on unrecorded.
func (r *Recording) Stop() *trace.Log {
	h := r.header()
	used := h.used.Swap(h.room + 1)
	return &trace.Log{Data: r.memory[headerSize:][:min(used, h.room)*uint64(trace.RecordSize)], Cut: used > h.room}
}

// Now is the clock that records go by.
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // it cannot fail
	return time.Duration(t.Nano())
}
