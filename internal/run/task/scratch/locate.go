package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Location is where a folder that the user named is, as one node sees it.
type Location struct {
	// Path has no ".." in it, so names can safely be joined to it.
	Path string
	// Type is that of the filesystem, or "" if it is not known. A folder that does not exist has that of the nearest one above it.
	Type string
	// Unmounted is a mount point of /etc/fstab that the folder lies under, and that has nothing mounted on it.
	Unmounted string
	Problem   Problem
}

// Locate finds each of the folders. It writes nothing.
var Locate = rank.Define("locate", func(_ *rank.Env, folders []string) []Location {
	locations := make([]Location, len(folders))
	for i, folder := range folders {
		locations[i] = locate(folder)
	}
	return locations
})

func locate(folder string) Location {
	inside := folder + "/." // This makes an automounter mount the folder.
	typed := filepath.Clean(folder)
	actual, err := resolve(inside)
	if err != nil {
		location := Location{Path: typed, Unmounted: unmountedAbove(typed, typed), Problem: unusable(folder, err)}
		if location.Problem.Errno == unix.ENOENT && filepath.Dir(typed) != typed {
			above := filepath.Dir(typed)
			if target, err := os.Readlink(typed); err == nil { // a link that leads nowhere
				above = paths.Abs(above, target)
			}
			location.Type = locate(above).Type
		}
		return location
	}
	// Without a "..", the user's own spelling is kept: a link may lead elsewhere on each node.
	location := Location{Path: typed, Unmounted: unmountedAbove(typed, actual)}
	if paths.GoesUp(folder) {
		location.Path = actual
	}
	if mount, err := sysio.MountOf(inside); err == nil {
		location.Type = mount.FSType
	}
	return location
}

func resolve(path string) (actual string, err error) {
	if _, err := sysio.Stat(path); err != nil {
		return "", err
	}
	err = sysio.Do("readlink", path, func() (err error) {
		actual, err = filepath.EvalSymlinks(path)
		return err
	})
	return actual, err
}

// fstabEscapes are those that getmntent(3) decodes.
var fstabEscapes = []string{`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\\`, `\`}

// unmountedAbove touches only the mount points on the way to the folder, since any other may be dead.
func unmountedAbove(typed, actual string) string {
	fstab, _ := os.ReadFile("/etc/fstab")
	for line := range strings.Lines(string(fstab)) {
		fields := strings.Fields(line)
		if len(fields) < 2 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		listed := filepath.Clean(strings.NewReplacer(fstabEscapes...).Replace(fields[1]))
		if listed == "/" || !paths.Within(listed, typed) && !paths.Within(listed, actual) {
			continue
		}
		point, err := resolve(listed)
		if err != nil {
			point = listed
		}
		mounts, err := mountinfo.GetMounts(nil)
		mounted := slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == point && m.FSType != "autofs" })
		if err == nil && !mounted && paths.Within(point, actual) {
			return listed
		}
	}
	return ""
}
