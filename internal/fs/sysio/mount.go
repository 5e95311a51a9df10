package sysio

import (
	"os"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// MountOf returns the path's line of mountinfo. It goes by mount id, because mounts
// can cover each other and two Lustre clients share one device number.
func MountOf(path string) (*mountinfo.Info, error) {
	f, err := Open(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // O_PATH never reaches the filesystem
	m, err := procinfo.Mount(os.Getpid(), procinfo.MountID(os.Getpid(), f.Fd()))
	return &m, err
}

// MountTypeByName returns the type of the deepest mount above an absolute path, or
// "". It does not touch the path, so it cannot block, nor follow links.
func MountTypeByName(path string) string {
	mounts, _ := mountinfo.GetMounts(nil)
	var deepest mountinfo.Info
	for _, m := range mounts {
		above := strings.HasPrefix(path+"/", strings.TrimSuffix(m.Mountpoint, "/")+"/")
		if above && len(m.Mountpoint) >= len(deepest.Mountpoint) {
			deepest = *m
		}
	}
	return deepest.FSType
}
