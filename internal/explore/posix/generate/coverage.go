package generate

import (
	"cmp"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// counts says how often each combination has come up. Combinations may share a
// counter, which keeps its size the same however long an exploration is.
type counts [1 << 22]uint8

func (c *counts) of(calls [3]program.Call, numbers ...int) *uint8 {
	var room [128]byte
	key := room[:0]
	for _, call := range calls {
		key = append(append(key, call...), ' ')
	}
	for _, n := range numbers {
		key = append(key, byte(n), byte(n>>8))
	}
	return &c[crc32.ChecksumIEEE(key)%uint32(len(c))]
}

// raise reports whether the combination is new.
func raise(count *uint8) bool {
	*count += min(1, math.MaxUint8-*count)
	return *count == 1
}

// mark is a move, and the rank that made it.
type mark struct {
	move
	rank int
}

// sequence is the counter of a move after the last two, each by the same rank, the same client or another.
func (c *counts) sequence(clientOf []int, trail [2]mark, next mark) *uint8 {
	numbers := append(make([]int, 0, 5), int(next.flags))
	for _, m := range trail {
		distance := 0
		if clientOf[m.rank] != clientOf[next.rank] {
			distance = 2
		} else if m.rank != next.rank {
			distance = 1
		}
		numbers = append(numbers, int(m.flags), distance)
	}
	return c.of([3]program.Call{trail[0].call, trail[1].call, next.call}, numbers...)
}

func (b *builder) count(rank int, m move) {
	raise(b.tried.sequence(b.ClientOf, b.trail, mark{m, rank}))
	b.trail = [2]mark{b.trail[1], {m, rank}}
}

// wander makes moves of the kinds, each time the least tried of a few.
func (b *builder) wander(moves, actors int, kinds []kind) {
	for range moves {
		var best mark
		least := math.MaxInt
		for range 1 + b.IntN(3) {
			next := mark{b.way(random.Pick(b, kinds...)), b.actor(actors)}
			if tried := int(*b.tried.sequence(b.ClientOf, b.trail, next)); tried < least {
				best, least = next, tried
			}
		}
		b.do(best.rank, best.move)
	}
}

// relation numbers the way in which two ranges meet: by where each end of the first lies, as against the second.
func relation(s, to span) int {
	place := func(x int64) int { return 2 + cmp.Compare(x, to.from) + cmp.Compare(x, to.to) }
	return 5*place(s.from) + place(s.to)
}

// rarer takes the step that has come up less often after the last moves, by its size, its alignment,
// and how its range meets the file's data, the file's end and the ranges of the last two changes.
func (b *builder) rarer(x, y program.Step, d model.Descriptor) program.Step {
	counters := func(s program.Step) (shape, meeting *uint8) {
		from, to := s.Span()
		place := min(len(d.File.Content.Between(from, min(to, from+b.longest))), 3) // a hole or data, or a mix of them
		if to >= d.File.Size {
			place = 4 + relation(span{from, to}, span{0, d.File.Size})
		}
		var last [2]int
		for i := range min(len(b.touched), len(last)) {
			last[i] = 1 + relation(span{from, to}, b.touched[len(b.touched)-1-i])
		}
		shape = b.tried.of([3]program.Call{b.trail[1].call, s.Call}, int(d.Flags), place, int(min(from%b.Page, 1)), int(min(to%b.Page, 1)), bits.Len64(uint64(s.Length))/3)
		return shape, b.tried.of([3]program.Call{b.trail[0].call, b.trail[1].call, s.Call}, last[0], last[1], cmp.Compare(to, d.File.Size))
	}
	shape, meeting := counters(x)
	if otherShape, otherMeeting := counters(y); min(*otherShape, *otherMeeting) < min(*shape, *meeting) {
		x, shape, meeting = y, otherShape, otherMeeting
	}
	raise(shape)
	raise(meeting)
	return x
}

// Memory is what a generator has tried, for a later one to go on from. It is a stored format.
type Memory struct {
	Start int              `json:"start"`
	Made  map[Workload]int `json:"made"`
	// Tried is a counter for each combination of calls and ranges, by its hash.
	Tried []byte `json:"tried"`
}

// Memory shares the generator's counters.
func (g *Generator) Memory() Memory {
	m := Memory{Start: g.start, Made: map[Workload]int{}, Tried: g.tried[:]}
	for _, w := range g.workloads {
		m.Made[w.name] = w.made
	}
	return m
}

// Recall goes on from an earlier generator. Counts are halved, so that they never all reach their top, and new ones stay apart from old.
func (g *Generator) Recall(m Memory) {
	g.start = min(max(m.Start, 0), 1<<20)
	for i, w := range g.workloads {
		g.workloads[i].made = min(max(m.Made[w.name], 0), 1<<40)
	}
	for i, count := range m.Tried[:min(len(m.Tried), len(g.tried))] {
		g.tried[i] = count - count/2
	}
}
