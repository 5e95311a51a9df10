// Package shm gives the processes of one node memory that they share. It has
// no name in any filesystem, so nothing is left behind however they end.
package shm

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Segment is mapped shared memory. Pages take up memory only once touched.
type Segment struct {
	File  *os.File // hand it to a child process, which calls Map
	Bytes []byte
}

// New makes a zeroed segment. The name shows only in /proc.
func New(name string, size int) (*Segment, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err := file.Truncate(int64(size)); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("sizing shared memory: %w", err)
	}
	return Map(file)
}

// Map maps the whole of a segment's file, and takes over closing it.
func Map(file *os.File) (*Segment, error) {
	info, err := file.Stat()
	var mem []byte
	if err == nil {
		mem, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	return &Segment{File: file, Bytes: mem}, nil
}

// Close unmaps the segment. Nothing may use its bytes afterwards.
func (s *Segment) Close() {
	_ = unix.Munmap(s.Bytes)
	_ = s.File.Close()
}

// At views the memory at an offset as a T, which must hold no pointers.
func At[T any](mem []byte, offset int) *T {
	var t *T // not a T, which would be allocated and cleared however large it is
	return (*T)(unsafe.Pointer(&mem[offset:][:unsafe.Sizeof(*t)][0]))
}
