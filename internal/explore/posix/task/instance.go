package task

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/program"
)

// instance is one copy of a program, as one process has it. Its threads share it.
type instance struct {
	folder string
	data   program.Data
	// deadline, unless it is zero, is when the program leaves out what remains.
	deadline time.Time

	mu       sync.Mutex
	files    map[int]*sysio.File
	mappings map[int]mapping
	children map[int]*child
}

// scratchpad holds what a thread keeps from one call to the next.
type scratchpad struct{ memory []byte }

func newInstance(folder string, data program.Data, deadline time.Time) *instance {
	return &instance{folder: folder, data: data, deadline: deadline, files: map[int]*sysio.File{}, mappings: map[int]mapping{}, children: map[int]*child{}}
}

func (in *instance) late() bool { return !in.deadline.IsZero() && time.Now().After(in.deadline) }

// descriptor is nil if it is not open. That of a mapping only names its file.
func (in *instance) descriptor(number int) *sysio.File {
	in.mu.Lock()
	defer in.mu.Unlock()
	if m, mapped := in.mappings[number]; mapped {
		return m.file
	}
	return in.files[number]
}

// keep stores a descriptor, or with nil forgets it.
func (in *instance) keep(number int, file *sysio.File) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.files[number] = file; file == nil {
		delete(in.files, number)
	}
}

func (in *instance) child(number int) *child {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.children[number]
}

// releaseLocks closes every file and kills every child. Other threads may still be at work.
func (in *instance) releaseLocks() {
	in.mu.Lock()
	files, children := in.files, maps.Clone(in.children)
	in.files = map[int]*sysio.File{}
	in.mu.Unlock()
	for _, c := range children {
		_ = c.end(true)
	}
	for _, file := range files {
		_ = file.Close() // only a close that is a step is judged
	}
}

// close is for when no other thread is left.
func (in *instance) close() {
	for _, m := range in.mappings {
		_ = m.file.Do("munmap", 0, 0, func(int) error { return unix.Munmap(m.memory) })
	}
	in.releaseLocks()
}
