package clients

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run/task/scratch"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// scratchRequest is a call that makes a scratch folder. It keeps running after its timeout, so that a folder made late can be removed.
type scratchRequest struct {
	name    string
	maker   *Client
	done    chan struct{}
	problem scratch.Problem
	err     error
}

// A step of a health trial makes about as many system calls as this many surveys, or as making this
// many scratch folders. So the time that either took predicts the time of a step.
const surveysInAStep, foldersInAStep = 40, 6

// makeScratch returns the new folder's name. The last try gets all the time that is left.
func (s *Set) makeScratch(ctx context.Context, maker *Client, try int, lastTry bool) (string, *Unfitness) {
	// Making the folder and removing it take most of a step.
	if deadline, limited := ctx.Deadline(); limited && time.Until(deadline) < time.Duration(maker.step.Load())*3/4 {
		return "", &Unfitness{Kind: judge.OutOfTime, Text: "the mount is too slow to check within the --timeout", Doubtful: true}
	}
	m := &scratchRequest{name: scratch.NewName(), maker: maker, done: make(chan struct{})}
	if !lastTry {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(s.Patience/2, time.Duration(maker.step.Load())/2), ErrSilent)
		defer cancel()
	}
	subject := fmt.Sprint("scratch ", try)
	if err := maker.awaitEarlier(ctx, subject); err != nil {
		return "", UnfitBy(err)
	}
	go func() {
		defer close(m.done)
		began := time.Now()
		m.problem, m.err = call(context.WithoutCancel(ctx), maker, maker.threadFor(subject), scratch.Make, scratch.NewOrder(maker.Path(m.name)))
		if m.err == nil && m.problem.Text == "" && ctx.Err() == nil { // a better sign than the survey
			maker.step.Store(int64(foldersInAStep * time.Since(began)))
		}
	}()
	select {
	case <-m.done:
	case <-ctx.Done():
		s.late = append(s.late, m)
		return "", UnfitBy(context.Cause(ctx))
	}
	switch p := m.problem; {
	case m.err != nil:
		s.late = append(s.late, m)
		return "", UnfitBy(m.err)
	case slices.Contains([]unix.Errno{unix.EACCES, unix.EPERM, unix.ENOTDIR, unix.ENAMETOOLONG}, p.Errno):
		return "", &Unfitness{Kind: judge.Unmet, Text: p.Text}
	case p.Text != "":
		return "", &Unfitness{Kind: report.Refusal, Text: p.Text, Doubtful: p.Errno == unix.ENOSPC || p.Errno == unix.EDQUOT, Own: maker.Mount.Explains(p.Errno)}
	}
	s.made = append(s.made, m)
	return m.name, nil
}

// RemoveScratch removes the scratch folders within a time, and tells the user of any that may be left. It uses a sound
// client, if there is one. It takes no context, since it has to run after an interrupt too.
func (s *Set) RemoveScratch(within time.Duration, sound *Client, view *terminal.View) {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	folders := slices.Concat(s.made, s.late)
	left := make([]string, len(folders))
	var all sync.WaitGroup
	for i, m := range folders {
		by := m.maker
		if m.name == s.Scratch || i >= len(s.made) {
			by = cmp.Or(sound, by)
		}
		all.Go(func() {
			left[i] = by.Path(m.name)
			if sound == nil { // Until its maker answers, the removal would only block too.
				select {
				case <-m.done:
				case <-ctx.Done():
					return
				}
			}
			if problem, err := Call(ctx, by, "removal", scratch.Remove, left[i]); err == nil && problem.Text == "" {
				left[i] = ""
			}
		})
	}
	all.Wait()
	for _, path := range left {
		if path != "" {
			view.Line("%s may be left: remove it later with pfstest clean", path)
		}
	}
}
