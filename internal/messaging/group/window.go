package group

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Window is one buffer for each rank, which the other ranks of its node can
// read and write in place. A collective orders those accesses.
type Window struct {
	// Use says what it was laid out for. It must be the same on all ranks.
	Use     string
	group   *Group
	buffers map[int][]byte // by rank
}

// Share is collective. Each rank offers a zeroed, page-aligned buffer of the
// size that it asks for, which may be 0. If it fails, it fails on every rank.
func (g *Group) Share(size int) (*Window, error) {
	w := &Window{group: g, buffers: map[int][]byte{}}
	var mine transport.Region
	var failure error
	switch {
	case size == 0:
	case g.job.SharesMemoryWith(g.job.Rank):
		mine, failure = g.job.Reserve(size)
	default:
		w.buffers[g.rank], failure = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	}
	var offers []Parcel
	for _, rank := range g.tree.onNode {
		if mine.Size > 0 {
			offers = append(offers, Parcel{rank, appendInts(nil, []int64{mine.Offset, int64(mine.Size)})})
		}
	}
	offers, _, err := g.exchange(signature{call: "share"}, offers, Vote{})
	for _, offer := range offers {
		if region := parseInts(offer.Data); failure == nil {
			w.buffers[offer.Rank], failure = g.job.Map(transport.Region{Offset: region[0], Size: int(region[1])})
		}
	}
	if err == nil {
		err = g.shareFailure(failure)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("sharing buffers: %w", err)
	}
	return w, nil
}

func (g *Group) shareFailure(failure error) error {
	var text []byte
	if failure != nil {
		// Only the words are passed on, so that the errno cannot be taken for the filesystem's.
		if errno, _ := errors.AsType[unix.Errno](failure); errno == unix.EFBIG || errno == unix.ENOMEM {
			failure = fmt.Errorf("%s: %w", judge.Limit(errno), failure)
		}
		text = fmt.Appendf(nil, "rank %d: %v", g.rank, failure)
	}
	text, err := g.sync(signature{call: "share"}, text, firstNonEmpty)
	if err == nil && len(text) > 0 {
		return errors.New(string(text))
	}
	return err
}

// Keep holds on to a window for Kept, since new pages cost more than filling them.
// It closes the one that it held. All ranks must call it at the same point.
func (g *Group) Keep(w *Window) {
	if g.kept != nil {
		g.kept.Close()
	}
	g.kept = w
}

// Kept hands over the window that was kept for a use, or returns nil. All ranks must call it at the same point.
func (g *Group) Kept(use string) (w *Window) {
	if g.kept != nil && g.kept.Use == use {
		w, g.kept = g.kept, nil
	}
	return w
}

// Reaches reports whether the caller and a rank can use each other's buffers.
func (w *Window) Reaches(rank int) bool {
	return rank == w.group.rank || w.group.job.SharesMemoryWith(w.group.members[rank])
}

// Of returns a rank's buffer, or nil if it offered none or is out of reach.
func (w *Window) Of(rank int) []byte { return w.buffers[rank] }

// Close gives the caller's buffer back to the system, and unmaps the rest. It
// is not collective: call it once the others have finished with that buffer.
func (w *Window) Close() {
	if mine := w.Of(w.group.rank); mine != nil {
		_ = unix.Madvise(mine, unix.MADV_REMOVE) // refused for a private buffer, which unmapping frees
	}
	for _, buffer := range w.buffers {
		if buffer != nil {
			_ = unix.Munmap(buffer)
		}
	}
	clear(w.buffers)
}
