package model

import (
	"errors"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/report"
)

// change records that a step altered a file, to tell who must have seen that, and when.
type change struct {
	// by is the description or the mapping that it went through, or 0 for a name.
	step, client, by int
	call             program.Call
	// from and to are the pages that it touched.
	from, to int64
	// grewFrom is the size that it raised, or endless.
	grewFrom int64
	// These are times, or 0. Once it is published, other clients can see it.
	published, synced, closed int
	// recent says that no pause has outlasted the contract's bound since it was made, or since it would have been published, as due says.
	recent, due bool
}

// ErrMayBeStale is the error of a step that a pause before it may make defined.
var ErrMayBeStale = errors.New("the contract lets its client see the old state for a while")

// release publishes a change, at once or at the next pause that outlasts the bounds on data and sizes.
func (c *call) release(ch *change) {
	if c.rules.Wait(report.Data, report.Size) > 0 {
		ch.recent, ch.due = true, true
	} else {
		ch.published = c.time
	}
}

// pause ends all staleness, if it is long enough.
func (c *call) pause() {
	if wait := c.rules.Pause(); wait == 0 || c.racing() || time.Duration(c.Value)*time.Millisecond < wait {
		return
	}
	for inode := range c.files {
		f := c.file(inode)
		f.changes = slices.Clone(f.changes)
		for i := range f.changes {
			if ch := &f.changes[i]; ch.due && ch.published == 0 {
				ch.published = c.time
			}
			f.changes[i].recent = false
		}
		c.put(inode, f)
	}
	if c.recentNames = nil; c.rules.boundsNames() {
		c.cachedNames = nil
	}
}

// changedLately reports that another client's change may not have reached this one.
func (c *call) changedLately(f *file) bool {
	return slices.ContainsFunc(f.changes, func(ch change) bool { return ch.recent && ch.client != c.client })
}

var errUnseen = errors.New("its client need not have seen another client's change yet")

// note records a change of a range. Call it before the size changes.
func (c *call) note(d description, f *file, from, to, newSize int64) {
	page := c.rules.Page
	ch := change{step: c.number, client: c.client, by: d.id, call: c.Call, from: from / page * page, to: to, grewFrom: endless}
	if c.Call == program.Store {
		ch.by = c.FD
	}
	if to != endless {
		ch.to = c.rules.pageAbove(to)
	}
	if newSize > f.size {
		ch.grewFrom = f.size
	}
	if d.id == 0 || c.rules.Consistency == POSIX && c.Call != program.MapDirty && c.Call != program.Store {
		c.release(&ch)
	}
	if ch.recent = ch.recent || c.rules.Wait(report.Attribute) > 0; c.rules.Consistency == CloseToOpen {
		c.mislead(d, f)
	}
	// In the order of the steps, so that two orders of a race can leave equal states.
	i, _ := slices.BinarySearchFunc(f.changes, ch.step, func(ch change, step int) int { return ch.step - step })
	if f.changes = slices.Concat(f.changes[:i], []change{ch}, f.changes[i:]); !c.racing() {
		f.changes = merged(f.changes)
	}
}

// merged keeps a long history's steps from costing ever more. It joins two old changes that differ only in range and
// time, which can only leave more results undefined.
func merged(changes []change) []change {
	const most, recent = 32, 8
	marks := func(ch *change) [7]bool {
		return [...]bool{ch.published == 0, ch.synced == 0, ch.closed == 0, ch.recent, ch.due, ch.mapped(), ch.buffered()}
	}
	for j := 1; len(changes) > most && j < len(changes)-recent; j++ {
		for i := max(j-recent, 0); i < j; i++ {
			if old, ch := &changes[i], &changes[j]; old.client == ch.client && (old.by == ch.by || ch.closed != 0 && ch.published != 0) && marks(old) == marks(ch) {
				ch.from, ch.to, ch.grewFrom = min(old.from, ch.from), max(old.to, ch.to), min(old.grewFrom, ch.grewFrom)
				ch.published, ch.synced, ch.closed = max(old.published, ch.published), max(old.synced, ch.synced), max(old.closed, ch.closed)
				return slices.Delete(changes, i, i+1)
			}
		}
	}
	return changes
}

func (ch *change) mapped() bool {
	return ch.call == program.Store || ch.call == program.MapWrite || ch.call == program.MapDirty
}

// buffered reports whether the change may be only in its client's cache.
func (ch *change) buffered() bool {
	return ch.synced == 0 && ch.closed == 0 && (ch.call.Class() == program.Writes || ch.call.Class() == program.Copies)
}

// publish marks the changes that were made through a description or a mapping.
func (c *call) publish(f *file, by int, mark func(*change)) {
	f.changes = slices.Clone(f.changes)
	for i := range f.changes {
		ch := &f.changes[i]
		if ch.by != by {
			continue
		}
		if mark(ch); ch.published == 0 && (ch.closed != 0 || ch.synced != 0 && c.rules.Consistency != CloseToOpen) {
			c.release(ch)
		}
	}
}

func (c *call) sync(d description, f *file) {
	switch {
	case c.Call == program.DropCache && c.unseen(d, &file{changes: f.changes}, false) == nil:
		f.staleClients = slices.DeleteFunc(slices.Clone(f.staleClients), func(client int) bool { return client == c.client })
	case c.Call == program.Msync:
		c.publish(f, c.FD, func(ch *change) { ch.by, ch.synced, ch.closed = d.id, c.time, 0 })
	case c.Call.Flushes():
		c.publish(f, d.id, func(ch *change) { ch.synced = c.time })
		if c.rules.Consistency == SyncBarrierSync {
			d.refreshed = c.time
			c.descriptions = with(c.descriptions, d.id, d)
		}
	}
}

// mislead follows two clients that change a file while both have it open. On NFS
// each takes the new change attribute for its own doing, and keeps its cached pages.
func (c *call) mislead(d description, f *file) {
	for _, ch := range c.unseen(d, f, false) {
		f.staleClients = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.staleClients, []int{c.client, ch.client}))))
	}
}

// unseen lists other clients' changes that a descriptor need not show.
func (c *call) unseen(d description, f *file, needsOpen bool) []change {
	var unseen []change
	for i := range f.changes {
		ch := &f.changes[i]
		cached := ch.published >= d.refreshed && (needsOpen || c.rules.Consistency != POSIX)
		if ch.client != c.client && (ch.published == 0 || cached || slices.Contains(f.staleClients, c.client)) {
			unseen = append(unseen, *ch)
		}
	}
	return unseen
}

// settled checks that no unseen change bears on a range.
//
// Whatever the filesystem, Linux serves a mapping from the client's page cache,
// and cuts a copy or an asynchronous read at the size that the client has cached.
// So those calls need a descriptor that was opened after every other client's change.
func (c *call) settled(d description, f *file, from, to int64, reads bool) error {
	needsOpen := c.Call.Way() == program.Mapped || reads && (c.Call.Way() == program.Async || c.Call.Class() == program.Copies)
	for _, ch := range c.unseen(d, f, needsOpen) {
		if needsOpen || from < ch.to && ch.from < to || reads && to > ch.grewFrom {
			if ch.due && ch.published == 0 {
				return ErrMayBeStale
			}
			return errUnseen
		}
	}
	return nil
}

func (c *call) changedElsewhere(f *file) bool {
	return slices.ContainsFunc(f.changes, func(ch change) bool { return ch.client != c.client })
}
