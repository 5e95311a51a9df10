package triage

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

func (t *trial) cell() string { return t.name + ", " + string(t.place) }

// line is the command as it was typed.
func (c *application) line() string {
	return strings.ReplaceAll(shellquote.Join(c.command...), `\`+dirField, dirField)
}

// made lists the trials that have run.
func (c *application) made() []*trial {
	return slices.DeleteFunc(append([]*trial{c.experiment.given}, c.experiment.others...), func(t *trial) bool { return t.runs == 0 })
}

// save writes results with a cell for each trial. They are incomplete until there is a blame.
func (c *application) save() {
	var cells []*report.Run
	for _, t := range c.made() {
		cell, result, at := *t.shown.run, t.shown.result, c.places[t.place]
		if result.ID != watch.ID && result.Summary != "" {
			result.Summary = result.ID + ": " + result.Summary
		}
		result.ID, result.Text, result.Repeat = watch.ID, c.line(), ""
		result.Soak = &report.Soak{Rounds: t.runs, Bad: t.wrong}
		result.Soak.Low, result.Soak.High = stats.Interval(t.wrong, t.runs)
		result.Facts = append([]report.Fact{{Label: "runs", Text: fmt.Sprintf("%d of %d went wrong", t.wrong, t.runs)}}, result.Facts...)
		if t.wrong > 0 {
			result.Repeat = c.repeat(t)
		}
		cell.Cell, cell.Dir, cell.Seconds, cell.Specs, cell.Problems, cell.Warning = t.cell(), at.Folder(), t.seconds, []report.Spec{result}, nil, at.Warning
		cell.Settings, cell.Mount = maps.Clone(cell.Settings), at.Described()
		cell.Settings[runconfig.Command] = result.Text
		cell.ExitCode = cell.Judge()
		cells = append(cells, &cell)
	}
	if dead, ok := errors.AsType[*deadFolder](c.problem); ok && c.blame != nil {
		cells = append(cells, &report.Run{
			Format: report.Format, Complete: true, ExitCode: report.ExitHung, Cell: "pfstest, " + string(dead.place),
			Dir: c.places[dead.place].Folder(), Settings: map[string]string{}, Problems: []report.Spec{dead.Spec},
		})
	}
	whole := report.Merge(cells)
	if whole.Complete = c.blame != nil; c.blame != nil {
		addBlame(whole, []report.Blame{*c.blame})
	}
	c.run.Results = *whole
	c.run.Save()
}

// repeat is the command for one run of a trial.
func (c *application) repeat(t *trial) string {
	var line []string
	if own := provenance.Assignments(); own != nil {
		line = []string{"export " + strings.Join(own, " ")}
	}
	line = append(line, t.exports(c.ownHints)...)
	// A new folder, since the user's own may hold files of the names that the command writes.
	folder, command := filepath.Join(c.places[t.place].Folder(), "repeat-"+filepath.Base(c.places[t.place].Scratch[0])), t.applyTo(c.command, c.forwards())
	if line = append(line, "mkdir -p "+words.Quote(folder)); !c.takesDir() {
		line = append(line, "cd "+words.Quote(folder))
	}
	program := os.Args[0]
	if strings.Contains(program, "/") {
		program = c.settings.Abs(program)
	}
	for i, word := range command {
		command[i] = strings.ReplaceAll(word, dirField, folder)
	}
	return "(" + strings.Join(append(line, shellquote.Join(append([]string{program, "watch", "--stall", c.settings.Stall.String(), "--failover-wait", c.settings.FailoverWait.String(), "--"}, command...)...)), " && ") + ")"
}

func (c *application) tableFile() []output.File {
	type row struct {
		Change  string         `json:"change"`
		Place   Place          `json:"place"`
		Runs    int            `json:"runs"`
		Wrong   int            `json:"wrong"`
		Verdict report.Verdict `json:"verdict"`
		Summary string         `json:"summary,omitempty"`
	}
	table := struct {
		Format  int           `json:"format"`
		Command []string      `json:"command"`
		Trials  []row         `json:"trials"`
		Blame   *report.Blame `json:"blame,omitempty"`
		Notes   []string      `json:"notes,omitempty"`
	}{tableFormat, c.command, []row{}, c.blame, c.notes}
	for _, t := range c.made() {
		result := t.shown.result
		table.Trials = append(table.Trials, row{t.name, t.place, t.runs, t.wrong, result.Verdict, result.Summary})
	}
	return tableFile(table)
}

// text is the evidence of the first fault, the table of trials, and last the answer.
func (c *application) text(atFault report.Blame) string {
	var out strings.Builder
	if given := c.experiment.given; given.wrong > 0 {
		first := given.shown.result
		first.Repeat = ""
		fmt.Fprintf(&out, "As given, run %d:\n%s\n", given.shown.number, words.Indent(first.Brief()+lastLines(first)))
	}
	if made := c.made(); len(made) > 0 {
		rows := [][]string{{"CHANGE", "FOLDER", "RUNS", "WRONG", "RESULT"}}
		for _, t := range made {
			result := "right"
			if t.wrong > 0 {
				result = strings.ToUpper(string(t.shown.result.Verdict))
			}
			if t.wrong > 0 && !c.experiment.persists(t) {
				result += ", in another way"
			}
			rows = append(rows, []string{t.name, string(t.place), fmt.Sprint(t.runs), fmt.Sprint(t.wrong), result})
		}
		out.WriteString(words.Table(rows) + "\n")
	}
	for _, note := range c.notes {
		out.WriteString(note + "\n\n")
	}
	fmt.Fprintf(&out, "AT FAULT: %s\n  why        %s\n", atFault.Text, atFault.Reason)
	if atFault.Certainty != "" {
		fmt.Fprintf(&out, "  certainty  %s\n", atFault.Certainty)
	}
	lead := "To avoid it, put this in the job script:"
	for _, script := range atFault.Settings {
		fmt.Fprintf(&out, "\n%s\n\n%s", lead, words.Indent(script+"\n"))
		lead = "Or else this:"
	}
	return out.String()
}

// lastLines is the end of what a failed command printed, which is where it says why.
func lastLines(result report.Spec) string {
	if result.Diagnosis != nil || len(result.Output) == 0 {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(result.Output[0].Text), "\n")
	return "it printed:\n" + words.Indent(words.Cut(strings.Join(lines[max(len(lines)-8, 0):], "\n"), 1200)+"\n")
}
