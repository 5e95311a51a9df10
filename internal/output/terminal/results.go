package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// outputLines is how much of a crashed rank's output is shown; the reports have the rest.
const outputLines = 6

const idWidth = 9

// The colours, as a terminal numbers them.
const boldRed, green, yellow, dim = "1;31", "32", "33", "2"

// Announce prints a verdict and its first line at once, while the rest of the
// evidence is still being gathered. Result then prints that rest.
func (v *View) Announce(spec *report.Spec) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.announced = spec.ID
	v.write(v.headline(spec) + indented(spec.Summary))
}

// Result prints a spec's result. Skips and known failures wait for the end of the run, where they are folded by reason.
func (v *View) Result(spec *report.Spec) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if spec.Verdict == report.Skip && spec.ID == report.TraceID { // The closing lines have it.
		return
	} else if spec.Verdict == report.Skip {
		v.skips = append(v.skips, *spec)
		return
	} else if spec.KnownFailure() {
		if v.announced == spec.ID { // A hang is announced before there is enough evidence to know it.
			v.write(indented(knownLabel + "  " + spec.Known))
		}
		v.known, v.announced = append(v.known, *spec), ""
		return
	}
	head, body := v.headline(spec), spec.Brief()
	if v.announced == spec.ID {
		head, body = "", strings.TrimPrefix(body, spec.Summary+"\n")
	}
	v.announced = ""
	if spec.Verdict == report.Crash && len(spec.Output) > 0 {
		lines := strings.SplitAfter(spec.Output[0].Text, "\n")
		body += fmt.Sprintf("rank %d printed:\n%s", spec.Output[0].Rank, strings.Join(lines[:min(len(lines), outputLines)], ""))
	}
	v.write(head + indented(body))
}

// headline lines up the times. A long text pushes its own to the right, and is cut only at a terminal's edge.
func (v *View) headline(spec *report.Spec) string {
	const others = 20 // the label, the time and the spaces
	what := pad(printable(spec.ID), idWidth) + " " + printable(spec.Text)
	if v.live {
		what = words.Cut(what, max(v.width()-others, len(spec.ID)+2))
	}
	return fmt.Sprintf("%s %s %6.1f s\n", v.label(spec.Verdict), pad(what, min(v.width(), plainWidth)-others), spec.Seconds)
}

func (v *View) label(verdict report.Verdict) string {
	label, colour := string(verdict), yellow
	switch {
	case verdict.ExitCode(false) != report.ExitOK:
		label, colour = strings.ToUpper(label), boldRed
	case verdict == report.Pass:
		colour = green
	case verdict == report.Info || !verdict.Checked():
		colour = dim
	}
	return v.painted(label, colour)
}

func (v *View) painted(label, colour string) string {
	if label = pad(label, 9); v.colour {
		return "\x1b[" + colour + "m" + label + "\x1b[0m"
	}
	return label
}

func pad(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

func indented(text string) string { return words.Indent(printable(text)) }

// Closing prints the totals and, last, what the run can and cannot speak for.
func (v *View) Closing(run *report.Run, outFolder string) {
	v.unfold(run)
	v.showFolded()
	v.causes(run)
	v.guarantees(run)
	v.staleness(run.Staleness)
	v.build(run)
	v.Reliance(run)
	v.Line("\n%s in %.1f s; reports in %s", run.Tally(), run.Seconds, outFolder)
	if len(run.Problems) > 0 && run.Count(report.NotRun) == 0 { // The totals alone would look green.
		v.Line("Outside the specs, %s: see above.", words.Count(len(run.Problems), "problem"))
	}
	var leftOut []string
	for _, absence := range run.LeftOut {
		leftOut = append(leftOut, absence.Nodes...)
	}
	if leftOut != nil {
		v.Line("The run went on without %s.", words.Nodes(leftOut))
	}
	for _, recovery := range run.Recoveries {
		v.Line("%s%s.", strings.ToUpper(recovery[:1]), recovery[1:])
	}
	for _, shared := range run.InCommon {
		v.Line("%s; pfstest health can tell whether it is at fault.", shared)
	}
	if slices.ContainsFunc(run.Specs, func(s report.Spec) bool { return s.Known != "" }) {
		v.Line("Against the baseline: %s.", run.Outcome())
	}
	switch {
	case run.ExitCode == report.ExitNothingChecked && run.Trace == nil:
		v.Line("Nothing was checked.")
	case run.Clients == 1:
		v.Line("All ranks used one client, so this run proves nothing across clients.")
	case run.Clients > 1:
		v.Line("The ranks used %d clients.", run.Clients)
	}
	v.Warn(run.Warning)
}

// Warn prints a warning, unless it is "".
func (v *View) Warn(warning string) {
	if warning != "" {
		v.Line("warning: %s", warning)
	}
}

// WarnOfCells prints the warnings of the cells of a matrix, each once.
func (v *View) WarnOfCells(run *report.Run) {
	shown := map[string]bool{}
	for _, cell := range run.Cells {
		if !shown[cell.Warning] {
			shown[cell.Warning] = true
			v.Warn(cell.Warning)
		}
	}
}

// causes groups what went wrong and is not known, once there is more than one such result.
func (v *View) causes(run *report.Run) {
	seen := slices.DeleteFunc(slices.Clone(run.Problems), func(p report.Spec) bool { return p.Verdict == report.Error })
	// Each generated finding under a library is a cause already, and their signatures say too little to group them.
	causes := judge.Causes(slices.DeleteFunc(slices.Concat(run.Specs, seen), func(s report.Spec) bool { return s.Generated != nil || s.KnownFailure() }))
	if len(causes) == 0 || len(causes) == 1 && len(causes[0].IDs) == 1 {
		return
	}
	v.Line("\nBy cause:")
	for _, cause := range causes {
		v.Line("  %s: %s (%s)", cause.Text, words.Count(len(cause.IDs), "spec"), strings.Join(cause.IDs, " "))
	}
}
