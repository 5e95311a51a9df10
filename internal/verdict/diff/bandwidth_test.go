package diff

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func benched(write float64) *report.Run {
	return &report.Run{Specs: []report.Spec{{ID: "BENCH-tiles", Verdict: report.Info, Bandwidth: &report.Bandwidth{Write: write, Read: 500}}}}
}

func nightsThatDropped(writes []float64) (nights []int) {
	var h History
	for i, write := range writes {
		if d := h.Add(benched(write)).Diff; d != nil && d.Count(Dropped) > 0 {
			nights = append(nights, i)
		}
	}
	return nights
}

func TestADropIsJudgedByTheSpreadOfEarlierNights(t *testing.T) {
	for name, c := range map[string]struct {
		writes []float64
		want   []int
	}{
		"steady":                       {[]float64{1000, 1010, 990, 1005, 995, 800}, []int{5}},
		"noisy":                        {[]float64{1000, 1300, 750, 1200, 850, 700}, nil},
		"a trifle":                     {[]float64{1000, 1000, 1000, 1000, 970}, nil},
		"a rise":                       {[]float64{1000, 1010, 990, 2000}, nil},
		"one drop hides no other":      {[]float64{1000, 1010, 990, 100, 1000, 800}, []int{3, 5}},
		"a lasting drop becomes usual": {[]float64{1000, 1010, 990, 500, 505, 495, 500, 300}, []int{3, 4, 5, 7}},
		"too few for a spread":         {[]float64{1000, 700, 300}, []int{2}},
	} {
		if got := nightsThatDropped(c.writes); !slices.Equal(got, c.want) {
			t.Errorf("%s: drops on nights %v, want %v", name, got, c.want)
		}
	}
	if d := Compare(benched(1000), benched(400)); len(d.Specs) != 1 || d.Specs[0].Transition() != "write 1000 → 400 MiB/s" || d.Broke() {
		t.Errorf("got %+v", d.Specs)
	}
}

func TestNoiseIsSeldomADrop(t *testing.T) {
	random, writes := rand.New(rand.NewPCG(1, 2)), make([]float64, 10_000)
	for i := range writes {
		writes[i] = 1000 * math.Exp(0.1*random.NormFloat64())
	}
	drops := len(nightsThatDropped(writes))
	if t.Logf("%d drops in %d nights", drops, len(writes)); drops > len(writes)/200 {
		t.Fail()
	}
}
