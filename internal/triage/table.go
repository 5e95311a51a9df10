package triage

import (
	"slices"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// Table is what triage.json stores.
type Table struct {
	Format  int      `json:"format"`
	Dir     string   `json:"dir"`
	Control string   `json:"control"`
	Notes   []string `json:"notes,omitempty"`
	Engines []*Stack `json:"engines"` // pfstest's own first
	Specs   []Row    `json:"specs"`
}

// Stack is pfstest's own layer, or one I/O component of an MPI library, with or without HDF5 above it.
type Stack struct {
	Name string `json:"name"`

	component string
	config    runconfig.Config
	// baseline, for an engine that uses MPI-IO, is the one that does the same without.
	baseline *Stack
	specs    []string // the ids of those that it runs
	// runs holds the runs at each place: one of all specs, and then any repeats of some.
	runs map[Place][]*report.Run
}

func (e *Stack) places() []Place {
	if e.component == engine.ROMIO {
		return []Place{OnDir, OnControl, Generic}
	}
	return []Place{OnDir, OnControl}
}

// Row is one spec.
type Row struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Blame is the lowest layer among the findings.
	Blame    blame.Layer   `json:"blame"`
	Findings []Attribution `json:"findings,omitempty"`
	// Cells is indexed by engine name and place.
	Cells map[string]map[Place]Cell `json:"cells"`
}

// Cell is what one engine found at one place. Of several runs it shows the first that went wrong.
type Cell struct {
	Verdict report.Verdict `json:"verdict"`
	Summary string         `json:"summary,omitempty"`
	Repeat  string         `json:"repeat,omitempty"`
	Runs    int            `json:"runs"`
	Wrong   int            `json:"wrong"`

	// layoutNotAsked says that a striping hint had no effect because ROMIO used its generic driver, which ignores them.
	layoutNotAsked bool
}

func wrong(v report.Verdict) bool { return v != report.Error && v.ExitCode(true) != report.ExitOK }

func (c Cell) bad() bool { return c.Wrong > 0 }

func (c Cell) good() bool { return !c.bad() && c.Verdict.Checked() && c.Verdict != report.Error }

func (e *Stack) cell(place Place, id string) Cell {
	if !slices.Contains(e.specs, id) {
		return Cell{Verdict: report.Skip, Summary: "not a spec for this engine"}
	}
	c := Cell{Verdict: report.NotRun}
	for round, run := range e.runs[place] {
		spec := resultOf(run, id)
		if round > 0 && (!spec.Verdict.Checked() || spec.Verdict == report.Error) {
			continue
		}
		if c.Runs++; round == 0 || wrong(spec.Verdict) && !c.bad() {
			c.Verdict, c.Summary, c.Repeat = spec.Verdict, spec.Summary, spec.Repeat
			c.layoutNotAsked = run.Library != nil && run.Library.Driver == "ufs" && slices.ContainsFunc(spec.Hints, lostLayout)
		}
		if wrong(spec.Verdict) {
			c.Wrong++
		}
	}
	return c
}

func lostLayout(h report.Hint) bool {
	return h.Status == "not applied" && slices.Contains([]string{"striping_factor", "striping_unit", "start_iodevice"}, h.Key)
}

// resultOf finds a spec in a run. If the run went wrong before any spec began, that problem is the result of each.
func resultOf(run *report.Run, id string) report.Spec {
	i := slices.IndexFunc(run.Specs, func(s report.Spec) bool { return s.ID == id })
	started := slices.ContainsFunc(run.Specs, func(s report.Spec) bool { return s.Verdict != report.NotRun })
	switch {
	case !started && len(run.Problems) > 0:
		problem := run.Problems[0]
		problem.Summary = "in the step \"" + problem.Text + "\": " + problem.Summary
		return problem
	case i < 0:
		return report.Spec{Verdict: report.NotRun}
	}
	return run.Specs[i]
}

// judge fills in the rows from the runs so far.
func (t *Table) judge() {
	t.Specs = []Row{}
	for _, e := range t.Engines {
		for _, place := range e.places() {
			for _, run := range e.runs[place] {
				for _, spec := range run.Specs {
					if !slices.ContainsFunc(t.Specs, func(row Row) bool { return row.ID == spec.ID }) {
						t.Specs = append(t.Specs, t.row(spec))
					}
				}
			}
		}
	}
}

func (t *Table) row(spec report.Spec) Row {
	row := Row{ID: spec.ID, Text: spec.Text, Blame: blame.Nobody, Cells: map[string]map[Place]Cell{}}
	for _, e := range t.Engines {
		cells := map[Place]Cell{}
		for _, place := range e.places() {
			cells[place] = e.cell(place, spec.ID)
		}
		row.Cells[e.Name] = cells
		var finding Attribution
		switch ours := t.Engines[0]; {
		case e == ours:
			finding = judgeOurs(cells)
		case e.baseline == nil:
			sound := !slices.ContainsFunc(ours.specs, func(id string) bool { return ours.cell(OnControl, id).bad() })
			finding = judgeHDF5(row.Cells[ours.Name], cells, sound)
		case e.baseline == ours:
			finding = judgeLibrary("pfstest's own engine", row.Cells[ours.Name], cells)
		default:
			finding = judgeLibrary("HDF5 without MPI-IO", row.Cells[e.baseline.Name], cells)
		}
		if finding.Engine = e.Name; finding.Blame != blame.Nobody {
			row.Findings = append(row.Findings, finding)
		}
		if slices.Index(lowestFirst, finding.Blame) < slices.Index(lowestFirst, row.Blame) {
			row.Blame = finding.Blame
		}
	}
	return row
}
