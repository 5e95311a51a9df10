package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
)

// longestFolder leaves room under PATH_MAX for the scratch folder and the names in it.
const longestFolder = unix.PathMax - 128

// Locate makes sure that the folder is on the mount that the user meant, before anything is written there.
func (s *Site) Locate(ctx context.Context) error {
	for _, folder := range s.folders {
		if len(folder) > longestFolder {
			return fmt.Errorf("%s: it has %d bytes, and may have %d", judge.Limit(unix.ENAMETOOLONG), len(folder), longestFolder)
		}
	}
	byNode, err := Task(ctx, s, "find the folder", scratch.Locate, s.folders, s.everyNode())
	if err != nil {
		return err
	}
	dir, warning := byNode[0][0], ""
	if dir.Unmounted != "" {
		warning = fmt.Sprintf("%s is in /etc/fstab but is not mounted", dir.Unmounted)
	}
	refuse := func(text string) error {
		if warning != "" {
			text += "; " + warning
		}
		return errors.New(text)
	}
	if dir.Problem.Text != "" {
		return refuse(dir.Problem.Text)
	}
	for node, seen := range byNode {
		// A node that cannot find the folder is named when it looks for the scratch folder.
		if seen[0].Problem.Text == "" && !s.FSTypes.Allow(seen[0].Type) {
			where := cmp.Or(seen[0].Type, "a filesystem of unknown type")
			if len(byNode) > 1 {
				where += " on node " + s.Agents.Nodes[node].Name
			}
			return refuse(fmt.Sprintf("folder %q is on %s, and --fstype asks for %s", dir.Path, where, &s.FSTypes))
		}
	}
	for i, location := range byNode[0] {
		if location.Problem.Text == "" {
			s.folders[i], s.Scratch[i] = location.Path, filepath.Join(location.Path, filepath.Base(s.Scratch[i]))
		}
	}
	if warning != "" && len(s.FSTypes) == 0 {
		s.Warning = fmt.Sprintf("%s, so %s is on the %s beneath it; --fstype refuses such a run", warning, words.Quote(dir.Path), cmp.Or(dir.Type, "filesystem"))
		s.View.Warn(s.Warning)
		s.View.Flush()
	}
	return nil
}
