package jitter

import (
	"slices"
	"testing"
	"time"
)

func TestPausesFollowTheSeedAndStayFew(t *testing.T) {
	t.Cleanup(func() { rank = nil })
	pauses := func(seed int64, number int) (all []time.Duration) {
		Enable("2ms", seed, number)
		for range 1_000_000 {
			if pause := rank.next(); pause > 0 {
				all = append(all, pause)
			}
		}
		return all
	}
	first := pauses(1, 0)
	if !slices.Equal(first, pauses(1, 0)) || slices.Equal(first, pauses(2, 0)) || slices.Equal(first, pauses(1, 1)) {
		t.Error("pauses are not a function of seed and rank")
	}
	if n := len(first); n < 100 || n > 250 || slices.Max(first) > 2*time.Millisecond {
		t.Errorf("%d pauses, of up to %v", n, slices.Max(first))
	}
}
