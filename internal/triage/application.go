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

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// dirField stands for a run's folder in the command. Without it, that is the working folder.
const dirField = "{dir}"

var dirPattern = regexp.MustCompile(regexp.QuoteMeta(dirField))

// commandFlags are those of triage's flags that apply to a user's command.
var commandFlags = []string{"repeat", "control", "stall", "timeout", "failover-wait", "fstype", "interface", "ports", "out", "junit-dialect"}

// application is one triage of a user's command.
type application struct {
	session
	command []string

	blame      *report.Blame // nil until the end
	places     map[Place]*site
	experiment experiment
	library    *report.Library // nil until a run has shown it
	ownHints   map[string]string
	notes      []string
	folderUsed bool
	started    int // runs
	// problem is why the runs had to stop, if not for an interrupt.
	problem error
}

// do gives the run the exit code of the worst child.
func (c *application) do(ctx context.Context, r *run.Run) error {
	c.places = map[Place]*site{}
	c.experiment = experiment{
		repeat: cmp.Or(c.settings.Rounds, defaultRepeat), run: func(t *trial) bool { return c.runOnce(ctx, t) },
		given: &trial{change: change{name: "as given"}, place: OnDir},
	}
	c.run, r.Files = r, c.tableFile
	c.save()
	defer c.closeSites()
	if c.problem = c.prepare(ctx); c.problem == nil && c.experiment.reproduce(c.experiment.repeat) {
		c.experiment.compare(c.trials())
	}
	atFault, err := c.conclude(ctx)
	if err == nil {
		c.blame, r.Closing = &atFault, func() { r.View.Line("\n%s\nReports in %s", c.text(atFault), r.OutFolder()) }
	}
	c.save()
	return err
}

func (c *application) trials() (trials []*trial) {
	if c.places[OnControl] != nil {
		trials = []*trial{{change: change{name: "as given", part: folder}, place: OnControl}}
	}
	for _, change := range changesFor(c.library) {
		trials = append(trials, &trial{change: change, place: OnDir})
	}
	return trials
}

func (c *application) conclude(ctx context.Context) (report.Blame, error) {
	e, dir, control := &c.experiment, c.places[OnDir], c.places[OnControl]
	var a answer
	switch dead, _ := errors.AsType[*deadFolder](c.problem); {
	case ctx.Err() != nil:
		return report.Blame{}, context.Cause(ctx)
	case dead != nil && dead.place == OnDir:
		a = answer{blame: blame.Filesystem, reason: dead.Error(), certainty: string(report.Sure) + ": pfstest's own call did not return, with no MPI library"}
	case c.problem != nil:
		return report.Blame{}, c.problem
	default:
		one := control != nil && sameFilesystem(dir.Described(), control.Described())
		a = e.answer(circumstances{oneFilesystem: one, folderUnused: !c.folderUsed})
		if !c.folderUsed && a.blame != blame.Undecided {
			c.notes = append(c.notes, "The command made no file in the folder that it was given. If it names a folder of its own, put "+dirField+" there.")
		}
	}
	atFault := report.Blame{Layer: string(a.blame), Text: a.text(), Reason: a.reason, Certainty: a.certainty}
	for _, workaround := range e.workarounds() {
		if e.chance(workaround) <= likelyChance && !e.vanished && c.problem == nil {
			atFault.Settings = append(atFault.Settings, workaround.script(c.command, c.ownHints, c.forwards()))
		}
	}
	return atFault, nil
}

// forwards reports whether the launcher is Open MPI's, and so needs -x to pass a variable on.
// It refuses -x if mca_base_env_list is set.
func (c *application) forwards() bool {
	return c.library != nil && c.library.Family == report.OpenMPI && os.Getenv("OMPI_MCA_mca_base_env_list") == ""
}

// runOnce runs the command under pfstest watch, in a new folder.
func (c *application) runOnce(ctx context.Context, t *trial) (goOn bool) {
	at := c.places[t.place]
	c.started++
	folder := filepath.Join(at.Scratch[0], fmt.Sprint("run-", c.started))
	c.run.View.Status(fmt.Sprintf("%s, run %d", t.cell(), t.runs+1), 0, 0)
	config, err := c.config(ctx, t, folder)
	if err == nil {
		err = at.makeFolder(ctx, folder)
	}
	if c.problem = err; err != nil {
		return false
	}
	child := runChild(ctx, t.place, config)
	if ctx.Err() != nil {
		return false
	}
	result := worstOf(child.Run)
	if c.started == 1 {
		if c.problem = cannotRun(child, result); c.problem != nil {
			return false
		}
	}
	c.library, c.folderUsed = cmp.Or(c.library, child.Run.Library), at.removeFolder(ctx, folder, result) || c.folderUsed
	t.record(child.Run, result)
	if symptomOf(&result) != "" {
		c.run.View.Line("%s, run %d: %s", t.cell(), t.runs, words.Cut(result.Headline(), 200))
		c.save()
	}
	return true
}

func (c *application) config(ctx context.Context, t *trial, folder string) (runconfig.Config, error) {
	s, command := c.settings, t.applyTo(c.command, c.forwards())
	if c.takesDir() {
		var err error
		if command, err = withFolder(command, folder); err != nil {
			return nil, err
		}
	} else { // A shell changes to the folder, since chdir may block.
		command = append([]string{"/bin/sh", "-c", `cd "$1" && shift && exec "$@"`, "pfstest", folder}, command...)
	}
	config := runconfig.Config{runconfig.Command: shellquote.Join(command...), runconfig.Dir: folder, "kill-background": "true"}
	// Even the default limits are passed on, so that watch enforces them: a run's files are thrown away in any case.
	for _, flag := range []string{"stall", "timeout", "failover-wait", "interface", "ports"} {
		if value := s.Flags.Lookup(flag).Value.String(); value != "" {
			config[flag] = value
		}
	}
	for name, value := range t.env {
		config[runconfig.Env+name] = value
	}
	if own := os.Getenv(hintsVariable); own != "" {
		config[runconfig.Env+hintsVariable] = s.Abs(own)
	}
	if t.hints == nil {
		return config, nil
	}
	at := c.places[t.place]
	file := scratch.Staged{
		Path:    filepath.Join(at.Scratch[0], strings.ReplaceAll(t.name, " ", "-")),
		Content: []byte(hints.Format(hints.Merge(c.ownHints, t.hints))),
	}
	if config[runconfig.Env+hintsVariable] = file.Path; t.runs > 0 {
		return config, nil
	}
	return config, at.explain(ctx, run.Change(ctx, at.Site, "write a file of hints", scratch.Stage, file))
}

func (c *application) takesDir() bool {
	return slices.ContainsFunc(c.command, func(word string) bool { return strings.Contains(word, dirField) })
}

// worstOf is one result for a run, which has several if the command is a test suite.
func worstOf(run *report.Run) report.Spec {
	all := slices.Concat(run.Problems, run.Specs)
	if len(all) == 0 {
		return report.Spec{Verdict: report.Error, Summary: "the run left no result"}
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
