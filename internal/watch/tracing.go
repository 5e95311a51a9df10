package watch

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/history/trace"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/internal/watch/recorder"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Tracing is the flags of a trace. There is none if Folder is "".
type Tracing struct {
	Folder, PeerFolder string
	Limit              int64
	Against            string
}

// The default limit holds 13 million calls on descriptors.
const defaultTraceLimit, leastTraceLimit, mostTraceLimit = 512 << 20, 64 << 10, 64 << 30

// startTrace returns the variables that have the command recorded.
func (w *session) startTrace() (env []string, err error) {
	t := w.Tracing
	if t.Folder == "" {
		return nil, nil
	}
	if w.mount, err = mountOf(w.Settings, t.Against); err != nil {
		return nil, err
	}
	order := recorder.Order{Folders: [2]string{w.Settings.Abs(t.Folder), w.Settings.Abs(t.PeerFolder)}, Limit: t.Limit}
	if order.Library, err = recorder.Library(observe.RankCommand); err == nil {
		w.recording, err = recorder.Start(order)
	}
	if err != nil {
		return nil, fmt.Errorf("--trace: %w", err)
	}
	order.Outer = w.recording.Path
	w.suite.traceOrder = &order
	return w.recording.Environment(), nil
}

// checkTrace returns the results of the trace. Whole is the command's own.
func (w *session) checkTrace(whole *report.Spec, leftRunning bool) []report.Spec {
	own := w.recording.Stop()
	own.Node, own.Command = observe.NodeName(), w.command
	logs, cut := []*trace.Log{own}, own.Cut
	var unseen []string
	var lost []int
	for _, rank := range w.suite.allWrappers() {
		if _, closed := procinfo.Within(time.Second, func() bool { <-rank.closed; return true }); closed && rank.log.Node != "" {
			rank.log.Command, cut = rank.Command, cut || rank.log.Cut
			logs = append(logs, &rank.log)
		} else {
			lost = append(lost, rank.ID.Rank)
		}
	}
	if slices.Sort(lost); lost != nil {
		unseen = append(unseen, words.Ranks(slices.Compact(lost))+", whose watch-rank was ended before it had sent its trace")
	}
	if cut {
		unseen = append(unseen, fmt.Sprintf("what came after the trace was cut off at --trace-limit %s", words.Size(w.Tracing.Limit)))
	}
	if leftRunning {
		unseen = append(unseen, "the rest of what the command left running")
	}
	// Little of what the check keeps is garbage, so the default would only double the memory.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	t := trace.Check(logs, trace.Options{WentWrong: !whole.Verdict.Passed(), Source: recorder.Sources{}.Line})
	t.Folder, t.Unseen, t.Unfinished = w.Settings.Abs(w.Tracing.Folder), append(unseen, t.Unseen...), !whole.Verdict.Passed()
	w.saving.Lock()
	defer w.saving.Unlock()
	w.Results.Trace = t
	return reliance.Judge(t, w.mount)
}

// check refuses flags that make no sense together.
func (t *Tracing) check(given func(flag string) bool) error {
	for _, flag := range []string{"peer-dir", "trace-limit", "against"} {
		if given(flag) && t.Folder == "" {
			return fmt.Errorf("--%s goes with --trace FOLDER", flag)
		}
	}
	if t.Limit = cmp.Or(t.Limit, defaultTraceLimit); t.Limit < leastTraceLimit || t.Limit > mostTraceLimit {
		return fmt.Errorf("--trace-limit must be from %s to %s", words.Size(leastTraceLimit), words.Size(mostTraceLimit))
	} else if given("trace") && (t.Folder == "" || strings.HasPrefix(t.Folder, "-")) {
		return errors.New("--trace takes the folder that the program keeps its files in, as in --trace /lustre/t")
	}
	return nil
}
