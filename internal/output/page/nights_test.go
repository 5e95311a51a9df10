package page

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

func hang(spec *report.Spec) {
	spec.Verdict, spec.Seconds = report.Hang, 31.2
	spec.Summary = "rank 0 in pwrite(data, 4 MiB at 12 MiB) for 31 s, state D; ranks 1-2 wait for it in barrier 7"
	spec.Repeat = "pfstest run /lustre --focus '^" + spec.ID + "$' --seed 7"
	spec.Diagnosis = &report.Diagnosis{Cause: report.CauseFilesystem, Culprits: "0", Groups: []report.RankGroup{
		{Ranks: "0", Nodes: "n01", Culprit: true, In: "pwrite", State: "D", WaitChannel: "cl_sync_io_wait", Stack: strings.Repeat("frame\n", 500)},
		{Ranks: "1-2", Nodes: "n[01-02]", In: "barrier 7", WaitsFor: "0"},
	}}
	for rank := range 3 {
		last := report.Operation{Call: "barrier", IsCollective: true, Collective: 7, Ago: 31.01, Running: true}
		if rank == 0 {
			last = report.Operation{Call: "pwrite", File: "data", Offset: 12 << 20, Length: 4 << 20, Ago: 31.02, Running: true}
		}
		spec.Diagnosis.Timelines = append(spec.Diagnosis.Timelines, report.Timeline{Rank: rank, Node: "n01", Operations: []report.Operation{
			{Call: "open", File: "data", Ago: 31.06, Seconds: 0.01}, {Call: "barrier", IsCollective: true, Collective: 6, Ago: 31.05, Seconds: 0.02}, last,
		}})
	}
}

func wrongData(spec *report.Spec) {
	spec.Verdict, spec.Summary = report.Fail, "4 KiB at offset 1048576, written by rank 1, read by rank 0: zeros"
	spec.WrongData = &report.WrongData{File: "data", StripeSize: 1 << 20, StripeCount: 4, Ranges: []report.BadRange{
		{Offset: 1 << 20, Length: 4096, Writer: 1, Found: "zeros"}, {Offset: 5 << 20, Length: 3 << 19, Writer: 2, Found: "older data (pattern 1)"},
		{Offset: 1<<32 + 12345, Length: 1<<20 + 1, Writer: 2, Found: "data of no pattern (first byte 0xe5, want 0x1a), and so on to the end of the range"},
	}}
	spec.Add("also", "2 more ranges wrong")
}

const absent report.Verdict = "absent"

// nights makes results that all pass, but for what the change does to them.
func nights(specs, cells, count int, change func(night, cell, spec int, s *report.Spec)) (all []*report.Run) {
	for night := range count {
		var runs []*report.Run
		for cell := range cells {
			run := &report.Run{
				Cell:     fmt.Sprintf("dir=%s hint.cb_nodes=%d ranks=%d", []string{"/lustre", "/gpfs"}[cell%2], 1+cell/2%5, 2<<(cell/10)),
				Complete: true, Clients: 2, Seconds: 40, Started: time.Date(2026, 3, 1+night, 2, 0, 0, 0, time.UTC),
				Nodes: []report.Node{{Name: "n01", Kernel: fmt.Sprintf("5.14.%d", (night+1)/count)}},
			}
			for spec := range specs {
				s := report.Spec{
					ID: fmt.Sprintf("%s-%02d", []string{"COLL", "CONS", "FLUSH", "HINT", "LOCK", "META", "STRIPE"}[spec/20], 1+spec%20), Text: "many chunks, each selection spanning several",
					Level: report.Must, Verdict: report.Pass, Seconds: 0.2 + float64((night*7+spec)%10)/100,
				}
				change(night, cell, spec, &s)
				if s.Verdict != absent {
					run.Specs = append(run.Specs, s)
				}
			}
			runs = append(runs, run)
		}
		all = append(all, report.Merge(runs))
	}
	return all
}

// story has a new hang on /lustre, an old failure, a known one, and a skip.
func story(last int) func(night, cell, spec int, s *report.Spec) {
	return func(night, cell, spec int, s *report.Spec) {
		switch {
		case spec == 3 && cell%2 == 0 && night == last:
			hang(s)
		case spec == 5 && cell == 1 && night >= last-2:
			wrongData(s)
		case spec == 6 && cell == 3:
			s.Verdict, s.Known = report.Fail, "vendor case 1234"
		case spec == 8 && cell%2 == 1:
			s.Verdict, s.Summary = report.Skip, "no striping"
		}
	}
}

// told makes nights from a line for each spec, with a word for each cell and a letter for each night.
func told(lines ...string) []*report.Run {
	cells := strings.Fields(lines[0])
	return nights(len(lines), len(cells), len(cells[0]), func(night, cell, spec int, s *report.Spec) {
		switch strings.Fields(lines[spec])[cell][night] {
		case 'H':
			hang(s)
		case 'F':
			wrongData(s)
		case 's':
			s.Verdict, s.Summary = report.Skip, "no striping"
		case '_':
			s.Verdict = absent
		}
	})
}

// historyOf takes a nil night for one that cannot be read.
func historyOf(nights []*report.Run) (*Page, *diff.History) {
	var page Page
	var history diff.History
	for i, run := range nights {
		if run == nil {
			page.Add(history.AddUnreadable(time.Date(2026, 3, 1+i, 2, 0, 0, 0, time.UTC), errors.New("night/results.json: truncated")))
		} else {
			page.Add(history.Add(run))
		}
	}
	return &page, &history
}

func pageOf(t testing.TB, nights []*report.Run) []byte {
	var html bytes.Buffer
	page, history := historyOf(nights)
	check(t, page.Write(&html, history))
	return html.Bytes()
}
