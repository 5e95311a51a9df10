package task

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/program"
)

// mapping is one that lasts from step to step.
type mapping struct {
	memory []byte
	offset int64
	file   *sysio.File
}

func (in *instance) mapping(number int) mapping {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.mappings[number]
}

func (a *action) onMapping() error {
	m := a.mapping(a.FD)
	if a.Call == program.Msync {
		return a.file.Do("msync", m.offset, int64(len(m.memory)), func(int) error { return unix.Msync(m.memory, unix.MS_SYNC) })
	}
	var err error
	if a.Call == program.Munmap {
		err = a.file.Do("munmap", m.offset, int64(len(m.memory)), func(int) error { return unix.Munmap(m.memory) })
	} else {
		from := a.descriptor(a.FromFD)
		m = mapping{offset: a.Offset, file: sysio.Adopt(-1, from.Path(), from.Flags())}
		err = from.Do("mmap", a.Offset, a.Length, func(fd int) (err error) {
			m.memory, err = unix.Mmap(fd, a.Offset, int(a.Length), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
			return err
		})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.mappings[a.FD] = m; a.Call == program.Munmap || err != nil {
		delete(a.mappings, a.FD)
	}
	return err
}

// mapped copies through a lasting mapping, or through one of its own.
func (a *action) mapped(fd int, buf []byte, offset int64) error {
	if a.Call.Uses(program.MappingFD) {
		m := a.mapping(a.FD)
		return a.access(m.memory[offset-m.offset:], buf)
	}
	skip, protection := int(offset%int64(os.Getpagesize())), unix.PROT_READ
	if a.Call != program.MapRead {
		protection |= unix.PROT_WRITE
	}
	memory, err := unix.Mmap(fd, offset-int64(skip), skip+len(buf), protection, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer unix.Munmap(memory) //nolint:errcheck // cannot fail on a whole mapping
	if err = a.access(memory[skip:], buf); err == nil && a.Call == program.MapWrite {
		return unix.Msync(memory, unix.MS_SYNC)
	}
	return err
}

// access loads or stores. The SIGBUS of a page that the filesystem cannot supply becomes EFAULT.
func (a *action) access(memory, buf []byte) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = unix.EFAULT
		}
	}()
	if a.Call.Observes() {
		copy(buf, memory)
	} else {
		copy(memory, buf)
	}
	return nil
}
