package clients

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAskAllGivesUpOnlyOnWhoIsFarBehind(t *testing.T) {
	for name, c := range map[string]struct{ seconds, silent []int }{
		"one is frozen":        {[]int{1, 1, 2, 1000}, []int{3}},
		"answers trickle in":   {[]int{1, 5, 9, 13}, nil},
		"all are slow":         {[]int{20, 70, 75}, nil},
		"slow, and one frozen": {[]int{20, 1000, 70}, []int{1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var all []*Client
			delay := map[*Client]time.Duration{}
			for _, seconds := range c.seconds {
				all = append(all, &Client{})
				delay[all[len(all)-1]] = time.Duration(seconds) * time.Second
			}
			var silent []int
			for i, answer := range AskAll(t.Context(), all, 5*time.Second, func(ctx context.Context, cl *Client) (bool, error) {
				select {
				case <-time.After(delay[cl]):
					return true, nil
				case <-ctx.Done():
					return false, context.Cause(ctx)
				}
			}) {
				if answer.Err != nil {
					silent = append(silent, i)
				}
			}
			if !slices.Equal(silent, c.silent) {
				t.Errorf("%s: gave up on %v, want %v", name, silent, c.silent)
			}
		})
	}
}
