package report

// Verdict is what one spec found.
type Verdict string

// The verdicts.
const (
	Pass      Verdict = "pass"      // checked, and right
	Slow      Verdict = "slow"      // right and always moving, but past its expected time
	Info      Verdict = "info"      // an INFO spec's observation, which is not judged
	Deviation Verdict = "deviation" // a SHOULD that is broken in a way that the spec tolerates, or a MUST in a way that the contract allows
	Fail      Verdict = "fail"      // wrong bytes, a wrong size or a wrong error
	Hang      Verdict = "hang"      // no rank made progress for the stall time
	Timeout   Verdict = "timeout"   // still making progress at the hard limit
	Crash     Verdict = "crash"     // a rank died unasked
	Error     Verdict = "error"     // pfstest went wrong, or the run met a limit such as a full disk; it says nothing of the filesystem
	Skip      Verdict = "skip"      // the mount or the run lacks something that the spec needs, or the spec never came to its subject
	NotRun    Verdict = "not-run"   // the mount died or the run was stopped; the run then holds an error that says why
)

// Verdicts lists them all, in the order in which summaries show them.
var Verdicts = []Verdict{Pass, Slow, Info, Deviation, Fail, Hang, Timeout, Crash, Error, Skip, NotRun}

// Level is how binding a spec's requirement is.
type Level string

// The levels.
const (
	Must        Level = "MUST"   // a standard or the filesystem's manual requires it; what the spec tolerates is a deviation only if the contract excuses it
	Should      Level = "SHOULD" // HDF5 or an MPI-IO library relies on it; what the spec tolerates is a deviation
	Informative Level = "INFO"   // it is only recorded; what the spec tolerates is info
)

// Exit codes. An interrupted run exits with 128 plus the signal's number.
const (
	ExitOK             = 0 // nothing was wrong, and at least one spec was checked
	ExitFailed         = 1 // a fail, a crash or an error, and no hang
	ExitNothingChecked = 2 // nothing was checked: bad usage, folder or launcher, or every chosen spec was skipped
	ExitHung           = 3 // a hang or a timeout, or a mount that was dead from the start
)

// ExitCode is what the verdict alone would make the run exit with.
func (v Verdict) ExitCode(strict bool) int {
	switch {
	case v == Hang || v == Timeout:
		return ExitHung
	case v == Fail || v == Crash || v == Error || v == Deviation && strict:
		return ExitFailed
	}
	return ExitOK
}

// Passed reports that it was checked, and right.
func (v Verdict) Passed() bool { return v == Pass || v == Slow }

// Checked reports whether the spec ran at all.
func (v Verdict) Checked() bool { return v != Skip && v != NotRun }
