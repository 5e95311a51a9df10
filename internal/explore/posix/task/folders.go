package task

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/program"
)

// listingBuffer is the smallest that glibc's readdir uses, and the same as a reproducer's.
const listingBuffer = 32 << 10

// populate makes empty files, or links to one, named by their numbers.
func (a *action) populate(folder, linked string) (err error) {
	for i := int64(0); i < a.Value && err == nil && !a.cut(); i++ {
		name := filepath.Join(folder, fmt.Sprintf("%0*d", a.Length, i))
		if a.Call == program.LinkMany {
			err = sysio.Do("link", name, func() error { return unix.Link(linked, name) })
			continue
		}
		var file *sysio.File
		if file, err = sysio.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600); err == nil {
			err = file.Close()
		}
	}
	return err
}

// list counts the numbered names and keeps the others. It may look up or remove the former as it goes.
func (a *action) list(folder *sysio.File) (err error) {
	buffer, numbered := make([]byte, listingBuffer), map[string]bool{}
	var others []string
	for n := 1; n > 0 && err == nil && len(others) < program.MaxSteps; {
		err = folder.Do("getdents", int64(len(numbered)), 0, func(fd int) (err error) {
			n, err = unix.ReadDirent(fd, buffer)
			return err
		})
		_, _, names := unix.ParseDirent(buffer[:max(n, 0)], -1, nil)
		for _, name := range names {
			switch {
			case strings.HasPrefix(name, "."): // NFS and libfuse hide a removed file that is still open
			case strings.Trim(name, "0123456789") != "" || numbered[name]:
				others = append(others, name)
			default:
				if numbered[name] = true; err == nil {
					err = a.visit(filepath.Join(folder.Path(), name))
				}
			}
		}
	}
	slices.Sort(others)
	a.result.Value, a.result.Names = int64(len(numbered)), others
	return err
}

func (a *action) visit(path string) (err error) {
	switch {
	case a.Call == program.Depopulate && !a.cut():
		err = sysio.Unlink(path)
	case a.Call == program.ListAndStat && !a.cut():
		_, err = sysio.Stat(path)
	}
	return err
}
