// Package paths joins the paths that users give without changing what they mean.
// filepath.Join takes "link/.." for ".", while the kernel follows the link first.
package paths

import (
	"path/filepath"
	"slices"
	"strings"
)

// GoesUp reports whether a path has a ".." in it, which only the kernel can resolve.
func GoesUp(path string) bool { return slices.Contains(strings.Split(path, "/"), "..") }

// Join is filepath.Join, except that it leaves each ".." in place.
func Join(folder, name string) string {
	if path := strings.TrimSuffix(folder, "/") + "/" + name; GoesUp(path) {
		return path
	}
	return filepath.Join(folder, name)
}

// Abs makes a path absolute. The working folder must have no link in it, as
// getcwd promises, so that a ".." at the start of the path can be resolved here.
func Abs(workingFolder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if first, rest, _ := strings.Cut(path, "/"); first == ".." {
		return Abs(filepath.Dir(workingFolder), strings.TrimLeft(rest, "/"))
	}
	return Join(workingFolder, path)
}

// Within reports whether a clean path is a folder or lies under it.
func Within(folder, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
