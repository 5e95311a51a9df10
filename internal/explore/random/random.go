// Package random is the choices that the generators of all languages make.
package random

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Dice makes the same choices for the same seed.
type Dice struct{ *rand.Rand }

// New returns the dice of a seed.
func New(seed uint64) Dice { return Dice{rand.New(rand.NewPCG(seed, 0))} }

// OneIn is true once in n times.
func (d Dice) OneIn(n int) bool { return d.IntN(n) == 0 }

// Chance is true with that probability.
func (d Dice) Chance(p float64) bool { return d.Float64() < p }

// Between includes both ends.
func (d Dice) Between(low, high int64) int64 { return low + d.Int64N(max(high-low, 0)+1) }

// NearPower is from 1 to most, with all orders of magnitude alike, and often at or beside a power of two.
func (d Dice) NearPower(most int64) int64 {
	power := int64(1) << d.IntN(bits.Len64(uint64(max(most, 1))))
	return max(1, min(most, Pick(d, power, power+1, 2*power-1, d.Between(power, 2*power), d.Between(power, 2*power))))
}

// UpTo is from 1 to n, and is often far less than n.
func (d Dice) UpTo(n int64) int64 {
	for n > 1 && d.Chance(0.5) {
		n = max(n>>(1+d.IntN(3)), 1)
	}
	return 1 + d.Int64N(max(n, 1))
}

// Pick returns one of the choices.
func Pick[T any](d interface{ IntN(int) int }, choices ...T) T { return choices[d.IntN(len(choices))] }

// Some keeps each choice by a chance of one in n.
func Some[T any](d Dice, n int, choices ...T) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(T) bool { return !d.OneIn(n) })
}
