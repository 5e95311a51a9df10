package specs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// readersAudited bounds the questions to the journals when thousands of ranks
// see the same thing. The readers are taken from all over the run.
const readersAudited = 16

// observations are what the ranks of a spec's phases saw.
type observations struct {
	findings []catalogue.Observation
	notes    []string
	took     time.Duration
	// stopped says that a rank ended the spec, and usedEngine that one opened a file collectively.
	stopped, usedEngine bool
	// byWatchdog says that the verdict is the watchdog's, and not the judge's.
	byWatchdog bool
	stoppedIn  catalogue.Case
}

// collect takes in what the ranks of one phase found, while their journals can still be asked.
func (s *runner) collect(job *jobs.Job, seen *observations, result *report.Spec) {
	outcomes := job.Outcomes()
	var found [][]catalogue.Observation
	var readers []int
	for _, rank := range slices.Sorted(maps.Keys(outcomes)) {
		outcome := outcomes[rank]
		if outcome.EndsJob() && rank != job.Stopper().Rank {
			continue // it may only have suffered from what stopped the first
		}
		findings, err := catalogue.Task.Output(outcome)
		if err != nil {
			findings.Found = []catalogue.Observation{{Finding: judge.Finding{Kind: judge.Harness}, Summary: "its findings cannot be read: " + err.Error()}}
		}
		seen.notes, result.Hints = appendNew(seen.notes, findings.Notes), appendNew(result.Hints, findings.Hints)
		seen.usedEngine = seen.usedEngine || findings.Collective
		switch {
		case outcome.Ending == wire.Stopped:
			seen.stopped, seen.stoppedIn, seen.findings = true, findings.Case, append(seen.findings, s.complete(job, rank, findings.Found)...)
		case len(findings.Found) > 0:
			found, readers = append(found, findings.Found), append(readers, rank)
		}
	}
	for i := 0; i < len(readers); i += 1 + (len(readers)-1)/readersAudited {
		seen.findings = append(seen.findings, s.complete(job, readers[i], found[i])...)
	}
}

func appendNew[T comparable](known, more []T) []T {
	for _, item := range more {
		if !slices.Contains(known, item) {
			known = append(known, item)
		}
	}
	return known
}

// complete adds to a rank's findings what only the coordinator knows: names of nodes, and the journals' evidence.
func (s *runner) complete(job *jobs.Job, rank int, findings []catalogue.Observation) []catalogue.Observation {
	for i := range findings {
		f := &findings[i]
		if verdict := judge.Verdict(f.Kind); verdict == report.Fail || verdict == report.Error {
			f.Summary = fmt.Sprintf("rank %d on %s: %s", rank, job.NodeName(rank), f.Summary)
		}
		if f.Query == nil {
			continue
		}
		side := journal.Side{Text: "not known: a node did not answer", Writer: -1}
		if answers, all := job.Audit(*f.Query); all {
			side, f.Programs = journal.Blame(*f.Query, answers), journal.Programs(*f.Query, answers)
			if f.Crossed != judge.AfterOutage {
				journal.Qualify(&f.Finding, *f.Query, answers, s.ClientOf)
			}
		}
		if f.Wrong != nil {
			describeWrongData(job, f, side)
		}
	}
	for i := range findings {
		s.locateFinding(job, rank, &findings[i])
	}
	return findings
}

// describeWrongData names the writer and the reader, and says on which side of the system call the fault is.
func describeWrongData(job *jobs.Job, f *catalogue.Observation, side journal.Side) {
	wrong, first := f.Wrong, &f.Wrong.Ranges[0]
	if first.Writer < 0 && f.Query.Want != 0 {
		first.Writer = side.Writer
	}
	who := ""
	if first.Writer >= 0 {
		who = fmt.Sprintf(", written by rank %d on %s", first.Writer, job.NodeName(first.Writer))
	}
	f.Summary = fmt.Sprintf("%s at offset %d of %s%s, read by rank %d on %s: %s",
		words.Bytes(first.Length), first.Offset, wrong.File, who, wrong.Reader, job.NodeName(wrong.Reader), first.Found)
	var facts []report.Fact
	if more := len(wrong.Ranges) - 1 + wrong.More; more > 0 {
		facts = append(facts, report.Fact{Label: "also", Text: words.Count(more, "more range") + " wrong"})
	}
	f.Facts = slices.Concat(facts, []report.Fact{{Label: "our side", Text: side.Text}}, f.Facts)
	if side.Ours {
		f.Kind = judge.Harness
	}
}

// rule has the judge decide, and writes its verdict and grounds into the result.
// It returns the finding that decided, if one did.
func (s *runner) rule(d *catalogue.Definition, seen observations, result *report.Spec) catalogue.Observation {
	if unused := s.Engine.Terms().Unused; unused != "" && !seen.usedEngine {
		seen.findings = append(seen.findings, catalogue.Observation{Finding: judge.Finding{Kind: judge.Unmet}, Summary: unused})
	}
	outcome := judge.Outcome{Noted: len(seen.notes) > 0, Took: seen.took, Expected: s.expectedTime(d)}
	for _, f := range seen.findings {
		outcome.Findings = append(outcome.Findings, f.Finding)
	}
	ruling := judge.Judge(outcome, d.Terms(), s.Contract())
	result.Verdict = ruling.Verdict

	var decisive catalogue.Observation
	switch {
	case ruling.Decisive >= 0:
		decisive = seen.findings[ruling.Decisive]
		result.Summary, result.WrongData, result.Facts = decisive.Summary, decisive.Wrong, append(result.Facts, decisive.Facts...)
		if judge.Verdict(decisive.Kind) == report.Fail {
			ruling.Explain(decisive.Finding, d.Terms(), result)
		}
	case ruling.Verdict == report.Error:
		result.Summary = "an INFO spec made no observation"
	case ruling.Verdict == report.Info:
		result.Summary, seen.notes = strings.Join(seen.notes, "; "), nil
	case ruling.Verdict == report.Slow:
		result.Summary = fmt.Sprintf("right, but took %s where %s is expected", words.Seconds(outcome.Took), words.Seconds(outcome.Expected))
	}
	for _, note := range seen.notes {
		result.Add("note", "%s", note)
	}
	return decisive
}
