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

// populate makes empty files, named by their numbers.
func (a *action) populate(folder string) error {
	for i := range a.Value {
		file, err := sysio.Open(filepath.Join(folder, fmt.Sprintf("%0*d", a.Length, i)), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
		if err == nil {
			err = file.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list counts the numbered names and keeps the others. For Depopulate, it removes the former as it goes.
func (a *action) list(folder *sysio.File) (err error) {
	buffer, numbered := make([]byte, listingBuffer), map[string]bool{}
	var others []string
	for n := 1; n > 0 && err == nil && len(others) < program.MaxNames; {
		err = folder.Do("getdents", int64(len(numbered)), 0, func(fd int) (err error) {
			n, err = unix.ReadDirent(fd, buffer)
			return err
		})
		_, _, names := unix.ParseDirent(buffer[:max(n, 0)], -1, nil)
		for _, name := range names {
			switch {
			case strings.HasPrefix(name, "."): // NFS and libfuse hide a removed file that is still open
			case strings.Trim(name, "0123456789") == "" && !numbered[name]:
				if numbered[name] = true; a.Call == program.Depopulate && err == nil {
					err = sysio.Unlink(filepath.Join(folder.Path(), name))
				}
			case len(name) == 1 && name >= "a" && name <= "e":
				others = append(others, name)
			default:
				others = append(others, "?")
			}
		}
	}
	slices.Sort(others)
	a.result.Value, a.result.Names = int64(len(numbered)), strings.Join(others[:min(len(others), 16)], "")
	return err
}
