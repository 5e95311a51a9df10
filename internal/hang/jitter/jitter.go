// Package jitter disturbs the timing of a run, to bring out races.
package jitter

import (
	"math/rand/v2"
	"sync"
	"time"
)

// pauser decides where one rank pauses, from its seed alone.
type pauser struct {
	mu      sync.Mutex
	random  *rand.Rand
	longest time.Duration
	calls   int
}

// rank is nil unless this process is a rank with jitter.
var rank *pauser

// Enable turns on pauses of up to the given duration, unless that is empty.
// Call it before any Pause.
func Enable(longest string, seed int64, number int) {
	if d, _ := time.ParseDuration(longest); d > 0 {
		rank = &pauser{random: rand.New(rand.NewPCG(uint64(seed), uint64(number))), longest: d}
	}
}

// Pause goes before each filesystem call and collective.
func Pause() {
	if rank != nil {
		time.Sleep(rank.next())
	}
}

// next picks one in four of the first 64 calls, and ever fewer after that: a
// spec of a million calls gets some 170 pauses, and is not slowed by them.
func (p *pauser) next() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	if p.random.IntN(max(p.calls, 64)) >= 16 {
		return 0
	}
	return time.Duration(p.random.Int64N(int64(p.longest)))
}
