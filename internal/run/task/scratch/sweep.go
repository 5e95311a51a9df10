package scratch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// SweepOrder is the input of Sweep.
type SweepOrder struct {
	Dir string
	// OlderThan, unless it is 0, is the user's word that a run elsewhere is dead once its folder is this old.
	OlderThan time.Duration
}

// Swept is what Sweep did with one folder.
type Swept struct {
	Path    string
	Removed bool
	Failed  bool
	Reason  string
}

// SweepResult is the output of Sweep.
type SweepResult struct {
	Folders []Swept
	Problem Problem
}

// Sweep removes the scratch folders of dead runs from a folder, and only those.
var Sweep = rank.Define("clean", func(_ *rank.Env, order SweepOrder) (out SweepResult) {
	names, err := sysio.ReadDir(order.Dir)
	out.Problem = unusable(order.Dir, err)
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if swept := sweep(filepath.Join(order.Dir, name), order.OlderThan); swept.Reason != "" {
			out.Folders = append(out.Folders, swept)
		}
	}
	return out
})

// sweep gives no reason for what is not one of the user's scratch folders. It follows no link.
func sweep(path string, olderThan time.Duration) Swept {
	var st unix.Stat_t
	if sysio.Do("lstat", path, func() error { return unix.Lstat(path, &st) }) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return Swept{}
	}
	owner, err := readOwner(path)
	switch hasOurName, _ := regexp.MatchString(namePattern, filepath.Base(path)); {
	case err == nil:
	case !hasOurName || errors.Is(err, fs.ErrPermission):
		return Swept{}
	case sysio.Rmdir(path) == nil: // A run that is just starting makes its folder again.
		return Swept{Path: path, Removed: true, Reason: "it was empty"}
	default:
		return Swept{Path: path, Reason: "it has no valid owner file to say whose it is"}
	}
	idle := time.Since(time.Unix(st.Mtim.Unix()))
	dead, visible, reason := owner.provedDead(idle)
	if !visible {
		if dead = olderThan > 0 && idle >= olderThan; dead {
			reason += fmt.Sprintf(", and has not touched it for %v", idle.Round(time.Minute))
		} else {
			reason += ": clean there, or give --older-than"
		}
	}
	if dead {
		if err := remove(path); err != nil {
			return Swept{Path: path, Failed: true, Reason: ProblemOf(err).Text}
		}
	}
	return Swept{Path: path, Removed: dead, Reason: reason}
}

func readOwner(path string) (owner Owner, err error) {
	file, err := sysio.Open(filepath.Join(path, ownerFile), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return owner, err
	}
	defer func() { _ = file.Close() }()
	text := make([]byte, 4096)
	n, _ := file.ReadAt(text, 0)
	if err = json.Unmarshal(text[:n], &owner); err == nil && owner.Folder != filepath.Base(path) {
		err = errors.New("it is a copy of another folder")
	}
	return owner, err
}
