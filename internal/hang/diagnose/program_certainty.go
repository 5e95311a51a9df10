package diagnose

import (
	"slices"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/report"
)

// setCertainty says how sure it is that the job will never go on. Any sign of work makes it unsure,
// and so does anything that may yet end the wait.
func (f *ProgramFinding) setCertainty(subjects []Process, s Program) {
	culprit := f.culprits[0]
	blocked := culprit.Condition == native.InFileCall || culprit.Condition == native.Stopped
	working := pick(subjects, func(p Process) bool { return p.Condition.MayBeWorking() && (p.Condition != native.Opaque || !blocked) })
	waking := pick(subjects, func(p Process) bool { return in(native.InFileCall, native.BehindLock)(p) && !s.quiet(p) })
	fresh := pick(subjects, func(p Process) bool { return p.SeenOnce })
	blind := pick(subjects, in(native.Opaque))
	timed, held := s.timed(), pick(subjects, func(p Process) bool { return s.heldFromOutside(p, subjects) })
	if culprit.Condition == native.InFileCall { // no other process can end that wait
		timed, held = nil, nil
	}

	f.Certainty = report.Unsure
	switch {
	case f.unseen != "":
		f.Reason = f.unseen + " cannot be seen from here, and may be working"
	case len(working) > 0:
		f.Reason = who(pick(working, in(working[0].Condition))) + " " + working[0].doubt()
	case len(waking) > 0:
		f.Reason = who(waking) + " woke in the filesystem lately, which may only be slow"
	case len(timed) > 0:
		f.Reason = who(timed) + verb(timed, " is", " are") + " in a timed wait that has not run out"
	case len(fresh) > 0:
		f.Reason = who(fresh) + " could be inspected only once"
	case len(held) > 0 && !s.StallIsLimit:
		f.Reason = "something outside the job may release " + who(held) + "; --stall, if given, ends such a job"
	case s.Still < s.FailoverWait && slices.ContainsFunc(subjects, s.waitsForServer):
		f.Failover, f.Reason = true, "a server may be failing over"
	case len(blind) > 0:
		f.Certainty, f.Reason = report.Likely, who(blind)+" "+blind[0].doubt()
	case blocked:
		f.Certainty, f.Reason = report.Sure, "the kernel shows that it has not run, and no other process is working"
	default:
		f.Certainty, f.Reason = report.Likely, culprit.doubt()
	}
}

// timed lists the processes whose timers may restart the job's work. A launcher's or a harness's timer can only end the job.
func (s Program) timed() []Process {
	ranked := slices.ContainsFunc(s.Processes, hasRank)
	return pick(s.Processes, func(p Process) bool {
		supervises := p.Parent && (cmdline.Wraps(p.Name) || cmdline.IsLauncher(p.Name) || cmdline.IsRunner(p.Name))
		return p.Waker == native.Timer && !supervises && (hasRank(p) || !ranked)
	})
}

// heldFromOutside reports a wait that someone outside the job may end. A job that is
// stopped whole, or by a debugger, is paused. One rank that is stopped by itself is a fault.
func (s Program) heldFromOutside(p Process, subjects []Process) bool {
	if p.Condition == native.Stopped {
		return p.Thread.State == "t" || !slices.ContainsFunc(subjects, in(native.WaitsInMPI, native.Opaque))
	}
	return p.Waker == native.Outside || p.Condition == native.Silent || p.Condition == native.BehindLock && !s.holdsLock(p)
}

func (s Program) waitsForServer(p Process) bool {
	return in(native.InFileCall, native.InKernel)(p) || p.Condition == native.BehindLock && !s.holdsLock(p)
}

// holdsLock reports whether the job itself has a lock on the file that a process waits for.
func (s Program) holdsLock(waiter Process) bool {
	return slices.ContainsFunc(s.Processes, func(p Process) bool {
		return slices.Contains(p.Holds, waiter.Call.File) && (p.PID != waiter.PID || p.Node != waiter.Node)
	})
}
