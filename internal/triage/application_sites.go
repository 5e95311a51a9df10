package triage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/triage/task"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// peerWait outlasts the longest that NFS caches a missing name by default.
const peerWait = 70 * time.Second

// site is a scratch folder in one of the two places. Each run gets a folder inside it.
type site struct {
	*run.Site
	place blame.Place
	// keep is set once a removal may block: a process of a run is stuck in the filesystem.
	keep bool
}

// deadFolder is a folder on which a call of pfstest's own has hung.
type deadFolder struct {
	place blame.Place
	*run.TaskError
}

func (d *deadFolder) Error() string {
	return fmt.Sprintf("the %s folder does not answer: in the step %q, %s", d.place, d.Text, d.Summary)
}

// explain gives up the site if a task on it went wrong, and turns a hang into a deadFolder.
func (s *site) explain(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*run.TaskError](err)
	if !ok {
		return err
	}
	if s.Abandon(ctx, failed); failed.Verdict != report.Hang {
		return err
	}
	return &deadFolder{s.place, failed}
}

// makeFolder waits until the folder shows by its second path too.
func (s *site) makeFolder(ctx context.Context, path, peer string) error {
	err := run.Change(ctx, s.Site, "make a folder for a run", task.Make, path)
	if err == nil && peer != path {
		err = run.Change(ctx, s.Site, "find a run's folder through --peer-dir", scratch.Find, scratch.Search{Path: peer, Within: peerWait})
	}
	return s.explain(ctx, err)
}

// removeFolder reports whether the run may have used it.
func (s *site) removeFolder(ctx context.Context, path string, result report.Spec) bool {
	if s.keep || len(result.Survivors) > 0 {
		return true
	}
	used, err := run.Task(ctx, s.Site, "remove a run's folder", task.Remove, path, s.OneRank())
	s.keep = err != nil
	return s.keep || used[0]
}

func (c *application) openSite(ctx context.Context, place blame.Place) error {
	local := c.localSettings(place, 1)
	if place == blame.OnDir {
		local.PeerDir, local.Expect = c.settings.PeerDir, c.settings.Expect
	}
	opened, err := run.NewSite(local, c.run.View)
	if err != nil {
		return err
	}
	c.places[place] = &site{Site: opened, place: place}
	return c.places[place].explain(ctx, opened.Prepare(ctx))
}

func (c *application) closeSites() {
	for _, s := range c.places {
		s.Close()
	}
}

func (c *application) prepare(ctx context.Context) error {
	if path := c.settings.Abs(os.Getenv(hintsVariable)); path != "" {
		content, _ := output.ReadFile(path, output.AnswerLimit) // ROMIO does without a file that it cannot read
		c.ownHints, _, _ = hints.ParseFile(path, string(content))
	}
	if err := errors.Join(c.settings.ReadContract(), c.preparePeer()); err != nil {
		return err
	} else if err := c.openSite(ctx, blame.OnDir); err != nil {
		return err
	}
	dir := c.places[blame.OnDir]
	folders := fmt.Sprintf("dir is %s (%s)", dir.Folder(), dir.Mount.Type)
	if c.control == "" && c.spansNodes() {
		c.notes = append(c.notes, "There was no control, since the command may span nodes, which share no local folder. "+
			"Name a folder on another shared filesystem with --control, or a local one if the command stays on this node.")
	} else if err := c.openSite(ctx, blame.OnControl); err != nil {
		return fmt.Errorf("--control: %w", err)
	} else {
		folders += fmt.Sprintf(", control is %s (%s)", c.places[blame.OnControl].Folder(), c.places[blame.OnControl].Mount.Type)
	}
	c.run.View.Line("%s", folders)
	for _, place := range c.places {
		if _, err := withFolder(c.command, place.Scratch[0], place.Scratch[len(place.Scratch)-1]); err != nil {
			return err
		}
	}
	if !c.takes(dirField) {
		return c.makePathsAbsolute(ctx, dir)
	}
	return nil
}

// withFolder puts a run's folder in the command.
func withFolder(command []string, folder, peer string) ([]string, error) {
	values, variables := map[string]string{dirField: folder, peerField: peer}, map[string]string{dirField: "PFSTEST_DIR", peerField: "PFSTEST_PEER_DIR"}
	filled, refused := cmdline.Fill(command, dirPattern, func(field string) string { return values[field] })
	if refused != "" {
		return nil, fmt.Errorf(`%s is part of a script, which could split or run the name %s: write "$%s" there, or pass %[1]s as an argument`,
			refused, words.Quote(values[refused]), variables[refused])
	}
	return filled, nil
}

// makePathsAbsolute makes the names of programs, scripts and host files absolute, so that the command can run elsewhere.
// Any other file may be an earlier run's output, which must not be written again.
func (c *application) makePathsAbsolute(ctx context.Context, dir *site) error {
	base := c.settings.Base
	found, err := run.Task(ctx, dir.Site, "find the command's files", task.FindFiles, task.Command{Words: c.command, Base: base}, dir.OneRank())
	if err != nil {
		return err
	}
	if unsure := found[0].Programs; unsure != nil {
		return fmt.Errorf("each run is in an empty folder, and %s may be a program to run or a file to write: give its absolute path, or use %s", words.Quote(c.command[unsure[0]]), dirField)
	}
	for _, i := range found[0].Run {
		if !cmdline.Plain(base) && cmdline.Shells(c.command[:i]) > 0 {
			return fmt.Errorf("a shell could split or run the name %s: give the absolute path of %s, quoted for that shell", words.Quote(base), words.Quote(c.command[i]))
		}
		c.command[i] = filepath.Join(base, c.command[i])
	}
	c.run.View.Line("each run is in an empty folder: %s", shellquote.Join(c.command...))
	for _, i := range found[0].Other {
		c.notes = append(c.notes, fmt.Sprintf("The runs did not see your file %s. If it is an input, give its absolute path.", words.Quote(c.command[i])))
	}
	return nil
}

var hostsOption = regexp.MustCompile(`^(-H|--?(hosts?|hostfile|machinefile|nodelist)(=.*)?|(-N|--nodes=)([2-9]|\d\d+))$`)

// spansNodes guesses from the command line and the allocation.
func (c *application) spansNodes() bool {
	if slices.ContainsFunc(c.command, hostsOption.MatchString) || cmp.Or(os.Getenv("SLURM_JOB_NUM_NODES"), "1") != "1" {
		return true
	}
	path := cmp.Or(os.Getenv("PBS_NODEFILE"), os.Getenv("LSB_DJOB_HOSTFILE"), os.Getenv("PE_HOSTFILE"))
	if path == "" {
		return false
	}
	content, _ := output.ReadFile(path, output.AnswerLimit)
	list, _ := hostlist.Read(bytes.NewReader(content))
	return len(list.Hosts) > 1
}
