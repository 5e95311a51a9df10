package model

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// pendingCall is a call on names that never returned.
type pendingCall struct {
	program.Step
	number, client int
}

// neverReturn follows a call whose end was not seen. Its request may still be on its way to a server.
func (c *call) neverReturn() (err error) {
	switch class := c.Call.Class(); {
	case c.Call.Observes() && !c.Call.Uses(program.AtPosition|program.MovesPosition), class == program.Syncs, class == program.Waits:
	case class == program.Locks:
		_, err = c.onFile(c.abandonLock)
	case c.Call.ChangesData() && c.FD != 0:
		_, err = c.onFile(func(d description, f *file) (Allowed, error) {
			err := c.changePartly(d, f, class != program.Writes || d.flags.Has(program.Direct) || c.Call.Way() == program.Async || c.Stride < 0)
			f.inFlight = true
			return Allowed{}, err
		})
	case class == program.Renames && !c.Call.Uses(program.HasLength|program.HasFD) && c.Call != program.Depopulate:
		c.pending = append(slices.Clip(c.pending), pendingCall{c.Step, c.number, c.client})
	default:
		err = errors.New("what such a call leaves if it does not return is not modelled")
	}
	return err
}

// withPending adds the states in which pending calls have taken effect by now.
func (m Model) withPending(time int) ([]*state, error) {
	states := slices.Clip(m.states)
	for n := 0; n < len(states); n++ {
		for i, late := range states[n].pending {
			next := *states[n]
			if next.pending = slices.Concat(next.pending[:i], next.pending[i+1:]); len(next.pending) == 0 {
				next.pending = nil
			}
			c := call{state: &next, Step: late.Step, rules: m.rules, number: late.number, time: time, client: late.client}
			if _, err := c.complete(); err != nil {
				return nil, err
			}
			states = append(states, &next)
		}
	}
	return states, nil
}

// changePartly lets each byte, and the size, be as before the change or after it. With gaps, it need not have gone from front to back.
func (c *call) changePartly(d description, f *file, gaps bool) error {
	if c.Call == program.CollapseRange || c.Call == program.InsertRange || c.Call == program.ExchangeRange || c.Count > 1 && c.Stride == 0 && c.Call.Uses(program.HasOffset) {
		return errors.New("part of such a call has no defined result")
	}
	before := f.view
	_, err := c.change(d, f)
	f.view, f.unsure, f.mtime = before.or(f.view, gaps), true, 0
	c.setPosition(d, unknown)
	return err
}

// tentative is writes to a full volume that have not been flushed. A client that caches them learns of a refusal only then.
type tentative struct {
	description int
	// fallback allows all that the file has held since its last flush.
	fallback view
}

var noRoom = []unix.Errno{unix.ENOSPC, unix.EDQUOT}

// fill follows writes that go on until they are refused. Room may come back late, so from here on any change may be refused.
func (c *call) fill() (Allowed, error) {
	for _, f := range c.files {
		if slices.ContainsFunc(f.changes, func(ch change) bool { return ch.buffered() && ch.call != program.Fill }) {
			return Allowed{}, errors.New("data that has not been flushed may be lost with it")
		}
	}
	c.full = true
	return c.onFile(func(d description, f *file) (Allowed, error) {
		return Allowed{Values: []Range{{0, 1}}}, c.changePartly(d, f, true)
	})
}

// whileFull follows a call that may find no room. One on names or attributes then changes nothing.
func (c *call) whileFull() (Allowed, error) {
	class := c.Call.Class()
	flushes, writes := c.Call.Flushes() || c.Call == program.Close, class == program.Writes || class == program.Copies
	switch {
	case c.tentative != nil && (c.find(c.FD).description != c.tentative.description || !flushes && !writes):
		return Allowed{}, errors.New("earlier writes may yet be refused")
	case c.racing() || c.Flags.Has(program.Trunc) || class == program.Processes || class == program.Renames && (c.Call.Uses(program.HasLength) || c.Call == program.Depopulate):
		return Allowed{}, errors.New("it is not checked on a full volume")
	case c.Call.ChangesData() || flushes:
		if err := c.lookUpNames(); err != nil {
			return Allowed{}, err
		}
		return c.onFile(func(d description, f *file) (Allowed, error) { return c.useWhileFull(d, f, flushes, writes) })
	case (c.Flags.Has(program.Create) || c.Call == program.Tmpfile) && c.instead():
		return c.failToOpen(noRoom...)
	case (class == program.Renames || class == program.SetsAttribute || class == program.Syncs) && c.instead():
		return fails(noRoom...), nil
	}
	return c.complete()
}

func (c *call) useWhileFull(d description, f *file, flushes, writes bool) (allowed Allowed, err error) {
	earlier, fallback := c.tentative, f.view
	if c.tentative = nil; earlier != nil {
		fallback = earlier.fallback
	}
	if !c.instead() {
		if allowed, err = c.use(d, f); writes && (earlier != nil || !d.flags.Has(program.Synced|program.DataSynced)) {
			c.tentative = &tentative{d.id, fallback.or(f.view, true)}
		}
		return allowed, err
	}
	if flushes {
		_, err = c.use(d, f)
	} else {
		err = c.changePartly(d, f, true)
	}
	if earlier != nil {
		f.view, f.unsure, f.mtime = fallback.or(f.view, true), true, 0
	}
	return fails(noRoom...), err
}
