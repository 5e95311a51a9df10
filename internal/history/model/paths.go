package model

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// place is a name with no symbolic link in it, and its inode, which is 0 if nothing has the name.
type place struct {
	path  string
	inode int
}

// resolve walks a name as Linux does, and tells visit of each path on the way. It follows a link at the end only if asked to.
func (s *state) resolve(name string, follow bool, visit func(path string)) (place, unix.Errno) {
	const mostLinks = 40
	at := place{".", root}
	for links := 0; name != ""; {
		part, rest, _ := strings.Cut(name, "/")
		if at.inode == 0 {
			return place{}, unix.ENOENT
		} else if s.kindOf(at.inode) != folder {
			return place{}, unix.ENOTDIR
		}
		next := place{path: join(at.path, part)}
		if next.inode = s.names[next.path]; visit != nil {
			visit(next.path)
		}
		if s.kindOf(next.inode) != symlink || rest == "" && !follow {
			at, name = next, rest
		} else if name, links = strings.TrimSuffix(s.files[next.inode].target+"/"+rest, "/"), links+1; links > mostLinks {
			return place{}, unix.ELOOP
		}
	}
	return at, 0
}

func join(folder, name string) string {
	if folder == "." {
		return name
	} else if name == "." {
		return folder
	}
	return folder + "/" + name
}

// existing is resolve for a name that must be there.
func (s *state) existing(name string, follow bool) (place, unix.Errno) {
	at, errno := s.resolve(name, follow, nil)
	if errno == 0 && at.inode == 0 {
		errno = unix.ENOENT
	}
	return at, errno
}

// pathOf is the name of a folder, or "" once it has been removed.
func (s *state) pathOf(inode int) string {
	for name, named := range s.names {
		if named == inode {
			return name
		}
	}
	return ""
}

func (s *state) links(inode int) (n int64) {
	for _, named := range s.names {
		if named == inode {
			n++
		} else if f := s.files[named]; f.numberedTo == inode {
			n += f.numbered
		}
	}
	return n
}

// entries lists a folder in order, without its numbered names.
func (s *state) entries(folder string) (names []string) {
	for name := range s.names {
		if name != "." && path.Dir(name) == folder {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

// cachedName is a name that a client has looked up. A folder's name with "/" stands for all in it.
type cachedName struct {
	client int
	name   string
}

// lookUpNames checks, on a mount whose clients cache names, that those of the step cannot be stale.
func (c *call) lookUpNames() error {
	caches := c.rules.cachesNames()
	if c.Name == "" && c.Call != program.Relist || !caches && c.recentNames == nil {
		return nil
	}
	names, used := []string{c.Name, c.To}, []string(nil)
	switch c.Call {
	case program.Symlink:
		names = names[:1]
	case program.Relist:
		names = []string{c.pathOf(c.descriptions[c.find(c.FD).description].inode)}
	}
	for _, name := range names {
		for _, follow := range []bool{false, true} {
			if at, _ := c.resolve(name, follow, func(path string) { used = append(used, path) }); name != "" && (c.kindOf(at.inode) == folder || c.Call == program.Mkdir) {
				used = append(used, at.path+"/")
			}
		}
	}
	for changed := range c.recentNames {
		if changed.client != c.client && (slices.Contains(used, changed.name) || slices.Contains(used, path.Dir(changed.name)+"/")) {
			return ErrMayBeStale
		}
	}
	for _, name := range used {
		if stale, cached := c.cachedNames[cachedName{c.client, name}]; stale {
			return errors.New("its client may have cached what the name meant before")
		} else if caches && !cached {
			c.cachedNames = with(c.cachedNames, cachedName{c.client, name}, false)
		}
	}
	return nil
}

func (c *call) namesChangedLately() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.recentNames)), func(changed cachedName) bool { return changed.client != c.client })
}

// outdate notes that a name now means something else than other clients may have cached.
func (c *call) outdate(name string) {
	if c.rules.boundsNames() {
		c.recentNames = with(c.recentNames, cachedName{c.client, name}, true)
	}
	for cached := range c.cachedNames {
		if cached.client != c.client && (cached.name == path.Dir(name)+"/" || cached.name == name) {
			c.cachedNames = with(c.cachedNames, cached, true)
			c.cachedNames[cachedName{cached.client, name}] = true
		}
	}
}
