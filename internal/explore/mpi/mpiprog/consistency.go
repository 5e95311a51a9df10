package mpiprog

import (
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// The reasons for refusing a step that another step before it would remove.
var (
	ErrNeedsWait    = errors.New("a call needs earlier ones to be complete")
	ErrNeedsBarrier = errors.New("ranks use the shared pointer in no set order")
	ErrNeedsSync    = errors.New("accesses conflict, with no sync between them")
)

const (
	endless = 1 << 60
	// allRanks makes the access of a collective change of size.
	allRanks = -1
)

// wholeFile is what a call depends on if it depends on the size.
var wholeFile = []datatype.Piece{{Length: endless}}

// access is a data access that other ranks cannot rely on yet.
type access struct {
	rank, step     int
	pieces         []datatype.Piece
	write, pending bool
	// mayRace says that atomic mode orders it against the other accesses of its step.
	mayRace bool
}

// admit applies the standard's consistency rules. A rank sees its own completed
// accesses. Those of two ranks may conflict only with sync, barrier, sync between
// them, or in atomic mode, where the model wants a barrier or one and the same step.
func (m *Model) admit(a access) (races bool, err error) {
	for _, b := range m.unsynced {
		switch {
		case !a.write && !b.write, (a.rank == b.rank || m.ranks == 1) && !b.pending, !overlap(a.pieces, b.pieces):
		case a.step == b.step && a.mayRace && b.mayRace:
			races = true
		case b.pending && b.step != a.step:
			return false, ErrNeedsWait
		default:
			return false, ErrNeedsSync
		}
	}
	m.unsynced = append(m.unsynced, a)
	return races, nil
}

// askSize admits a call whose result depends on the size, which the standard counts as a read of everything.
func (m *Model) askSize(rank int) error {
	_, err := m.admit(access{rank: rank, step: m.step, pieces: wholeFile})
	return err
}

// knownSize is a size that a rank can be sure the file has reached.
func (m *Model) knownSize(rank int) int64 {
	size := m.syncedSize
	for _, a := range m.unsynced {
		if a.rank == rank && a.write && !a.pending {
			size = max(size, datatype.Span(a.pieces).End())
		}
	}
	return size
}

func (m *Model) synchronize() { m.unsynced, m.syncedSize = nil, m.size }

// pointerUse is an independent call that has read or moved the shared pointer since the last barrier.
type pointerUse struct {
	rank  int
	moves bool
}

// useShared admits a use of the shared pointer by some ranks. Only within one step may their order be open.
func (m *Model) useShared(parts []Part, moves, collective bool) error {
	if slices.ContainsFunc(m.views, func(v *view) bool { return !v.same(m.views[0]) }) {
		return errors.New("the shared pointer is used with views that differ")
	}
	return m.orderShared(parts, moves, collective)
}

func (m *Model) orderShared(parts []Part, moves, collective bool) error {
	for _, use := range m.sharedUses {
		if (moves || use.moves) && slices.ContainsFunc(parts, func(p Part) bool { return p.Rank != use.rank }) {
			return ErrNeedsBarrier
		}
	}
	for i := 0; i < len(parts) && !collective; i++ {
		m.sharedUses = append(m.sharedUses, pointerUse{parts[i].Rank, moves})
	}
	return nil
}

// maxRacers keeps the orders of a race few enough to try them all.
const maxRacers = 4

// reorder returns the parts in the order that this run of the model tries. The
// readers beside writers move as one, since none of them changes what another sees.
func (m *Model) reorder(parts []Part) (ordered []Part) {
	racers := racersOf(parts)
	for order := m.order; len(racers) > 0; {
		next := order % len(racers)
		order /= len(racers)
		ordered, racers = append(ordered, racers[next]...), slices.Delete(racers, next, next+1)
	}
	return ordered
}

func racersOf(parts []Part) (racers [][]Part) {
	var readers []Part
	for _, p := range parts {
		if p.Reads {
			readers = append(readers, p)
		} else {
			racers = append(racers, []Part{p})
		}
	}
	if readers != nil {
		racers = append(racers, readers)
	}
	return racers
}

// noteRace records that the result of the current step depends on the order of its calls.
func (m *Model) noteRace(parts []Part) error {
	racers := len(racersOf(parts))
	if racers > maxRacers || m.orders > 1 {
		return errors.New("a program has more than one race, or too many ranks in it")
	}
	for m.raceStep = m.step; racers > 1; racers-- {
		m.orders *= racers
	}
	m.trait("race")
	return nil
}
