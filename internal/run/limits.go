package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// LeastFree is the room that a run needs, and so what a spec may use unless it states a need.
const LeastFree = 32 << 20

// The kernel counts threads against ulimit -u. These are about what the
// coordinator with its helpers, and each rank, take at the least.
const (
	ownThreads     = 24
	threadsPerRank = 6
)

// checkProcessLimit refuses a local run that cannot fit, since a Go process that is denied a thread dies at once.
func checkProcessLimit(ranks int) error {
	var limit unix.Rlimit
	need := uint64(ownThreads + threadsPerRank*ranks)
	if os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &limit) == nil && limit.Cur < need {
		return fmt.Errorf("the limit on processes (ulimit -u) is %d, and this run needs about %d, as threads count too: raise it, or give fewer --ranks", limit.Cur, need)
	}
	return nil
}

// blameLimit attributes a result to a limit of the environment, which says nothing of the filesystem.
func (s *Site) blameLimit(errno unix.Errno, result *report.Spec) {
	s.limitMet, result.Diagnosis = errno, nil
	result.Facts = slices.DeleteFunc(result.Facts, func(f report.Fact) bool { return f.Label == "our side" })
	judge.Record(result, judge.Finding{Kind: judge.Environment, Errno: errno, Text: judge.Limit(errno) + ": " + result.Summary})
}

// blameProcessLimit is blameLimit for a process that could not start or go on. The
// next spec needs as many processes, so the run stops, unless only memory was short.
func (s *Site) blameProcessLimit(errno unix.Errno, result *report.Spec) {
	if s.blameLimit(errno, result); errno != unix.ENOMEM {
		s.dead = judge.Limit(errno)
	}
}

// room is what the first node that cannot write a new file finds, or else the first node.
func (s *Site) room(ctx context.Context) (room scratch.Room, known bool) {
	rooms, err := RunTask(ctx, s, scratch.CheckRoom, s.Scratch[0], s.choreJob("check that the filesystem has room", s.Agents.OnePerNode()))
	s.keepHang(ctx, err)
	for i := range rooms {
		if i == 0 || room.Limit == 0 && rooms[i].Limit != 0 {
			room = rooms[i]
		}
	}
	return room, rooms != nil
}

// Full reports that the disk or the quota has no room for a small file.
func (s *Site) Full(ctx context.Context) bool {
	room, _ := s.room(ctx)
	return room.Limit == unix.ENOSPC || room.Limit == unix.EDQUOT
}

// LookForLimit is for a spec that has gone wrong, while its files are still there. A full
// disk often shows without its errno: as SIGBUS in a mapping, as a short count from
// an MPI library, or as data that a client could not write back.
func (s *Site) LookForLimit(ctx context.Context, decisive judge.Finding, result *report.Spec) {
	if decisive.Kind == judge.Environment {
		s.limitMet = decisive.Errno
		return
	}
	inFilesystem := result.Diagnosis != nil && result.Diagnosis.Cause == report.CauseFilesystem
	if result.Verdict.ExitCode(true) == report.ExitOK || decisive.Kind == report.Junk || inFilesystem || s.limitMet != 0 || s.dead != "" {
		return
	}
	switch room, _ := s.room(ctx); {
	case room.Limit == 0:
	// A limit is no excuse for a hang. A mount that turned read-only may have done so because of the fault.
	case result.Diagnosis != nil, room.Limit == unix.EROFS && result.Verdict != report.Error:
		s.limitMet = room.Limit
		result.Add("limit", "%s, which may be the cause or an effect", judge.Limit(room.Limit))
	default:
		s.blameLimit(room.Limit, result)
	}
}

// stopAtLastingLimit ends the run if there is no room even without a spec's files.
// Every later spec would only repeat the message.
func (s *Site) stopAtLastingLimit(ctx context.Context) (stopped bool) {
	room, known := s.room(ctx)
	if known && room.Limit == 0 && s.tooFull(room.FreeBytes) {
		room.Limit = unix.ENOSPC
	}
	if room.Limit != 0 {
		s.dead = judge.Limit(room.Limit)
	}
	return room.Limit != 0
}

// RoomForPrograms is what generated programs may hold on disk: --max-bytes or else the usual, within a quarter of the free space.
func (s *Site) RoomForPrograms(usual int64) int64 {
	if s.Mount.TotalBytes == 0 { // The mount does not say.
		return cmp.Or(s.MaxBytes, usual)
	}
	return min(cmp.Or(s.MaxBytes, usual), s.Mount.FreeBytes/4)
}

func (s *Site) tooFull(free int64) bool {
	return s.Mount.TotalBytes > 0 && free < LeastFree && s.MaxBytes == 0 && !s.MayFill
}

// RemoveFolder removes a folder of the scratch folder, and checks the mount if that fails.
func (r *Run) RemoveFolder(ctx context.Context, name string) {
	what := "remove the files of " + name
	err := Change(ctx, r.Site, what, scratch.Remove, filepath.Join(r.Site.Scratch[0], name))
	if failed, ok := errors.AsType[*TaskError](err); ok {
		r.Site.CheckMount(ctx, &failed.Spec)
		r.AddProblem(failed.Spec)
	} else if err != nil && !r.Site.stopAtLastingLimit(ctx) {
		// On a mount that still works this is no verdict: Close tries again.
		problem := NewTaskError(what, judge.Unfinished, err.Error()).Spec
		if r.Site.CheckMount(ctx, &problem) != "" {
			r.AddProblem(problem)
		}
	}
}
