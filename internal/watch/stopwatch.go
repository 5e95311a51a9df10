package watch

import (
	"fmt"
	"time"

	"github.com/pfstest/pfstest/internal/words"
)

// stopwatch adds up the time that a job or a scope has spent in filesystem calls, from polls that found it in one.
type stopwatch struct {
	interval             time.Duration // between polls
	started, last, ended time.Time
	total                time.Duration
}

func newStopwatch(interval time.Duration) stopwatch {
	now := time.Now()
	return stopwatch{interval: interval, started: now, last: now}
}

func (s *stopwatch) tick() {
	now := time.Now()
	s.total, s.last = s.total+min(now.Sub(s.last), s.interval), now
}

func (s *stopwatch) stop() { s.ended = time.Now() }

func (s *stopwatch) lifetime() time.Duration {
	if s.ended.IsZero() {
		return time.Since(s.started)
	}
	return s.ended.Sub(s.started)
}

// slow is the summary for something that finished but mostly waited, or else "".
func (s *stopwatch) slow(stall time.Duration) string {
	if s.total < max(stall, s.lifetime()/4) {
		return ""
	}
	return fmt.Sprintf("it finished, but waited in filesystem calls for %s of %s", words.Seconds(s.total), words.Seconds(s.lifetime()))
}
