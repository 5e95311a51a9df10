package model

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// FirstExcuse returns the first result that Excuse covers, or nil.
func FirstExcuse(h history.History) *Violation {
	full := false
	for _, e := range h {
		for _, result := range e.Results {
			if f := Excuse(e.Step, result.Errno, full); f != nil {
				f.Step = e.Number - 1
				return f
			}
			full = full || e.Call == program.Fill
		}
	}
	return nil
}

var (
	refusals = []unix.Errno{unix.EOPNOTSUPP, unix.ENOSYS, unix.EINVAL, unix.EPERM, unix.ENOTTY, unix.EXDEV}
	// neverInvalid are optional calls whose manual pages give EINVAL only for arguments that no program has.
	neverInvalid = []program.Call{
		program.CopyRange, program.Reserve, program.ZeroRange, program.ZeroInside, program.Link, program.LinkMany, program.Symlink, program.Mkfifo, program.RemoveXattr, program.ListXattr,
	}
	// countLimits are those that a program meets by being large.
	countLimits = map[unix.Errno]string{
		unix.EFBIG: "the mount or ulimit -f allows no file so large", unix.EMLINK: "the mount allows no more links", unix.ENOLCK: "the mount allows no more locks",
		unix.EAGAIN: judge.Limit(unix.EAGAIN),
	}
)

// Excuse returns a finding for an error that is no fault of the mount, and after which the history cannot be judged.
// Full says that the volume was filled on purpose, so that a lack of room is a result like any other.
func Excuse(step *program.Step, errno unix.Errno, full bool) *Violation {
	f := judge.Finding{Call: string(step.Call), Errno: errno}
	switch {
	case errno == 0 || full && slices.Contains(noRoom, errno), errno == unix.EINVAL && slices.Contains(neverInvalid, step.Call):
		return nil
	case f.Limit() != "" || errno == unix.EFBIG, errno == unix.EMLINK && step.Call == program.LinkMany,
		errno == unix.ENOLCK && step.Count > 1, errno == unix.EAGAIN && step.Call == program.Fork:
		f.Kind = judge.Environment
	case step.Call.Describe().Optional && slices.Contains(refusals, errno), step.To != "" && errno == unix.EXDEV,
		step.Call.Class() == program.Allocates && errno == unix.EOPNOTSUPP: // one part of a layout may refuse what another takes
		f.Kind = judge.Unmet
	default:
		return nil
	}
	return &Violation{Finding: f}
}
