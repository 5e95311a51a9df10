package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// byPlace groups like processes, the largest group first.
func byPlace(processes []Process) [][]Process {
	groups := groupBy(processes, func(p Process) string {
		if p.Condition == native.WaitsInMPI || p.Condition.MayBeWorking() { // a running process's state keeps changing
			return p.in()
		}
		return p.in() + p.Thread.State + p.Thread.WaitChannel
	})
	slices.SortStableFunc(groups, func(a, b []Process) int { return len(b) - len(a) })
	return groups
}

func largest(processes []Process) []Process { return byPlace(processes)[0] }

func (f ProgramFinding) diagnosis() *report.Diagnosis {
	d := &report.Diagnosis{Cause: f.Cause, Certainty: f.Certainty, Culprits: words.Ranges(append(ranksOf(f.culprits), f.exited...)), Signature: string(f.Cause)}
	culprits := byPlace(f.culprits)
	for i, members := range slices.Concat(culprits, byPlace(f.others)) {
		first := members[0]
		g := rankGroup(members, i < len(culprits), first.shortIn(), first.stackText(), first.Thread)
		if !g.Culprit && first.Condition == native.WaitsInMPI {
			g.WaitsFor = d.Culprits
		}
		if i < maxGroups {
			d.Groups = append(d.Groups, g)
		}
	}
	for _, p := range f.culprits[:min(len(f.culprits), maxTimelines)] {
		if p.Call.Ago = p.Call.Seconds; p.Call.Call != "" && hasRank(p) {
			d.Timelines = append(d.Timelines, report.Timeline{Rank: p.ID.Rank, Node: p.Node, PID: p.PID, Operations: []report.Operation{p.Call}})
		}
	}
	if len(culprits) > 0 {
		first := culprits[0][0]
		d.Signature += " in " + cmp.Or(first.Call.Call, first.in())
	}
	return d
}

// Explain fills in a result for a job that pfstest is about to end.
func (f ProgramFinding) Explain(result *report.Spec, still time.Duration) {
	result.Diagnosis = f.diagnosis()
	result.Add("certainty", "%s: %s", f.Certainty, f.Reason)
	result.Add("progress", "no I/O, no output and no new process for %s", words.Seconds(still))
	if len(f.culprits) > 0 {
		first := largest(f.culprits)[0]
		if first.Call.File != "" {
			result.Add("file", "%s", strings.TrimSuffix(first.Call.File+" on "+first.Mount, " on "))
		}
		result.Add("process", "pid %d on %s (%s)", first.PID, first.Node, first.Name)
	}
	f.addTicket(result)
	addLines(result, "not seen", f.notSeen())
}

// addLines adds a fact, unless there are no lines.
func addLines(result *report.Spec, label string, lines []string) {
	if len(lines) > 0 {
		result.Add(label, "%s", strings.Join(lines, "\n"))
	}
}

func (f ProgramFinding) notSeen() (missing []string) {
	all := f.all()
	if f.unseen != "" {
		missing = append(missing, f.unseen+`: put "pfstest watch-rank" before the program's name`)
	}
	if blind := pick(all, func(p Process) bool { return p.NoStack != "" }); len(blind) > 0 {
		missing = append(missing, "the stack of "+who(blind)+": "+blind[0].NoStack)
	}
	if blind := pick(all, func(p Process) bool { return p.NoPython != "" }); len(blind) > 0 {
		missing = append(missing, "the Python frames of "+who(blind)+": "+blind[0].NoPython)
	}
	if held := pick(all, in(native.InFileCall, native.BehindLock, native.InKernel)); len(held) > 0 {
		missing = append(missing, "the stack of "+who(held)+": a debugger would interrupt the call, or block too")
		if held[0].Thread.KernelStack == "" {
			missing = append(missing, noKernelStack)
		}
	}
	return missing
}

// Moving withdraws the blame, for a program that was still making progress.
func (f *ProgramFinding) Moving() {
	f.Certainty, f.Reason = report.Unsure, "it made progress within the stall time, so this is only where it was"
	f.Cause, f.culprits, f.exited, f.others = report.CauseUnknown, nil, nil, f.all()
}

// Nodes lists where the program's ranks ran.
func (f ProgramFinding) Nodes() (nodes []report.Node) {
	for _, here := range groupBy(f.all(), func(p Process) string { return p.Node }) {
		nodes = append(nodes, report.Node{Name: here[0].Node, Ranks: words.Ranges(ranksOf(here))})
	}
	return nodes
}
