package triage

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Text is the table, the findings and the totals.
func (t *Table) Text() string {
	var out strings.Builder
	t.writeGrid(&out)
	t.writeFindings(&out)
	out.WriteString("\n")
	for _, note := range t.Notes {
		out.WriteString(note + "\n")
	}
	var totals []string
	for _, atFault := range lowestFirst {
		n := len(slices.DeleteFunc(slices.Clone(t.Specs), func(row Row) bool { return row.Blame != atFault }))
		if n > 0 && atFault == blame.Nobody {
			totals = append(totals, fmt.Sprint("nothing wrong: ", n))
		} else if n > 0 {
			totals = append(totals, fmt.Sprint(atFault.Text(), ": ", n))
		}
	}
	return fmt.Sprintf("%sOf %s, %s.\n", &out, words.Count(len(t.Specs), "spec"), strings.Join(totals, "; "))
}

func (t *Table) writeGrid(out *strings.Builder) {
	var grid strings.Builder
	w := tabwriter.NewWriter(&grid, 0, 0, 2, ' ', 0)
	engines, places := "", "SPEC"
	for _, e := range t.Engines {
		var names []string
		for _, place := range e.places() {
			names = append(names, string(place))
		}
		engines, places = engines+"\t"+e.Name, places+"\t"+spaced(names)
	}
	_, _ = fmt.Fprintf(w, "%s\t\n%s\tAT FAULT\n", engines, places)
	for _, row := range t.Specs {
		line := row.ID
		for _, e := range t.Engines {
			var cells []string
			for _, place := range e.places() {
				cells = append(cells, row.Cells[e.Name][place].text())
			}
			line += "\t" + spaced(cells)
		}
		if row.Blame != blame.Nobody {
			line += "\t" + row.Blame.Text()
		} else {
			line += "\t"
		}
		_, _ = fmt.Fprintln(w, line)
	}
	_ = w.Flush()
	for line := range strings.Lines(grid.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

// spaced lines an engine's cells up under its name.
func spaced(cells []string) (text string) {
	for _, cell := range cells {
		text += fmt.Sprintf("%-7s ", cell)
	}
	return text
}

// text is in capitals where the spec went wrong, and a dash where the engine does not run it.
func (c Cell) text() string {
	if c.Runs == 0 && c.Verdict == report.Skip {
		return "-"
	}
	if !c.bad() {
		return string(c.Verdict)
	}
	if c.Verdict == "deviation" {
		return "DEVIATE"
	}
	return strings.ToUpper(string(c.Verdict))
}

// findings lists each finding once, with the specs that have it.
func (t *Table) findings() (order []Attribution, rows map[Attribution][]Row) {
	rows = map[Attribution][]Row{}
	for _, row := range t.Specs {
		for _, f := range row.Findings {
			if rows[f] == nil {
				order = append(order, f)
			}
			rows[f] = append(rows[f], row)
		}
	}
	return order, rows
}

// blame is the findings as results.json keeps them.
func (t *Table) blame() (all []report.Blame) {
	order, rows := t.findings()
	for _, f := range order {
		b := report.Blame{Layer: string(f.Blame), Text: f.Blame.Text(), Reason: "under " + f.Engine + ", " + f.Reason}
		for _, row := range rows[f] {
			b.Specs = append(b.Specs, row.ID)
		}
		all = append(all, b)
	}
	return all
}

// addBlame puts it in each cell too, since the cells of a night's results may be merged with others.
func addBlame(whole *report.Run, atFault []report.Blame) {
	whole.Blame = atFault
	for _, cell := range whole.Cells {
		cell.Blame = atFault
	}
}

// writeFindings shows the evidence of each spec, and how to repeat the first.
func (t *Table) writeFindings(out *strings.Builder) {
	order, rows := t.findings()
	for _, f := range order {
		fmt.Fprintf(out, "\n%s, under %s: %s\n", strings.ToUpper(f.Blame.Text()), f.Engine, f.Reason)
		for _, row := range rows[f] {
			cell := row.Cells[f.Engine][f.Shown]
			fmt.Fprintf(out, "  %-9s %s: %s\n", row.ID, cell.Verdict, words.Cut(cell.Summary, 240))
		}
		if repeat := rows[f][0].Cells[f.Engine][f.Shown].Repeat; repeat != "" {
			fmt.Fprintf(out, "  %-9s %s\n", "repeat", repeat)
		}
	}
}
