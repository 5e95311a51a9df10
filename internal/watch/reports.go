package watch

import (
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

// conclude completes the results, and shows those that have not been shown.
func (w *session) conclude(how ending, whole report.Spec) {
	s := w.suite
	s.mu.Lock()
	loaded := slices.Clone(s.loaded)
	if how == exited {
		s.root.inFilesystem.ended = s.root.inFilesystem.started.Add(time.Duration(whole.Seconds * float64(time.Second)))
		judgeExit(&whole, "the command", s.tree.Status(), s.root.inFilesystem.slow(w.Settings.Stall))
	}
	s.mu.Unlock()
	libraries := s.tree.Libraries(loaded)
	if text, dropped := w.output.last(); text != "" {
		whole.Output = []report.Output{{Rank: native.NoRank, Text: text, Dropped: dropped}}
	}
	if whole.Verdict != report.Pass {
		whole.Repeat = w.repeat(w.command)
	}

	var traced []report.Spec
	if w.recording != nil {
		w.save(whole) // The check may take a while.
		traced = w.checkTrace(&whole, how == exited && len(s.tree.All()) > 0)
	}

	w.saving.Lock()
	defer w.saving.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Results.Specs, w.Results.Library = append(w.allResults(whole), traced...), libraryOf(libraries)
	for i := range w.Results.Specs {
		result := &w.Results.Specs[i]
		if result.ID == ID && result.ExitCode(false) == report.ExitFailed && len(libraries) > 0 {
			result.Add("libraries", "%s", strings.Join(observe.Describe(libraries), "\n"))
		}
		shown := *result
		shown.Output = nil // the command has shown it
		if slices.ContainsFunc(w.terminations, func(x *termination) bool { return x.shown && x.Diagnosis == result.Diagnosis }) {
			shown.Diagnosis, shown.Facts, shown.Repeat = nil, nil, ""
		}
		w.View.Result(&shown)
	}
}

// libraryOf returns nil if no MPI library was seen.
func libraryOf(libraries []observe.Library) *report.Library {
	var found report.Library
	for _, library := range slices.Backward(libraries) {
		switch version := library.Version; {
		case strings.HasPrefix(version, "HDF5"):
			found.HDF5 = version
		case strings.HasPrefix(version, "Open MPI"):
			found.Version, found.Family = version, report.OpenMPI
		case strings.Contains(version, "PI"): // MPICH, MVAPICH and Intel MPI
			found.Version, found.Family = version, ""
		}
	}
	if found.Version == "" {
		return nil
	}
	return &found
}

func (w *session) noteNodes(nodes []report.Node) {
	w.saving.Lock()
	defer w.saving.Unlock()
	if w.Results.Nodes == nil {
		w.Results.Nodes = nodes
	}
}

// save writes the results of the tests so far, and any others.
func (w *session) save(others ...report.Spec) {
	w.saving.Lock()
	defer w.saving.Unlock()
	w.suite.mu.Lock()
	w.Results.Specs = append(w.testResults(false), others...)
	w.suite.mu.Unlock()
	w.Save()
}
