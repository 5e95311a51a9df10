package dataset

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, steps string) (p Program) {
	t.Helper()
	if err := json.Unmarshal([]byte(`{"steps":[`+steps+`]}`), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

// part is elements from..from+count of dataset 1.
func part(rank int, from, count int64) string {
	text, _ := json.Marshal(Part{Rank: rank, Dataset: 1, Slabs: []Slab{Box([]int64{from}, []int64{count})}})
	return string(text)
}

func write(parts ...string) string {
	return `,{"op":"write","parts":[` + strings.Join(parts, ",") + `]}`
}
func read(parts ...string) string { return `,{"op":"read","parts":[` + strings.Join(parts, ",") + `]}` }

const (
	two     = `{"op":"open","ranks":2}`
	plain   = two + `,{"op":"create","dataset":1,"dims":[4]}`
	growing = two + `,{"op":"create","dataset":1,"dims":[4],"max":[-1],"chunk":[3],"options":{"fill-value":1}}`
	records = two + `,{"op":"create","dataset":1,"dims":[4],"max":[-1]}`
	packed  = two + `,{"op":"create","dataset":1,"dims":[4],"chunk":[2],"options":{"deflate":1}}`
	sync    = `,{"op":"sync"}`
)

func TestWhatTheClosedFileMustHold(t *testing.T) {
	const F, U = FillValue, Undefined
	for name, c := range map[string]struct {
		library Library
		steps   string
		want    []int8
	}{
		"no fill value is promised": {HDF5, plain + write(part(0, 1, 1), part(1, 2, 1)), []int8{U, 1, 2, U}},
		"what is cut off is gone":   {HDF5, growing + write(part(0, 0, 4)) + sync + `,{"op":"set-extent","dataset":1,"dims":[2]},{"op":"set-extent","dataset":1,"dims":[5]}`, []int8{1, 2, F, F, F}},
		"points in their own order": {HDF5, plain + write(`{"dataset":1,"points":[[3],[0]]}`), []int8{2, U, U, 1}},
		"a union in the file's": {HDF5, plain + write(`{"dataset":1,"slabs":[{"start":[3],"stride":[1],"count":[1],"block":[1]},{"start":[0],"stride":[1],"count":[1],"block":[1]}]}`),
			[]int8{1, U, U, 2}},
		"records up to the last written": {PnetCDF, records + write(part(1, 2, 1)), []int8{U, U, 1}},
	} {
		plan, err := parse(t, c.steps).Plan(c.library)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		last := plan.Calls[slices.IndexFunc(plan.Calls, func(c Call) bool { return c.Final && c.Op == Read })]
		if got := last.Moves[0].Want; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestWhatTheDocumentsForbidIsRefused(t *testing.T) {
	for _, c := range []struct {
		library     Library
		steps, want string
	}{
		{HDF5, plain + write(part(0, 0, 2), part(1, 1, 2)), "written twice"},
		{HDF5, plain + write(part(0, 0, 2)) + read(part(1, 1, 1)), "with a sync"},
		{HDF5, plain + read(part(1, 1, 1)) + write(part(0, 0, 2)), "with a sync"},
		{HDF5, plain + write(part(0, 0, 2)) + `,{"op":"flush"}` + read(part(1, 1, 1)), "with a sync"},
		{HDF5, growing + write(part(0, 0, 2)) + `,{"op":"set-extent","dataset":1,"dims":[1]}`, "with a sync"},
		{HDF5, plain + write(part(0, 3, 2)), "not inside"},
		{HDF5, packed + `,{"op":"write","options":{"independent":1},"parts":[{"dataset":1}]}`, "only by collective"},
		{HDF5, packed + `,{"op":"write","options":{"converted":6},"parts":[{"dataset":1}]}`, "only by collective"},
		{HDF5, `{"op":"open","ranks":1,"options":{"format":3}},{"op":"open","ranks":1,"options":{"after-kill":1}}`, "marks as open"},
		{HDF5, two + `,{"op":"create","dataset":1,"dims":[1000,1000]}`, "up to 524288 elements"},
		{HDF5, `{"op":"open","ranks":2,"hints":{"a\"":"b"}}`, "cannot take the hint"},
		{HDF5, `{"op":"open","ranks":2,"options":{"cdf":5}}`, "has no option"},
		{PnetCDF, records + read(part(0, 0, 1)), "not inside"},
		{PnetCDF, records + write(part(0, 0, 1)) + `,{"op":"create","dataset":2,"dims":[1]}`, "with a sync"},
		{PnetCDF, records + write(part(0, 0, 1), part(0, 1, 1)), "one call"},
		{PnetCDF, plain + `,{"op":"read","options":{"converted":2},"parts":[{"dataset":1}]}`, "out of the range"},
		{PnetCDF, two + `,{"op":"create","dataset":1,"type":"long","dims":[1]}`, "CDF-5"},
	} {
		if _, err := parse(t, c.steps).Plan(c.library); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.steps, err, c.want)
		}
	}
}

func TestRepairAddsTheSyncThatIsNeeded(t *testing.T) {
	got := parse(t, plain+write(part(0, 0, 9))+read(part(1, 1, 1), part(5, 0, 1))).Repaired(HDF5).Text()
	if want := []string{"create the file on 2 ranks", "create d1: int[4]", "write rank 0: d1[0:4]", "flush, barrier, flush", "read rank 1: d1[1:2]"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzNoSavedProgramPanics(f *testing.F) {
	for _, steps := range []string{growing + write(part(0, 0, 4)), records + write(part(1, 2, 1)) + sync + read(part(0, 0, 1)), packed + `,{"op":"attribute","dataset":1,"count":2}`} {
		f.Add(`{"steps":[` + steps + `]}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p Program
		for i := 0; i < 2 && json.Unmarshal([]byte(text), &p) == nil; i++ {
			if plan, err := p.Plan([]Library{HDF5, PnetCDF}[i]); err == nil && len(plan.Text()) != len(p.Steps) {
				t.Errorf("%d steps are worded as %q", len(p.Steps), plan.Text())
			}
		}
	})
}
