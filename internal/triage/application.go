package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/experiment"
	"github.com/pfstest/pfstest/internal/verdict/guarantee"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// dirField stands for a run's folder in the command. Without it, that is the working folder.
const dirField = "{dir}"

var dirPattern = regexp.MustCompile(regexp.QuoteMeta(dirField) + "|" + regexp.QuoteMeta(peerField))

// commandFlags are those of triage's flags that apply to a user's command.
var commandFlags = []string{"repeat", "control", "peer-dir", "expect", "stall", "timeout", "failover-wait", "fstype", "interface", "ports", "out", "junit-dialect"}

// application is one triage of a user's command.
type application struct {
	session
	command []string

	blame       *report.Blame // nil until the end
	places      map[blame.Place]*site
	experiment  experiment.Experiment
	library     *report.Library // nil until a run has shown it
	ownHints    map[string]string
	notes       []string
	folderUsed  bool
	ownSpecs    *report.Run // nil unless the answer needed them
	calls       experiment.Calls
	traced      []*experiment.Trial
	cannotTrace bool
	// peerLibrary, if set, puts odd ranks on the second mount. onOneNode is the command with all its ranks on one node.
	peerLibrary string
	onOneNode   []string
	// written is the most that one run wrote, and full holds the places that had no room after a run went wrong.
	written int64
	full    map[blame.Place]bool
	started int // runs
	// problem is why the runs had to stop, if not for an interrupt.
	problem error
}

// do gives the run the exit code of the worst child.
func (c *application) do(ctx context.Context, r *run.Run) error {
	c.places, c.full = map[blame.Place]*site{}, map[blame.Place]bool{}
	c.experiment = experiment.Experiment{
		Repeat: cmp.Or(c.settings.Rounds, experiment.DefaultRepeat), Run: func(t *experiment.Trial) bool { return c.runOnce(ctx, t) },
		Given: &experiment.Trial{Change: experiment.Change{Name: "as given"}, Place: blame.OnDir},
	}
	c.run, r.Files = r, c.tableFile
	c.save()
	defer c.closeSites()
	if c.problem = c.prepare(ctx); c.problem == nil && c.experiment.Reproduce(c.experiment.Repeat) {
		if c.trace(ctx); c.problem == nil && ctx.Err() == nil {
			c.experiment.Compare(c.trials())
		}
	}
	atFault, err := c.conclude(ctx)
	if err == nil {
		c.blame, r.Closing = &atFault, func() { r.View.Line("\n%s\nReports in %s", c.text(atFault), r.OutFolder()) }
	}
	c.save()
	return err
}

func (c *application) trials() (trials []*experiment.Trial) {
	if c.places[blame.OnControl] != nil {
		trials = []*experiment.Trial{{Change: experiment.Change{Name: "as given", Part: experiment.Folder}, Place: blame.OnControl}}
	}
	if t := c.oneClient(); t != nil {
		trials = append(trials, t)
	}
	for _, change := range changesFor(c.library) {
		if c.means(change) {
			trials = append(trials, &experiment.Trial{Change: experiment.Change(change), Place: blame.OnDir})
		}
	}
	return trials
}

func (c *application) conclude(ctx context.Context) (report.Blame, error) {
	dir, control := c.places[blame.OnDir], c.places[blame.OnControl]
	switch dead, _ := errors.AsType[*deadFolder](c.problem); {
	case ctx.Err() != nil:
		return report.Blame{}, context.Cause(ctx)
	case dead != nil && dead.place == blame.OnDir:
		return c.experiment.OwnCallHung(&dead.Spec, dead.Error(), c.calls), nil
	case c.problem != nil:
		return report.Blame{}, c.problem
	}
	atFault := c.experiment.Answer(experiment.Circumstances{
		OneFilesystem: control != nil && sameFilesystem(dir.Described(), control.Described()), FolderUnused: !c.folderUsed,
		DirFull: c.full[blame.OnDir], DirTooSmall: c.tooSmall(dir), ControlTooSmall: control != nil && c.tooSmall(control),
		CheckMount: func(guarantees ...string) *report.Run { return c.checkMount(ctx, guarantees) }, Calls: c.calls,
	})
	if !c.folderUsed && atFault.Layer != string(blame.Undecided) {
		c.notes = append(c.notes, "The command made no file in the folder that it was given. If it names a folder of its own, put "+dirField+" there.")
	}
	for _, workaround := range c.experiment.Remedies() {
		atFault.Settings = append(atFault.Settings, change(workaround).script(c.command, c.ownHints, c.forwards()))
	}
	return atFault, context.Cause(ctx)
}

// tooSmall leaves a tenth for what a filesystem needs beside the data.
func (c *application) tooSmall(at *site) bool {
	return c.full[at.place] || at.Mount.TotalBytes > 0 && c.written > at.Mount.FreeBytes/10*9
}

// checkMount runs the specs that the guarantees rest on.
func (c *application) checkMount(ctx context.Context, guarantees []string) *report.Run {
	c.run.View.Status("pfstest's own specs", 0, 0)
	config := childrun.Inherit(c.settings, func(flag string) bool { return flag == "repeat" || flag == "timeout" })
	config["ranks"] = "2"
	specs := guarantee.Specs(guarantees...)
	if guarantees != nil { // It measures the waits that a remedy gives.
		specs = append(specs, "STALE-01")
	}
	config[runconfig.Dir], config["focus"] = c.folder(blame.OnDir), "^("+strings.Join(specs, "|")+")$"
	c.ownSpecs = runChild(ctx, blame.OnDir, config).Run
	c.run.View.Line("pfstest's own specs, %s: %s", blame.OnDir, c.ownSpecs.Tally())
	return c.ownSpecs
}

// bytesWritten counts those of this process, and of all that it has waited for.
func bytesWritten() int64 {
	self, _ := procfs.Self()
	io, _ := self.IO()
	return int64(io.WChar)
}

// forwards reports whether the launcher is Open MPI's, and so needs -x to pass a variable on.
// It refuses -x if mca_base_env_list is set.
func (c *application) forwards() bool {
	return c.library != nil && c.library.Family == report.OpenMPI && os.Getenv("OMPI_MCA_mca_base_env_list") == ""
}

// runOnce runs the command under pfstest watch, in a new folder.
func (c *application) runOnce(ctx context.Context, t *experiment.Trial) (goOn bool) {
	at := c.places[t.Place]
	c.started++
	folder := filepath.Join(at.Scratch[0], fmt.Sprint("run-", c.started))
	c.run.View.Status(fmt.Sprintf("%s, run %d", cellOf(t), t.Runs+1), 0, 0)
	peer := peerOf(t, folder, at.Scratch)
	config, err := c.config(ctx, t, folder, peer)
	if err == nil {
		err = at.makeFolder(ctx, folder, peer)
	}
	if c.problem = err; err != nil {
		return false
	}
	before := bytesWritten()
	child := runChild(ctx, t.Place, config)
	if c.written = max(c.written, bytesWritten()-before); ctx.Err() != nil {
		return false
	}
	result := worstOf(child.Run)
	if c.started == 1 {
		if c.problem = cannotRun(child, result); c.problem != nil {
			return false
		}
	}
	if t.Part == experiment.Tracing && !c.keepTrace(t, child.Run, child.Refused, !result.Verdict.Passed()) {
		at.removeFolder(ctx, folder, result)
		return false
	}
	if child.Run.Trace = nil; c.peerLibrary != "" { // Its path means nothing to a reader.
		delete(child.Run.Environment, "LD_PRELOAD")
	}
	wrong := t.Record(child.Run, result)
	c.full[t.Place] = c.full[t.Place] || wrong && result.Diagnosis == nil && at.Full(ctx)
	c.library, c.folderUsed = cmp.Or(c.library, child.Run.Library), at.removeFolder(ctx, folder, result) || c.folderUsed
	if wrong {
		c.run.View.Line("%s, run %d: %s", cellOf(t), t.Runs, words.Cut(result.Headline(), 200))
		c.save()
	}
	return true
}

func (c *application) config(ctx context.Context, t *experiment.Trial, folder, peer string) (runconfig.Config, error) {
	s := c.settings
	command, err := withFolder(c.commandOf(t), folder, peer)
	if err != nil {
		return nil, err
	} else if !c.takes(dirField) { // A shell changes to the folder, since chdir may block.
		command = append([]string{"/bin/sh", "-c", `cd "$1" && shift && exec "$@"`, "pfstest", folder}, command...)
	}
	config := runconfig.Config{runconfig.Command: shellquote.Join(command...), runconfig.Dir: folder, "kill-background": "true"}
	// Even the default limits are passed on, so that watch enforces them: a run's files are thrown away in any case.
	for _, flag := range []string{"stall", "timeout", "interface", "ports"} {
		if value := s.Flags.Lookup(flag).Value.String(); value != "" {
			config[flag] = value
		}
	}
	config["failover-wait"] = s.FailoverWait.String() // also if it is 0, where watch's own default is not
	c.placeRanks(config, t, folder, peer)
	for name, value := range t.Env {
		config[runconfig.Env+name] = value
	}
	if own := os.Getenv(hintsVariable); own != "" {
		config[runconfig.Env+hintsVariable] = s.Abs(own)
	}
	if t.Hints == nil {
		return config, nil
	}
	at := c.places[t.Place]
	file := scratch.Staged{
		Path:    filepath.Join(at.Scratch[0], strings.ReplaceAll(t.Name, " ", "-")),
		Content: []byte(hints.Format(hints.Merge(c.ownHints, t.Hints))),
	}
	if config[runconfig.Env+hintsVariable] = file.Path; t.Runs > 0 {
		return config, nil
	}
	return config, at.explain(ctx, run.Change(ctx, at.Site, "write a file of hints", scratch.Stage, file))
}

func (c *application) commandOf(t *experiment.Trial) []string {
	if t.Part == experiment.Placement && c.onOneNode != nil {
		return slices.Clone(c.onOneNode)
	}
	return change(t.Change).applyTo(c.command, c.forwards())
}

func (c *application) takes(field string) bool {
	return slices.ContainsFunc(c.command, func(word string) bool { return strings.Contains(word, field) })
}

// worstOf is one result for a run, which has several if the command is a test suite.
func worstOf(run *report.Run) report.Spec {
	all := slices.DeleteFunc(slices.Concat(run.Problems, run.Specs), func(s report.Spec) bool { return run.Trace != nil && reliance.IsResult(s.ID) })
	if len(all) == 0 {
		return judge.Result(watch.ID, "", judge.Unfinished, "the run left no result")
	}
	weight := func(s report.Spec) int {
		if !s.Verdict.Checked() {
			return -1
		}
		return s.ExitCode(false)
	}
	return slices.MaxFunc(all, func(a, b report.Spec) int { return weight(a) - weight(b) })
}

// cannotRun recognises a command that was not found, which would fail alike in every trial.
func cannotRun(child childrun.Result, result report.Spec) error {
	if (result.ExitStatus == cmdline.CannotRun || result.ExitStatus == cmdline.NotFound) && len(result.Output) > 0 {
		if said, ours := strings.CutPrefix(result.Output[0].Text, "pfstest: "); ours {
			return errors.New("cannot run the command: " + strings.TrimSpace(said))
		}
	}
	if child.Refused != "" {
		return errors.New(child.Refused)
	}
	return nil
}
