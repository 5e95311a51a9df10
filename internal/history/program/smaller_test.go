package program

import (
	"slices"
	"testing"
)

// A cache that a watch has filled goes stale with no race at all.
func TestARaceIsFirstTriedInOrder(t *testing.T) {
	open := func(rank int) Step { return Step{Rank: rank, Call: Open, FD: rank + 1, Name: "a", Flags: Create} }
	write, look := Step{Call: Pwrite, FD: 1, Length: 1}, Step{Rank: 1, Call: Fstat, FD: 2}
	racing, watching := write, look
	racing.Race, watching.Race, watching.Watch = 1, 1, true
	smaller := Program{Steps: []Step{open(0), open(1), racing, watching}, Rounds: 64}.Smaller(3, -1)
	for i, want := range [][]Step{{look, write, look}, {write, look}, {look, write}} {
		if got := smaller[i]; got.Rounds != 0 || !slices.Equal(got.Steps[2:], want) {
			t.Errorf("candidate %d is %q", i, got.Lines())
		}
	}
}

func TestPiecesInARange(t *testing.T) {
	for _, stride := range []int64{10, -10} {
		s := Step{Offset: 100 - min(stride, 0)*4, Length: 3, Count: 5, Stride: stride} // at 100, 110 ... 140
		for r, want := range map[[2]int64]int64{{0, 100}: 0, {0, 101}: 1, {103, 110}: 0, {102, 111}: 2, {143, 999}: 0, {142, 1 << 62}: 1} {
			if first, end := s.PiecesIn(r[0], r[1]); max(end-first, 0) != want {
				t.Errorf("with stride %d, pieces %d up to %d meet %v, want %d of them", stride, first, end, r, want)
			}
		}
	}
}
