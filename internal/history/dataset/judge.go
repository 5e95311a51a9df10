package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// WrongValue is what one check found. The slot of a number that is in no buffer is -1.
type WrongValue struct {
	Call, Rank, Slot int
	Index, Want      int64
	Got              float64
}

// Failure is an error that a function of the library gave.
type Failure struct {
	Call           int
	Function, Text string
}

// The symptoms of a Fault. That of an error is Refusal, a dash, and the function in lower case.
const (
	Refusal       = "error"
	WrongData     = "wrong-data"
	WrongMetadata = "wrong-metadata"
	ChangedBuffer = "changed-buffer"
)

// Fault is a result that the library's documents do not allow.
type Fault struct {
	Symptom string
	// Wrong is nil for an error, which has a Function instead.
	Wrong    *WrongValue
	Function string
	// Stored says that the closed file is wrong, or cannot be read.
	Stored bool
	// Circumstances are the same for faults that look alike, whatever their sizes.
	Circumstances         string
	Where, Expected, Seen string
}

func (f *Fault) String() string {
	return fmt.Sprintf("%s: expected %s, and got %s", f.Where, f.Expected, f.Seen)
}

// Failed is the fault of a rank's error.
func (p *Plan) Failed(rank int, failure Failure) *Fault {
	c := p.Calls[failure.Call]
	_, text, _ := strings.Cut(failure.Text, "): ")
	text = strings.TrimPrefix(text, failure.Function+": ")
	deepest, _, _ := strings.Cut(strings.TrimPrefix(text, "NetCDF: "), ": ")
	f := &Fault{
		Symptom:  Refusal + "-" + strings.ToLower(strings.Trim(strings.ReplaceAll(strings.TrimPrefix(failure.Function, "ncmpi_"), "_", "-"), "-12")),
		Function: failure.Function, Stored: c.Final, Circumstances: deepest, Where: fmt.Sprintf("%s on rank %d", failure.Function, rank), Expected: "success", Seen: text,
	}
	if c.Final {
		f.Where = failure.Function + " on the closed file"
	}
	return f
}

// Explain picks one of the wrong values, and is nil if there are none. A wrong file comes first, since it explains any wrong read.
func (p *Plan) Explain(all []WrongValue) *Fault {
	if len(all) == 0 {
		return nil
	}
	order := func(w WrongValue) int { return w.Call - map[bool]int{true: len(p.Calls)}[p.Calls[w.Call].Final] }
	w := slices.MinFunc(all, func(a, b WrongValue) int { return cmp.Compare(order(a), order(b)) })
	c := p.Calls[w.Call]
	f := &Fault{Symptom: WrongMetadata, Wrong: &w, Stored: c.Final, Circumstances: string(c.Op), Expected: fmt.Sprint(w.Want), Seen: fmt.Sprintf("%.12g", w.Got)}
	switch owner := cmp.Or(c.Of, &Definition{Name: "the file"}).Name; c.Op {
	case Read, Write:
		p.explainData(f, c, w)
	case CheckShape:
		f.Where = fmt.Sprintf("the length of dimension %d of %s", w.Index, owner)
	case CheckAbsent:
		f.Where = "the number of links named " + c.Was
	case CheckAttribute:
		if f.Where = fmt.Sprintf("attribute a%d[%d] of %s", c.Number, w.Index, owner); w.Slot < 0 {
			f.Where = fmt.Sprintf("the length of attribute a%d of %s", c.Number, owner)
		}
	default:
		f.Where = fmt.Sprintf("the value in object %d of p%d", w.Index, c.Number)
	}
	if c.Final {
		f.Where += " in the closed file"
	} else {
		f.Where += fmt.Sprint(" on rank ", w.Rank)
	}
	return f
}

func (p *Plan) explainData(f *Fault, c Call, w WrongValue) {
	m := c.Moves[slices.IndexFunc(c.Moves, func(m Move) bool { return m.Rank == w.Rank && m.Slot == w.Slot })]
	kind := func(value float64) string {
		if value >= 1 && value <= Period && value == float64(int(value)) {
			return "data"
		}
		return cmp.Or(map[float64]string{0: "zero", FillValue: "the fill value", Untouched: "an untouched element"}[value], "junk")
	}
	describe := func(value float64) string {
		return cmp.Or(map[string]string{"data": fmt.Sprint(value), "junk": fmt.Sprintf("junk (%.12g)", value)}[kind(value)], kind(value))
	}
	f.Symptom, f.Expected, f.Seen = WrongData, describe(float64(w.Want)), describe(w.Got)
	f.Circumstances = fmt.Sprintf("%s for %s, stored %t, chunked %t, filtered %t", kind(w.Got), kind(float64(w.Want)), c.Final, m.Of.Chunk != nil, m.Of.Options.Has(Filters...))
	switch {
	case c.Op == Write:
		f.Symptom, f.Where = ChangedBuffer, fmt.Sprintf("element %d of the buffer that was written to %s", w.Index, m.Of.Name)
	case m.From[w.Index] < 0:
		f.Where = fmt.Sprintf("element %d of the buffer for %s, outside the selection,", w.Index, m.Of.Name)
	default:
		dims := slices.Clone(m.Of.Dims)
		if len(dims) > 0 { // A record variable may be longer than its own writes.
			dims[0] = MaxElements
		}
		f.Where = m.Of.Name + strings.TrimSuffix(shapeText(Coordinates(int64(m.From[w.Index]), dims)), "[]")
	}
}
