package mpiprog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/history/pattern"
)

// Result is what one call of a script gave.
type Result struct {
	// Value answers a query. That of a Close is 1 if the planted failure happened.
	Value int64
	Error string
	// Wrong is set if a buffer or the file holds none of the allowed contents.
	Wrong *WrongByte
}

// WrongByte is the first wrong byte, by the allowed contents that match for longest.
type WrongByte struct {
	Offset    int64
	Want, Got byte
}

// The symptoms of a Fault, but for a wrong answer to a query, which has the query's name.
const (
	Refusal    = "error"
	NoRefusal  = "no-error"
	LostError  = "lost-error"
	WrongFile  = "wrong-file"
	WrongRead  = "wrong-read"
	WrongCount = "wrong-count"
	WrongSize  = "wrong-size"
)

// Fault is a result that the standard does not allow.
type Fault struct {
	Symptom        string
	Line, Rank     int
	Result         Result
	Where          string
	Expected, Seen string
}

// Judge returns the fault in the results of the ranks' scripts that is the likeliest cause of any others, or nil.
func (p *Plan) Judge(results [][]Result) *Fault {
	var faults []Fault
	var planted, happened, told bool
	next := make([]int, p.Ranks)
	for i, l := range p.Lines {
		planted = planted || l.Failure != nil
		for _, c := range l.Calls {
			r := results[c.Rank][next[c.Rank]]
			next[c.Rank]++
			happened, told = happened || l.Op == Close && r.Value == 1, told || planted && r.Error != ""
			if f := p.judgeCall(l, c, r); f.Symptom != "" {
				f.Line, f.Rank, f.Result = i, c.Rank, r
				faults = append(faults, f)
			}
		}
	}
	if faults == nil || happened && told { // MPI promises nothing after an error
		return nil
	}
	// Anything may follow from an error, and nothing from a wrong count.
	weight := map[string]int{Refusal: -1, NoRefusal: -1, WrongCount: 1}
	first := slices.MinFunc(faults, func(a, b Fault) int { return weight[a.Symptom] - weight[b.Symptom] })
	if happened {
		first.Symptom, first.Expected = LostError, "an error on some rank, or else "+first.Expected
	}
	return &first
}

func (p *Plan) judgeCall(l Line, c Call, r Result) Fault {
	answer := func(symptom, what string) Fault {
		if r.Value == c.Want || c.Want == anyAnswer {
			return Fault{}
		}
		return Fault{Symptom: symptom, Where: p.where(l, c), Expected: fmt.Sprint(what, c.Want), Seen: fmt.Sprint(what, r.Value)}
	}
	switch {
	case c.Refused && r.Error == "":
		return Fault{Symptom: NoRefusal, Where: p.where(l, c), Expected: "an error", Seen: "success"}
	case c.Refused:
	case r.Error != "":
		return Fault{Symptom: Refusal, Where: p.where(l, c), Expected: "success", Seen: r.Error}
	case l.Op == Inspect && (r.Value == Absent) != (c.Want == Absent):
		state := map[bool]string{true: "no file", false: "a file"}
		return Fault{Symptom: WrongSize, Where: p.where(l, c), Expected: state[c.Want == Absent], Seen: state[r.Value == Absent]}
	case r.Wrong != nil:
		f := Fault{Symptom: map[Op]string{Inspect: WrongFile, Compare: WrongRead}[l.Op], Where: p.where(l, c)}
		f.Expected, f.Seen = r.Wrong.describe(r.Wrong.Want), r.Wrong.describe(r.Wrong.Got)
		if len(c.Contents) > 1 {
			f.Expected = "what some order of the racing calls gives, the nearest being " + f.Expected
		}
		return f
	case l.Op == Inspect, l.Op == GetSize:
		return answer(WrongSize, "a size of ")
	case l.Op == Count:
		return answer(WrongCount, "a count of ")
	case l.Op == GetPosition, l.Op == GetPositionShared:
		return answer("wrong-position", "position ")
	case l.Op == GetByteOffset, l.Op == GetView:
		return answer("wrong-offset", "byte offset ")
	}
	return Fault{}
}

func (w *WrongByte) describe(b byte) string {
	return fmt.Sprintf("%s at offset %d", cmp.Or(map[byte]string{0: "a zero", pattern.Poison: "an untouched byte"}[b], fmt.Sprint("byte ", b)), w.Offset)
}

func (p *Plan) where(l Line, c Call) string {
	switch l.Op {
	case Inspect:
		return "the closed file"
	case Compare:
		return fmt.Sprintf("rank %d's buffer after %s", c.Rank, Line{Action: p.Steps[l.Step].Action}.Function(Call{Part: Part{Reads: true}}))
	case Count:
		return fmt.Sprintf("rank %d's status from %s", c.Rank, p.Steps[l.Step].Function())
	}
	return fmt.Sprintf("%s on rank %d", l.Function(c), c.Rank)
}
