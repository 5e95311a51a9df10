package triage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/experiment"
	"github.com/pfstest/pfstest/internal/watch/recorder"
	"github.com/pfstest/pfstest/report"
)

// peerField stands for a run's folder through the second mount.
const peerField = "{peer}"

// trace runs the command as given until one traced run has gone wrong and one right. These runs are
// counted apart from the others, so that whatever tracing changes cannot sway the comparison.
func (c *application) trace(ctx context.Context) {
	given := c.experiment.Given
	c.calls.Promised, c.calls.Apart = c.places[blame.OnDir].Promised(), c.settings.PeerDir != "" || c.spansNodes()
	for _, at := range []struct {
		place blame.Place
		tries int
		got   **report.Trace
	}{{blame.OnDir, max(c.experiment.Repeat, 4*given.Runs), &c.calls.Wrong}, {blame.OnControl, 3, &c.calls.Right}} {
		t := &experiment.Trial{Change: experiment.Change{Name: "traced", Part: experiment.Tracing}, Place: at.place}
		c.traced = append(c.traced, t)
		earlier := c.problem // A dead mount does not stop the run on the control folder.
		for c.places[at.place] != nil && *at.got == nil && t.Runs < at.tries && !c.cannotTrace && c.runOnce(ctx, t) {
		}
		c.problem = cmp.Or(earlier, c.problem)
	}
	for _, t := range c.calls.Traces() {
		if len(t.Unseen) > 0 {
			c.note("The trace did not see %s.", t.Unseen[0])
		}
	}
	if t := c.calls.Wrong; t != nil && t.Clients == 1 && c.settings.PeerDir != "" {
		c.note("The command used one client only. Odd ranks of a launcher are moved to --peer-dir; any other command must take %s.", peerField)
	}
}

// keepTrace reports false for a run that could not be traced.
func (c *application) keepTrace(t *experiment.Trial, run *report.Run, refused string, wrong bool) bool {
	switch {
	case refused != "":
		c.cannotTrace = true
		c.note("The command's calls were not seen: %s", strings.TrimPrefix(refused, "--trace: "))
	case wrong && t.Place == blame.OnDir:
		c.calls.Wrong = run.Trace
	case !wrong && c.calls.Right == nil:
		c.calls.Right = run.Trace
	}
	return !c.cannotTrace
}

func (c *application) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

// means reports whether a change can mean anything to the program, by the calls that it made.
func (c *application) means(ch change) bool {
	if !c.calls.Whole() {
		return true
	}
	return slices.ContainsFunc(c.calls.Traces(), func(t *report.Trace) bool {
		return len(t.Unseen) > 0 || ch.Part == experiment.FileLocking && slices.Contains(t.Uses, "flock") || ch.Part != experiment.FileLocking && t.MPIIO
	})
}

// mostOnOneNode keeps a large job from being run on one node, whose memory it could fill.
var mostOnOneNode = max(runtime.NumCPU(), 8)

// oneClient is the trial with all ranks on one client, or nil if they are there already or cannot be put there.
func (c *application) oneClient() *experiment.Trial {
	t := &experiment.Trial{Change: experiment.Change{Name: "one client", Part: experiment.Placement}, Place: blame.OnDir}
	traced := slices.IndexFunc(c.calls.Traces(), func(t *report.Trace) bool { return t.Clients > 1 })
	switch {
	case !c.spansNodes() && c.settings.PeerDir != "" && (traced >= 0 || !c.calls.Whole()):
		return t
	case !c.spansNodes() || traced < 0:
		return nil
	}
	if seen := c.calls.Traces()[traced]; seen.Ranks > 0 && seen.Ranks <= mostOnOneNode {
		if c.onOneNode = onOneNode(c.command, seen.FirstNode, seen.Ranks, c.library); c.onOneNode != nil {
			return t
		}
	}
	c.note("The ranks were not tried on one client. That takes at most %d of them, and a command that begins with srun or mpiexec.", mostOnOneNode)
	return nil
}

var placementOption = regexp.MustCompile(`^(-[HNwmrf]|-ppn|-np?|--?(hosts?|hostfile|machinefile|nodes|nodelist|ntasks|ntasks-per-node|npernode|map-by|distribution|rankfile))(=.*)?$|^-[Nnw]\d.*$`)

// onOneNode replaces a launcher's options for placing ranks. It returns nil for any other command.
func onOneNode(command []string, node string, ranks int, library *report.Library) []string {
	n := fmt.Sprint(ranks)
	line, name := []string{command[0], "-hosts", node, "-n", n}, filepath.Base(command[0])
	switch {
	case name == "srun":
		line = []string{command[0], "--nodes=1", "--nodelist=" + node, "--overcommit", "--ntasks-per-node=" + n, "-n", n}
	case !cmdline.IsLauncher(name) || !strings.HasPrefix(name, "mpi") || library == nil || slices.Contains(command, ":"):
		return nil
	case library.Family == report.OpenMPI:
		line = []string{command[0], "--host", node + ":" + n, "--oversubscribe", "--bind-to", "none", "-n", n}
	}
	i := 1
	for ; i < len(command) && (strings.HasPrefix(command[i], "-") || cmdline.IsValue(command[:i])); i++ {
		if option := placementOption.FindStringSubmatch(command[i]); option == nil {
			line = append(line, command[i])
		} else if option[1] != "" && option[3] == "" {
			i++
		}
	}
	return append(line, command[min(i, len(command)):]...)
}

// peerOf is a run's folder as its odd ranks see it. Parents has the folder that holds it, through each mount.
func peerOf(t *experiment.Trial, folder string, parents []string) string {
	if t.Part == experiment.Placement {
		return folder
	}
	return filepath.Join(parents[len(parents)-1], filepath.Base(folder))
}

// preparePeer builds the library that moves odd ranks, unless the command takes the second folder itself.
func (c *application) preparePeer() (err error) {
	if c.settings.PeerDir == "" || c.takes(peerField) || c.spansNodes() {
		return nil
	}
	library, err := recorder.PeerLibrary()
	if err == nil {
		c.peerLibrary, err = recorder.Share(library)
	}
	if err != nil {
		return fmt.Errorf("--peer-dir: give the command %s, or else %w", peerField, err)
	}
	return nil
}

// placeRanks adds to a run what its clients and its trace need.
func (c *application) placeRanks(config runconfig.Config, t *experiment.Trial, folder, peer string) {
	if config[runconfig.Env+"PFSTEST_PEER_DIR"] = peer; peer != folder && c.peerLibrary != "" {
		for _, entry := range recorder.Preloading(c.peerLibrary, os.Getenv("LD_PRELOAD")) {
			name, value, _ := strings.Cut(entry, "=")
			config[runconfig.Env+name] = value
		}
	}
	if t.Part == experiment.Tracing {
		if config["trace"] = folder; peer != folder {
			config["peer-dir"] = peer
		}
	}
}
