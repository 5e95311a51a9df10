package trace

import (
	"math/rand/v2"
	"testing"
)

func TestSpansAgreeWithAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s spans[int]
	var plain [20000]int
	for step := range 50000 {
		length := 1 + random.IntN(map[bool]int{true: 3000, false: 3}[step%5000 == 4999])
		from, value := random.IntN(len(plain)-length), random.IntN(4)
		s.set(int64(from), int64(from+length), value)
		for i := range length {
			plain[from+i] = value
		}
		next := int64(max(from-20, 0))
		for part, got := range s.within(next, int64(min(from+length+20, len(plain)))) {
			for ; part.from <= next && next < part.to; next++ {
				if got != plain[next] {
					t.Fatalf("step %d: byte %d is %d, not %d", step, next, got, plain[next])
				}
			}
		}
		if next < int64(from+length) {
			t.Fatalf("step %d: the parts stop at %d", step, next)
		}
	}
	if len(s.chunks) < 10 {
		t.Errorf("only %d chunks were tried", len(s.chunks))
	}
}
