package generate

import (
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// counts says how often each combination has come up. Combinations may share a
// counter, which keeps its size the same however long an exploration is.
type counts [1 << 22]uint8

func (c *counts) of(calls string, numbers ...int) *uint8 {
	hash := fnv.New32a()
	key := []byte(calls)
	for _, n := range numbers {
		key = append(key, byte(n), byte(n>>8))
	}
	_, _ = hash.Write(key)
	return &c[hash.Sum32()%uint32(len(c))]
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
	numbers := []int{int(next.flags)}
	for _, m := range trail {
		distance := 0
		if clientOf[m.rank] != clientOf[next.rank] {
			distance = 2
		} else if m.rank != next.rank {
			distance = 1
		}
		numbers = append(numbers, int(m.flags), distance)
	}
	return c.of(string(trail[0].call+" "+trail[1].call+" "+next.call), numbers...)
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

// rarer takes the step whose size, alignment and place in the file have come up less often after the last move.
func (b *builder) rarer(x, y program.Step, d model.Descriptor) program.Step {
	shape := func(s program.Step) *uint8 {
		from, to := s.Span()
		place := min(len(d.File.Content.Between(from, to)), 3) // a hole or data, or a mix of them
		if from >= d.File.Size {
			place = 4 + int(min(from-d.File.Size, 1))
		} else if to >= d.File.Size {
			place = 6 + int(min(to-d.File.Size, 1))
		}
		return b.tried.of(string(b.trail[1].call+" "+s.Call), int(d.Flags), place, int(min(from%b.Page, 1)), int(min(to%b.Page, 1)), bits.Len64(uint64(s.Length))/3)
	}
	if *shape(y) < *shape(x) {
		x = y
	}
	raise(shape(x))
	return x
}
