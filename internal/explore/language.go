// Package explore runs generated programs on a mount for a given time. It
// shrinks each finding, reports each cause once, and writes the reproducers.
// What a program is depends on its Language, and a Runner runs it.
package explore

import (
	"context"
	"errors"
	"time"

	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Language is one kind of program. It is pure. P is a plain value that suits encoding/json, since it is what a saved program holds.
type Language[P any] interface {
	// Validate says why a program from a file cannot be run here.
	Validate(p P) error
	// Smaller lists valid programs that are each one change simpler than p,
	// the boldest change first. No chain of such changes may be endless.
	Smaller(p P, f *Failure) []P
	// Traits names what is unusual in p, in a fixed order, with words fit for a
	// file's name: "direct", "resized-type". The symptom and the traits of a
	// shrunk program are the name of its cause. That cause may then account for
	// any finding with the same symptom and at least those traits.
	Traits(p P, f *Failure) []string
	// Steps words p for a report, one line for each step. It may leave out those after the finding.
	Steps(p P, f *Failure) []string
	// Reproducer is p as a C file. Comment holds the lines about the finding and
	// the system for its first comment, to which the engine adds how to run it.
	// The file should try p that many times before it exits with 0.
	Reproducer(p P, f *Failure, comment []string, tries int) string
}

// Runner runs a language's programs on a site, and checks them against the language's model.
type Runner[P any] interface {
	// Language is as the site's limits have shaped it.
	Language() Language[P]
	// Generate returns new programs, about as many as one job should run.
	Generate() []P
	// Run runs a batch's programs in order, each on new files, and returns an
	// entry for each that it ran: nil if nothing was wrong. It runs at least
	// one. A hang or a crash is the last entry, made by Stuck, and not an error.
	// An error, such as a full disk, ends the exploration.
	Run(ctx context.Context, batch Batch[P]) ([]*Failure, error)
	// Found is told of each new cause, once it is shrunk. It may run controls, and
	// should steer Generate away from programs with those traits.
	Found(ctx context.Context, p P, f *Failure, traits []string, rate shrink.Rate) error
	// Clients numbers the site's clients that p runs on, in an order that follows from p.
	Clients(p P) []int
	// Place has p run on others in their place, until undo is called. Undo is nil if it cannot.
	Place(p P, clients []int) (undo func())
	// Coverage says what has been tried so far, and what has not.
	Coverage() []report.Fact
	// Close ends any processes that Run has left running.
	Close()
}

// Learner is a Runner whose generator can go on from what an earlier run has covered.
type Learner interface {
	// Memory and Recall pass that as JSON.
	Memory() ([]byte, error)
	Recall([]byte) error
}

// Disturber is a Runner that brings about an outage in each batch, which makes batches slow and few.
// It runs all programs of a batch at once, so any entry may be a finding.
type Disturber[P any] interface {
	// Undisturbed is a program without its outage. Batches of those are neither slow nor few.
	Undisturbed(p P) P
	// BatchTime is how long the next batch may take.
	BatchTime() time.Duration
	// Outages counts those that were brought about.
	Outages() int
	// Findings are about the outages as a whole, such as that none was felt.
	Findings() []judge.Finding
}

// Batch is the work of one job.
type Batch[P any] struct {
	Programs []P
	// UntilFound ends the batch after the first program with a finding.
	UntilFound bool
	// Limit is the time after which no further program should begin.
	Limit time.Duration
	// End, unless it is zero, is when a program that is under way should be given up.
	End time.Time
	// Title is for the status line.
	Title string
	// Stall, if set, replaces --stall. It is set once a hang is known, since others are then likely to be that one again.
	Stall time.Duration
	// New says that the programs come from Generate, and so count as coverage.
	New bool
	// Fresh asks for processes that have run no other program, where that could
	// matter. It is set for a replay, and to measure a shrunk program.
	Fresh bool
}

// NotJudged is the entry of a program that did not run to its end, for lack of time or because the mount refuses one of its calls.
var NotJudged = &Failure{}

// Rare is the one trait of a finding that did not show again.
const Rare = "rare"

// Failure is what was wrong with one run of a program.
type Failure struct {
	// Symptom is the kind of wrong result, in words fit for a file's name:
	// "zeros", "wrong-size", "hang". Shrinking keeps it the same.
	Symptom string
	// Circumstances, if the language gives any, tell findings of one symptom apart before they are shrunk, as by the call that came before.
	// A known cause accounts for a finding in new circumstances only once that has been shrunk to it.
	Circumstances string
	// Expected and Seen are one line each.
	Expected, Seen string
	// Result has the verdict, the summary and any evidence. The exploration adds
	// the id, the steps, the rate and the files.
	Result report.Spec
	// Late says that the program was ended before --stall, so that it only suggests a hang.
	Late bool
	// Undisturbed says that no outage had come into the program.
	Undisturbed bool
	// EndsJob says that the processes had to be started again, though none hung or crashed.
	EndsJob bool
	// Slow says that the program takes about as long as a launch, or longer.
	Slow bool
	// LosesData says that a library stored or returned wrong data, and gave no error.
	LosesData bool
	// Earlier has the traits of the programs that ran before in the same processes, for a crash that none of them gave by itself.
	Earlier [][]string
	// Detail is the engine's own.
	Detail any

	onlyWith string // the client that it needs, if controls have shown one
}

// Stuck makes a finding of a job that hung or crashed. A lost node is no finding, but an error.
func Stuck(err error) (f *Failure, ok bool) {
	failed, ok := errors.AsType[*run.TaskError](err)
	if !ok || blame.Of(&failed.Spec) == blame.Environment || failed.Diagnosis == nil && failed.Verdict != report.Crash {
		return nil, false
	}
	f = &Failure{Symptom: Hang, Expected: "every call returns", Seen: failed.Summary, Result: failed.Spec}
	if failed.Verdict == report.Crash {
		f.Symptom = Crash
	}
	return f, true
}

// The symptoms of a job that did not end.
const (
	Hang  = "hang"
	Crash = "crash"
)

// Stuck reports a hang or a crash.
func (f *Failure) Stuck() bool { return f.Symptom == Hang || f.Symptom == Crash }

// Costly reports a finding that takes a stall time, a launch or as long each time that it shows.
func (f *Failure) Costly() bool { return f.Stuck() || f.EndsJob || f.Slow }

// cutOff reports the error of a client whose daemon has died.
func (f *Failure) cutOff() bool {
	return f.refused() && (f.Result.Finding.Errno == "ENOTCONN" || f.Result.Finding.Errno == "ECONNABORTED")
}

// refused reports an error from a call.
func (f *Failure) refused() bool {
	return f.Result.Finding != nil && f.Result.Finding.Kind == report.Refusal
}
