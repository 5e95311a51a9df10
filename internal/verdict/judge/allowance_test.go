package judge

import "testing"

func TestOnlyLargeRunsGetMoreTime(t *testing.T) {
	for _, c := range []struct {
		ranks, busiest int
		want           float64
	}{{6, 6, 1}, {64, 4, 1}, {64, 64, 4}, {1024, 1024, 64}, {65536, 8, 128}} {
		if got := Allowance(c.ranks, c.busiest); got != c.want {
			t.Errorf("%d ranks, %d on one machine: %v, want %v", c.ranks, c.busiest, got, c.want)
		}
	}
}
