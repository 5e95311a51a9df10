package mpiprog

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

var ints = datatype.Named(datatype.Int)

func open(mode Mode) Step { return Step{Action: Action{Op: Open, Mode: mode}} }
func step(op Op) Step     { return Step{Action: Action{Op: op}} }

func bytesAt(rank int, offset, count int64) Part {
	return Part{Rank: rank, Offset: offset, Count: count, Type: byteType}
}

func move(op Op, parts ...Part) Step { return Step{Action{Op: op}, parts} }

func with(s Step, change func(*Step)) Step {
	change(&s)
	return s
}

func viewOf(ranks int, displacement int64, etype, filetype *datatype.Type) Step {
	s := Step{Action: Action{Op: SetView, Etype: etype}}
	for rank := range ranks {
		s.Parts = append(s.Parts, Part{Rank: rank, Offset: displacement, Type: filetype})
	}
	return s
}

func program(ranks int, size int64, steps ...Step) Program {
	return Program{Ranks: ranks, Existing: &datatype.Piece{Length: size}, Steps: append([]Step{open(ReadWrite)}, steps...)}
}

func mustPlan(t *testing.T, p Program) *Plan {
	t.Helper()
	plan, err := p.Plan()
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func (p *Plan) last(op Op) Call {
	for _, l := range slices.Backward(p.Lines) {
		if l.Op == op {
			return l.Calls[0]
		}
	}
	panic(op)
}

func TestOnlyWhatTheStandardAllows(t *testing.T) {
	write, read := move(Write, bytesAt(0, 0, 8)), move(Read, bytesAt(1, 4, 8))
	nonblocking := func(s *Step) { s.Timing = Nonblocking }
	shared := func(s *Step) { s.Pointer = Shared }
	atomic := with(step(SetAtomicity), func(s *Step) { s.Value = 1 })
	list := func(places ...int64) *datatype.Type {
		return ints.Wrap(datatype.Type{Kind: datatype.HIndexedBlock, Length: 1, Places: places})
	}
	for name, c := range map[string]struct {
		steps   []Step
		refusal string
	}{
		"own write, then read":          {[]Step{write, move(Read, bytesAt(0, 4, 8))}, ""},
		"sync, barrier, sync":           {[]Step{write, step(Sync), read}, ""},
		"close and open":                {[]Step{write, open(ReadOnly), read}, ""},
		"atomic mode and a barrier":     {[]Step{atomic, write, step(Barrier), read}, ""},
		"a barrier alone":               {[]Step{write, step(Barrier), read}, "no sync"},
		"atomic mode, in no order":      {[]Step{atomic, write, read}, "no sync"},
		"writes that overlap":           {[]Step{move(Write, bytesAt(0, 0, 8), bytesAt(1, 7, 8))}, "no sync"},
		"the size beside a write":       {[]Step{write, step(GetSize)}, "no sync"},
		"the end beside a write":        {[]Step{write, move(Read, bytesAt(1, 60, 8))}, "no sync"},
		"a write under way":             {[]Step{with(write, nonblocking), write}, "complete"},
		"a view while under way":        {[]Step{with(write, nonblocking), viewOf(2, 0, ints, ints)}, "complete"},
		"shared, in no order":           {[]Step{with(write, shared), with(read, shared)}, "no set order"},
		"displacements that decrease":   {[]Step{viewOf(2, 0, ints, list(8, 0))}, "decrease"},
		"tiles that overlap":            {[]Step{viewOf(2, 0, ints, list(0, 16).Resize(0, 8))}, "decrease"},
		"an element twice, for writing": {[]Step{viewOf(2, 0, ints, list(0, 0))}, "overlaps"},
		"an element twice, for reading": {[]Step{open(ReadOnly), viewOf(2, 0, ints, list(0, 0))}, ""},
		"half an etype as a hole":       {[]Step{viewOf(2, 0, ints, list(0, 6).Resize(0, 12))}, "no multiple"},
		"a filetype of other elements":  {[]Step{viewOf(2, 0, byteType, ints)}, "not made of"},
		"a buffer of other elements":    {[]Step{viewOf(2, 0, ints, ints), write}, "does not match"},
		"a read into one byte twice":    {[]Step{move(Read, Part{Count: 1, Type: list(0, 0)})}, "overlaps itself"},
		"a write from one byte twice":   {[]Step{move(Write, Part{Count: 1, Type: list(0, 0)})}, ""},
		"a pointer after a short read":  {[]Step{with(move(Read, bytesAt(0, 0, 99)), func(s *Step) { s.Pointer = Individual }), step(GetPosition)}, "no one right"},
		"a collective that lacks ranks": {[]Step{with(write, func(s *Step) { s.Collective = true })}, "lacks ranks"},
	} {
		_, err := program(2, 64, c.steps...).Plan()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
	if _, err := program(1, 0, with(write, nonblocking)).Plan(); !errors.Is(err, ErrNeedsWait) {
		t.Errorf("closing with a call under way: %v", err)
	}
	reading := func(timing Timing) Step {
		return with(write, func(s *Step) { s.Op, s.Collective, s.Timing = Read, true, timing })
	}
	if _, err := program(1, 64, reading(Nonblocking), reading(Split), Step{Action: Action{Op: Wait}}).Plan(); !errors.Is(err, ErrNeedsWait) {
		t.Errorf("a split call beside another collective one: %v", err)
	}
}

func TestAnswersFollowTheView(t *testing.T) {
	// The view has ints at 10, 18, 30, 38 and so on, and the file ends inside the third.
	view := viewOf(1, 10, ints, ints.Wrap(datatype.Type{Kind: datatype.Vector, Count: 2, Length: 1, Stride: 2}).Resize(0, 20))
	toEnd := Step{Action{Op: Seek, Whence: FromEnd}, []Part{{Offset: -1}}}
	plan := mustPlan(t, program(1, 32, view, toEnd, step(GetPosition), Step{Action{Op: GetByteOffset}, []Part{{Offset: 3}}}))
	if position, offset := plan.last(GetPosition).Want, plan.last(GetByteOffset).Want; position != 2 || offset != 38 {
		t.Errorf("got position %d and byte offset %d, want 2 and 38", position, offset)
	}
	count := mustPlan(t, program(1, 36, view, move(Read, Part{Count: 2, Type: ints.Times(2)}))).last(Count)
	if count.Want != 3 || !count.Short {
		t.Errorf("a short read counts %+v, want 3 elements", count)
	}
}

func TestHolesMayHoldAnything(t *testing.T) {
	file := mustPlan(t, program(1, 4, move(Write, bytesAt(0, 10, 2)))).last(Inspect)
	if runs := file.Contents[0]; file.Want != 12 || len(runs) != 2 || runs[0].End() != 4 || runs[1].Offset != 10 {
		t.Errorf("got size %d and %v", file.Want, runs)
	}
}

func TestARaceAllowsEachOrderAndNoMixture(t *testing.T) {
	reader := bytesAt(1, 0, 8)
	reader.Reads = true
	plan := mustPlan(t, program(3, 8, Step{Action: Action{Op: SetAtomicity, Value: 1}}, move(Write, bytesAt(0, 0, 8), reader, bytesAt(2, 0, 8))))
	for op, want := range map[Op]int{Compare: 3, Inspect: 2} {
		contents := plan.last(op).Contents
		for _, runs := range contents {
			if data := slices.DeleteFunc(runs, func(r Run) bool { return r.From == Untouched }); len(data) != 1 || len(contents) != want {
				t.Errorf("%s allows %v, want %d contents of one run each", op, contents, want)
			}
		}
	}
}

func TestAfterAPlantedFailure(t *testing.T) {
	plan := mustPlan(t, program(1, 0, with(move(Write, bytesAt(0, 0, 8)), func(s *Step) { s.Failure = &Failure{} })))
	for _, c := range []struct {
		happened    int64
		writeSays   string
		wantSymptom string
	}{{1, "EIO", ""}, {1, "", LostError}, {0, "EIO", Refusal}} {
		var results []Result
		for _, l := range plan.Script(0) { // the file stays empty
			results = append(results, map[Op]Result{Write: {Error: c.writeSays}, Close: {Value: c.happened}, Count: {Value: 8}}[l.Op])
		}
		if f := plan.Judge([][]Result{results}); (f == nil) != (c.wantSymptom == "") || f != nil && f.Symptom != c.wantSymptom {
			t.Errorf("%+v: got %+v", c, f)
		}
	}
}

func TestARunMatchesOnlyItsOwnBytes(t *testing.T) {
	run, data := Run{Piece: datatype.Piece{Offset: 8, Length: 9000}, From: 16, Swap: 3}, make([]byte, 9000)
	run.Fill(data, 8)
	if !slices.Equal(data[:5], []byte{20, 19, 18, 17, 24}) || run.Matching(data, 8) != 9000 {
		t.Fatalf("got %v", data[:5])
	}
	if data[8999]++; run.Matching(data, 8) != 8999 {
		t.Error("a wrong last byte is not found")
	}
}

// The first byte in memory is the last of the number in the file, which nobody wrote.
func TestANumberThatIsPartlyWrittenMayHoldAnythingUnderExternal32(t *testing.T) {
	double := datatype.Named(datatype.Double)
	p := program(1, 9, with(step(Preallocate), func(s *Step) { s.Value = 16 }), viewOf(1, 0, double, double), move(Read, Part{Count: 2, Type: double}))
	p.External32 = true
	var checked []datatype.Piece
	lines := mustPlan(t, p).Lines
	buffer := lines[slices.IndexFunc(lines, func(l Line) bool {
		return len(l.Calls) > 0 && l.Calls[0].Contents != nil && l.Calls[0].Buffer.From == Untouched
	})].Calls[0]
	for _, r := range buffer.Contents[0] {
		if r.From != Untouched {
			checked = append(checked, r.Piece)
		}
	}
	if !slices.Equal(checked, []datatype.Piece{{Length: 8}}) {
		t.Errorf("the model checks %v, want only the first number", checked)
	}
}
