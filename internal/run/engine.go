package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/hdf5"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/report"
)

// NewEngine returns the engine that the settings choose.
func NewEngine(s *settings.Settings) (engine.Engine, error) {
	switch {
	case s.Engine == settings.HDF5Engine:
		return hdf5.New(s)
	case s.H5CC != "" || s.MPI.Component == settings.NoMPIIO:
		return nil, errors.New("--h5cc and --mpi-io none need --engine hdf5")
	case s.Engine == settings.MPIEngine:
		return mpiio.New(s)
	case s.MPI != settings.MPI{}:
		return nil, errors.New("--mpicc, --mpiexec and --mpi-io need --engine mpi")
	}
	return engine.Own{}, nil
}

// PrepareEngine readies the run's engine, and describes its library if it has one.
func (s *Site) PrepareEngine(ctx context.Context) (_ *report.Library, err error) {
	if s.engine, err = NewEngine(s.Settings); err != nil {
		return nil, err
	}
	s.Library, err = s.engine.Prepare(s.ForEngine(ctx))
	return s.Library, err
}

// ForEngine is the site as engines and their helpers see it.
func (s *Site) ForEngine(ctx context.Context) engine.Site {
	site := engine.Site{Base: s.Base, Scratch: s.Scratch[0], LocalFolder: func() (string, error) { return s.makeLocalFolder(ctx) }}
	for _, node := range s.Agents.AllRanks() {
		site.Hosts = append(site.Hosts, s.Agents.Nodes[node].Name)
	}
	site.Run = func(what string, task wire.Task, ranks int) (map[int]wire.Outcome, error) {
		failure := &TaskError{Spec: report.Spec{ID: "RUN", Text: what, Verdict: report.Error}}
		job := s.Agents.Start(task, s.Agents.AllRanks()[:ranks], false)
		finished := s.supervise(ctx, job, s.limits(what, s.scaled(s.Timeout)), &failure.Spec)
		if s.end(job, &failure.Spec); !finished {
			return nil, failure
		}
		return job.Outcomes(), nil
	}
	return site
}

// matchUpstream says of a spec that went wrong under a library whether that bug has been reported.
func matchUpstream(library *report.Library, result *report.Spec) {
	if library == nil || !slices.Contains([]report.Verdict{report.Fail, report.Crash, report.Hang, report.Timeout}, result.Verdict) {
		return
	}
	features := []string{result.ID, string(result.Verdict)}
	if result.Finding != nil {
		features = append(features, string(result.Finding.Kind))
	}
	// The table describes what specs find under the MPI engine, where they make other calls than under HDF5.
	if library.HDF5 == "" && (result.Diagnosis == nil || result.Diagnosis.Cause != report.CauseFilesystem) {
		result.Facts = append(result.Facts, knownbugs.Fact(*library, features...))
	}
}

// makeLocalFolder keeps the compiler and the launcher off the mount, whose faults must not reach them.
func (s *Site) makeLocalFolder(ctx context.Context) (string, error) {
	if s.localFolder != "" {
		return s.localFolder, nil
	}
	s.localFolder = filepath.Join(s.Abs(os.TempDir()), scratch.NewName())
	order := scratch.Order{Path: s.localFolder, Owner: scratch.Self(s.localFolder)}
	problems, err := RunTask(ctx, s, "make a local folder for the MPI library", scratch.Make, order, s.OneRank())
	if err == nil && problems[0] != "" {
		s.localFolder, err = "", fmt.Errorf("the MPI engine needs a local folder, which TMPDIR names: %s", problems[0])
	}
	return s.localFolder, err
}

func (s *Site) removeLocalFolder() {
	if s.localFolder == "" {
		return
	}
	const what = "remove the MPI library's local folder"
	problems, err := runTask(context.Background(), s, what, scratch.Remove, s.localFolder, s.OneRank(), s.briefLimits(what))
	if err != nil || problems[0] != "" {
		s.View.Line("%s may be left: remove it later with pfstest clean", s.localFolder)
	}
}
