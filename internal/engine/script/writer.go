package script

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pfstest/pfstest/internal/history/dataset"
)

// Script is a plan as statements.
type Script struct {
	*dataset.Plan
	Table      *Table
	Statements []Statement
}

// Forms are those that every table has.
type Forms struct {
	Table                                                *Table
	Communicator, Barrier, Prepare, Expect, Unchanged    *Form
	NoInfo, Info, Hint, FreeInfo, Copy, Unlink, NextName *Form
}

// NewTable returns a table with those forms.
func NewTable(size, runtime string) (*Table, Forms) {
	t := &Table{Size: size, Runtime: runtime}
	return t, Forms{
		Table: t, Communicator: t.Form("comm = first(%d);"), Barrier: t.Call("MPI_Barrier(first(%d));"),
		Prepare: t.Form("prepare(%d, %{INT|BYTE|SHORT|LONG|FLOAT|DOUBLE}, %d, %d);"), Expect: t.Form("expect(%d, %d, %d, %w);"), Unchanged: t.Form("expect_unchanged(%d);"),
		NoInfo: t.Form("info = MPI_INFO_NULL;"), Info: t.Form("MPI_Info_create(&info);"), Hint: t.Form("MPI_Info_set(info, %s, %s);"), FreeInfo: t.Form("MPI_Info_free(&info);"),
		Copy: t.Form("copy_file(); /* as writers would leave it who were killed now */"), Unlink: t.Form("unlink(path);"), NextName: t.Form(`strcat(path, "+"); /* the copy */`),
	}
}

// Writer makes a script.
type Writer struct {
	Script
	Forms Forms
	// Call is the one being written, and ranks those that get its next statements.
	Call  dataset.Call
	index int
	ranks uint64
}

func firstRanks(n int) uint64 { return 1<<n - 1 }

// Write does what is the same in all libraries, and has write do the rest of each call.
func (w *Writer) Write(plan *dataset.Plan, forms Forms, write func(dataset.Call)) *Script {
	w.Plan, w.Table, w.Forms = plan, forms.Table, forms
	for w.index, w.Call = range plan.Calls {
		c := w.Call
		if c.Op == dataset.Open {
			w.between(c)
		}
		w.ranks = firstRanks(c.Session.Ranks)
		if write(c); c.Op == dataset.Flush && c.Options.Has(dataset.AfterKill) {
			w.Barrier()
			w.On(0, func() { w.Add(forms.Copy) })
			w.Barrier()
		}
	}
	w.Add(forms.Unlink)
	return &w.Script
}

// between parts one session from the next.
func (w *Writer) between(open dataset.Call) {
	if w.ranks = firstRanks(w.Ranks); w.index > 0 && w.Ranks > 1 {
		w.Add(w.Forms.Barrier, w.Ranks)
	}
	if open.Options.Has(dataset.AfterKill) {
		w.On(0, func() { w.Add(w.Forms.Unlink) })
		w.Add(w.Forms.NextName)
	}
}

// Add appends a statement. A choice is given by its index, or by a bool for the second of two.
func (w *Writer) Add(f *Form, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			args[i] = int64(arg)
		case bool:
			args[i] = map[bool]int64{true: 1}[arg]
		case dataset.Type:
			args[i] = int64(slices.Index(dataset.Types, arg))
		}
	}
	w.Statements = append(w.Statements, Statement{form: f, args: args, Ranks: w.ranks, Call: w.index})
}

// Check appends a statement that only compares.
func (w *Writer) Check(slot int, f *Form, args ...any) {
	w.Add(f, args...)
	last := &w.Statements[len(w.Statements)-1]
	last.Checks, last.Slot = true, slot
}

// On gives one rank the statements that write adds.
func (w *Writer) On(rank int, write func()) { w.Among(1<<rank, write) }

// Among gives them to the ranks that have a bit, if any have.
func (w *Writer) Among(ranks uint64, write func()) {
	before := w.ranks
	if w.ranks &= ranks; w.ranks != 0 {
		write()
	}
	w.ranks = before
}

// Barrier is among the ranks that have the file open.
func (w *Writer) Barrier() {
	if n := w.Call.Session.Ranks; n > 1 {
		w.Add(w.Forms.Barrier, n)
	}
}

// WithHints sets comm and info for the statements that write adds.
func (w *Writer) WithHints(write func()) {
	hints := w.Call.Hints
	if w.Add(w.Forms.Communicator, w.Call.Ranks); len(hints) == 0 {
		w.Add(w.Forms.NoInfo)
		write()
		return
	}
	w.Add(w.Forms.Info)
	for _, key := range slices.Sorted(maps.Keys(hints)) {
		w.Add(w.Forms.Hint, key, hints[key])
	}
	write()
	w.Add(w.Forms.FreeInfo)
}

// Options adds the form of each option of a call that has one. A form with a hole gets the value, or for a choice the value less 1.
func (w *Writer) Options(o dataset.Options, forms map[dataset.Option]*Form) {
	for _, option := range o.Names() {
		if f := forms[option]; f != nil {
			var args []any
			f.fill(func(_ int, kind byte, _ []string) string {
				args = append(args, o[option]-map[byte]int64{'{': 1}[kind])
				return ""
			})
			w.Add(f, args...)
		}
	}
}

// Constant fills a buffer with one value.
func (w *Writer) Constant(slot int, t dataset.Type, length int64, value int) {
	w.Add(w.Forms.Prepare, slot, t, length, -value)
}

// Load fills a move's buffer.
func (w *Writer) Load(m dataset.Move) {
	if w.Call.Op == dataset.Read {
		w.Constant(m.Slot, m.Memory, m.Length, dataset.Untouched)
	} else {
		w.Add(w.Forms.Prepare, m.Slot, m.Memory, m.Length, m.First)
	}
}

// Verify checks what a read has put in each buffer, and that a write has left them alone.
func (w *Writer) Verify() {
	for _, m := range w.Call.Moves {
		w.On(m.Rank, func() {
			want := make([]int64, len(m.Want))
			for i, value := range m.Want {
				want[i] = int64(value)
			}
			if w.Call.Op == dataset.Read {
				w.Check(m.Slot, w.Forms.Expect, m.Slot, 0, m.Length, want)
			} else if !w.Call.Options.Has(dataset.InPlace) {
				w.Check(m.Slot, w.Forms.Unchanged, m.Slot)
			}
		})
	}
}

// VerifyAttribute checks buffer 0 against the call's attribute.
func (w *Writer) VerifyAttribute() {
	want := make([]int64, w.Call.Count)
	for i := range want {
		want[i] = 1 + (w.Call.First+int64(i))%dataset.Period
	}
	w.Check(0, w.Forms.Expect, 0, 0, w.Call.Count, want)
}

// Movers has a bit for each rank that has a move in the call, in that slot unless it is negative.
func (w *Writer) Movers(slot int) (ranks uint64) {
	for _, m := range w.Call.Moves {
		if slot < 0 || m.Slot == slot {
			ranks |= 1 << m.Rank
		}
	}
	return ranks
}

// Numbered is the name of the call's attribute or population.
func (w *Writer) Numbered(prefix string) string { return fmt.Sprint(prefix, w.Call.Number) }

// Around cuts the check of a long buffer down to the values near an index.
func (s Statement) Around(index int64) Statement {
	const reach = 240
	if len(s.args) == 4 && s.Checks {
		want := s.args[3].([]int64)
		from, to := max(index-reach, 0), min(index+reach, int64(len(want)))
		s.args = []any{s.args[0], from, to - from, want[from:to]}
	}
	return s
}
