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
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/experiment"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

func cellOf(t *experiment.Trial) string { return t.Name + ", " + string(t.Place) }

// line is the command as it was typed.
func (c *application) line() string {
	return strings.NewReplacer(`\`+dirField, dirField, `\`+peerField, peerField).Replace(shellquote.Join(c.command...))
}

// made lists the trials that have run.
func (c *application) made() []*experiment.Trial {
	return slices.DeleteFunc(slices.Concat([]*experiment.Trial{c.experiment.Given}, c.traced, c.experiment.Others), func(t *experiment.Trial) bool { return t.Runs == 0 })
}

// save writes results with a cell for each trial. They are incomplete until there is a blame.
func (c *application) save() {
	var cells []*report.Run
	for _, t := range c.made() {
		cell, result, at := *t.Shown.Run, t.Shown.Result, c.places[t.Place]
		if result.ID != watch.ID && result.Summary != "" {
			result.Summary = result.ID + ": " + result.Summary
		}
		result.ID, result.Text, result.Repeat = watch.ID, c.line(), ""
		result.Flaky, result.Soak = 0 < t.Wrong && t.Wrong < t.Runs, &report.Soak{Rounds: t.Runs, Bad: t.Wrong}
		result.Soak.Low, result.Soak.High = stats.Interval(t.Wrong, t.Runs)
		result.Facts = append([]report.Fact{{Label: "runs", Text: fmt.Sprintf("%d of %d went wrong", t.Wrong, t.Runs)}}, result.Facts...)
		if t.Wrong > 0 {
			result.Repeat = c.repeat(t)
		}
		cell.Cell, cell.Dir, cell.Seconds, cell.Specs, cell.Problems, cell.Warning = cellOf(t), at.Folder(), t.Seconds, []report.Spec{result}, nil, at.Warning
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
	if c.ownSpecs != nil {
		c.ownSpecs.Cell = "pfstest's own specs, " + string(blame.OnDir)
		cells = append(cells, c.ownSpecs)
	}
	whole := report.Merge(cells)
	if whole.Complete = c.blame != nil; c.blame != nil {
		addBlame(whole, []report.Blame{*c.blame})
	}
	c.run.Results = *whole
	c.run.Save()
}

// repeat is the command for one run of a trial.
func (c *application) repeat(t *experiment.Trial) string {
	var line []string
	if own := provenance.Assignments(); own != nil {
		line = []string{"export " + strings.Join(own, " ")}
	}
	line = append(line, change(t.Change).exports(c.ownHints)...)
	// A new folder, since the user's own may hold files of the names that the command writes.
	folder, command := filepath.Join(c.places[t.Place].Folder(), "repeat-"+filepath.Base(c.places[t.Place].Scratch[0])), c.commandOf(t)
	if line = append(line, "mkdir -p "+words.Quote(folder)); !c.takes(dirField) {
		line = append(line, "cd "+words.Quote(folder))
	}
	program := os.Args[0]
	if strings.Contains(program, "/") {
		program = c.settings.Abs(program)
	}
	peer := peerOf(t, folder, c.places[t.Place].Folders())
	if peer != folder && c.peerLibrary != "" { // Only triage moves the odd ranks.
		return shellquote.Join(slices.Concat([]string{program, "triage", c.places[t.Place].Folder(), "--peer-dir", filepath.Dir(peer), "--"}, c.command)...)
	}
	for i, word := range command {
		command[i] = strings.NewReplacer(dirField, folder, peerField, peer).Replace(word)
	}
	return "(" + strings.Join(append(line, shellquote.Join(append([]string{program, "watch", "--stall", c.settings.Stall.String(), "--failover-wait", c.settings.FailoverWait.String(), "--"}, command...)...)), " && ") + ")"
}

func (c *application) tableFile() []output.File {
	type row struct {
		Change  string         `json:"change"`
		Place   blame.Place    `json:"place"`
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
		result := t.Shown.Result
		table.Trials = append(table.Trials, row{t.Name, t.Place, t.Runs, t.Wrong, result.Verdict, result.Summary})
	}
	return tableFile(table)
}

// text is the evidence of the first fault, the table of trials, and last the answer.
func (c *application) text(atFault report.Blame) string {
	var out strings.Builder
	if given := c.experiment.Given; given.Wrong > 0 {
		first := given.Shown.Result
		first.Repeat = ""
		fmt.Fprintf(&out, "As given, run %d:\n%s\n", given.Shown.Number, words.Indent(first.Brief()+lastLines(first)))
	}
	if made := c.made(); len(made) > 0 {
		rows := [][]string{{"CHANGE", "FOLDER", "RUNS", "WRONG", "RESULT"}}
		for _, t := range made {
			result := "right"
			if t.Wrong > 0 {
				result = strings.ToUpper(string(t.Shown.Result.Verdict))
			}
			if t.Wrong > 0 && !c.experiment.Persists(t) {
				result += ", in another way"
			}
			rows = append(rows, []string{t.Name, string(t.Place), fmt.Sprint(t.Runs), fmt.Sprint(t.Wrong), result})
		}
		out.WriteString(words.Table(rows) + "\n")
	}
	for _, note := range c.notes {
		out.WriteString(note + "\n\n")
	}
	fmt.Fprintf(&out, "AT FAULT: %s\n", atFault.Text)
	for _, f := range slices.Concat([]report.Fact{{Label: "why", Text: atFault.Reason}}, atFault.Facts, []report.Fact{{Label: "certainty", Text: atFault.Certainty}}) {
		if f.Text != "" {
			fmt.Fprintf(&out, "  %-10s %s\n", f.Label, strings.ReplaceAll(f.Text, "\n", "\n"+strings.Repeat(" ", 13)))
		}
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
