package shrink

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// numbers goes wrong, with a chance, while it holds both 3 and 17.
type numbers struct {
	chance float64
	random *rand.Rand
}

func (n numbers) shows(p []int) bool {
	return slices.Contains(p, 3) && slices.Contains(p, 17) && n.random.Float64() < n.chance
}

func (numbers) Smaller(p []int) (all [][]int) {
	for i := range p {
		all = append(all, slices.Delete(slices.Clone(p), i, i+1))
	}
	return all
}

func (n numbers) First(candidates [][]int, tries int) ([]int, int) {
	for i, p := range candidates {
		for range tries {
			if n.shows(p) {
				return p, i
			}
		}
	}
	return nil, -1
}

func (n numbers) Measure(p []int) Rate {
	rate := Rate{Runs: 200}
	for range rate.Runs {
		if n.shows(p) {
			rate.Shown++
		}
	}
	return rate
}

func TestShrinksAFindingThatShowsAlwaysOrSometimes(t *testing.T) {
	for _, chance := range []float64{1, 0.5, 0.1} {
		random := rand.New(rand.NewPCG(1, 2))
		small, rate := Shrink(random.Perm(30), numbers{chance, random})
		measured := float64(rate.Shown) / float64(rate.Runs)
		if len(small) != 2 || measured < chance*0.6 || measured > chance*1.4 {
			t.Errorf("chance %v: shrunk to %v, which shows %v", chance, small, rate)
		}
	}
}

func TestLeavesAProgramThatNeverShowsAgain(t *testing.T) {
	small, rate := Shrink([]int{3, 17, 5}, numbers{0, rand.New(rand.NewPCG(1, 2))})
	if len(small) != 3 || rate.Shown != 0 {
		t.Errorf("shrunk to %v, which shows %v", small, rate)
	}
}
