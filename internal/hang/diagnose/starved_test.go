package diagnose

import (
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

func TestARankWithNoCoreIsNotBlamed(t *testing.T) {
	in := func(state string, cpu time.Duration) RankState {
		return RankState{Thread: procinfo.Thread{State: state}, IdleCPU: cpu}
	}
	for name, c := range map[string]struct {
		ranks   []RankState
		starved bool
	}{
		"ready, and never run":         {[]RankState{in("S", 0), in("R", time.Millisecond)}, true},
		"ready, and run for long":      {[]RankState{in("S", 0), in("R", time.Second)}, false},
		"asleep":                       {[]RankState{in("S", 0)}, false},
		"ready, beside a stopped rank": {[]RankState{in("T", 0), in("R", time.Millisecond)}, false},
	} {
		if got := (Scene{Ranks: c.ranks, Still: time.Minute}).MayBeStarved(); got != c.starved {
			t.Errorf("%s: starved is %v", name, got)
		}
	}
}
