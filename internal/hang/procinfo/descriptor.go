package procinfo

import (
	"bytes"
	"cmp"
	"errors"
	"os"

	"github.com/moby/sys/mountinfo"
)

// Descriptor is one open file of a process. Reading about it never touches the file.
type Descriptor struct {
	PID, FD int
	Target  string // a path, or a name such as "pipe:[7]"
}

// Descriptors lists a process's open files.
func Descriptors(pid int) (all []Descriptor) {
	entries, _ := os.ReadDir(Path(pid, "fd"))
	for _, entry := range entries {
		fd := int(number(entry.Name()))
		all = append(all, Descriptor{pid, fd, Link(pid, "fd", fd)})
	}
	return all
}

// Info is the value of a key in the descriptor's fdinfo, or "".
func (d Descriptor) Info(key string) string { return Field(Read(d.PID, "fdinfo", d.FD), key+":") }

// MountID is the id of the mount that a descriptor is on, or -1.
func MountID(pid, fd int) int {
	if id := (Descriptor{PID: pid, FD: fd}).Info("mnt_id"); id != "" {
		return int(number(id))
	}
	return -1
}

// Mount finds a mount by its id, as a process sees it.
func Mount(pid, id int) (mountinfo.Info, error) {
	table, err := os.ReadFile(Path(pid, "mountinfo"))
	mounts, _ := mountinfo.GetMountsFromReader(bytes.NewReader(table), func(m *mountinfo.Info) (skip, stop bool) { return m.ID != id, m.ID == id })
	if len(mounts) == 0 {
		return mountinfo.Info{}, cmp.Or(err, errors.New("the mount is not in mountinfo"))
	}
	return *mounts[0], nil
}
