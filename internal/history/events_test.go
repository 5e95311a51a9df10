package history

import (
	"slices"
	"testing"

	"github.com/pfstest/pfstest/internal/history/program"
)

func by(rank int, after ...int) Event { return Event{Step: &program.Step{Rank: rank}, After: after} }

func TestGroupsEndWhereAllBeforeCameBeforeAllAfter(t *testing.T) {
	race := func(rank int) program.Step { return program.Step{Rank: rank, Race: 1} }
	for name, c := range map[string]struct {
		history History
		sizes   []int
	}{
		"one thread":          {History{by(0), by(0), by(0)}, []int{1, 1, 1}},
		"nothing orders them": {History{by(0), by(1), by(0)}, []int{3}},
		"a message":           {History{by(0), by(1, 0), by(1)}, []int{1, 1, 1}},
		"a sender goes on":    {History{by(0), by(1, 0), by(0)}, []int{1, 2}},
		"a barrier of two":    {History{by(0), by(1), {After: []int{0, 1}}, by(0, 2), by(1, 2)}, []int{2, 2}},
		"a third stays out":   {History{by(2), by(0), by(1, 1), by(2)}, []int{4}},
		"a program":           {Plan([]program.Step{{Rank: 1}, race(0), race(1), race(0), {}, {Rank: 1}}, 0, []int{0, 1}), []int{1, 3, 1, 1}},
	} {
		var sizes []int
		for _, group := range c.history.Groups() {
			sizes = append(sizes, len(group.Events))
		}
		if !slices.Equal(sizes, c.sizes) {
			t.Errorf("%s: the groups have %v events, want %v", name, sizes, c.sizes)
		}
	}
}
