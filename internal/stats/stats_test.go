package stats

import (
	"math"
	"testing"
)

func TestIntervalMatchesTheClosedForms(t *testing.T) {
	for _, n := range []int{1, 20, 100_000} {
		edge := math.Pow(0.025, 1/float64(n))
		_, high := Interval(0, n)
		low, _ := Interval(n, n)
		lowOfOne, _ := Interval(1, n)
		for _, miss := range []float64{high - (1 - edge), low - edge, lowOfOne - (1 - math.Pow(0.975, 1/float64(n)))} {
			if math.Abs(miss) > 1e-6 {
				t.Errorf("%d rounds: off by %g", n, miss)
			}
		}
	}
}

// Fisher's tea taster named all four cups of eight, which luck does once in 70 times.
func TestFisher(t *testing.T) {
	if got := Fisher(Tally{4, 4}, Tally{0, 4}); math.Abs(got-1.0/70) > 1e-12 {
		t.Errorf("got %v", got)
	}
	if got := Fisher(Tally{3, 4}, Tally{1, 4}); math.Abs(got-17.0/70) > 1e-12 {
		t.Errorf("got %v", got)
	}
}
