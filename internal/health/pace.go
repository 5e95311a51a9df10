package health

import (
	"slices"
	"sync"
	"time"
)

// pace tells a trial that is stuck from one on a filesystem that is slow for all. Without
// it, slow trials would make room for more, which would slow the servers further.
type pace struct {
	patience time.Duration

	mu     sync.Mutex
	recent []time.Duration // of the last trials to end
}

func (p *pace) note(took time.Duration) {
	const kept = 16
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent = append(p.recent[max(len(p.recent)+1-kept, 0):], took)
}

// lagging is the age at which a trial makes room for another.
func (p *pace) lagging() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.recent) == 0 {
		return p.patience / 4
	}
	return max(p.patience/16, 3*slices.Sorted(slices.Values(p.recent))[(len(p.recent)-1)/2])
}

// hung is the age at which a trial counts as hung.
func (p *pace) hung() time.Duration { return max(p.patience, 2*p.lagging()) }
