package model

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// owner is a process, or an open file description.
type owner struct {
	program.Process
	description int
}

// nobody owns what is left of a request that was given up.
var nobody = owner{description: -1}

type lock struct {
	owner
	client           int
	from, to         int64
	flock, exclusive bool
	// leaving says that it is being released. Linux tells a server late of a description's end, a killed process, or a wait that was given up.
	leaving bool
}

// request is the lock that the step asks for, from its lowest piece to its highest.
func (c *call) request(d description) lock {
	want := lock{owner: owner{Process: c.Process()}, client: c.client, to: endless, flock: c.Call.IsFlock(), exclusive: c.Lock == program.WriteLock}
	if want.flock || c.Call == program.OFDSetlk || c.Call == program.OFDSetlkw {
		want.owner = owner{description: d.id}
	}
	if !want.flock {
		want.from = c.Offset
	}
	if !want.flock && c.Length > 0 {
		_, want.to = c.Span()
	}
	return want
}

func (c *call) overlaps(want, held lock) bool {
	if c.Count > 1 {
		first, end := c.PiecesIn(held.from, held.to)
		return first < end
	}
	return want.from < held.to && held.from < want.to
}

func (c *call) conflicts(want, held lock) bool {
	return c.Lock != program.Unlock && held.owner != want.owner && (held.exclusive || want.exclusive) && c.overlaps(want, held)
}

func (c *call) lock(d description, f *file) (Allowed, error) {
	want := c.request(d)
	if d.flags.Has(program.ReadOnly|program.WriteOnly) || c.Lock == program.Unlock && (c.Call == program.Getlk || c.Call.Signalled()) {
		return Allowed{}, errors.New("it is not a lock that this descriptor can ask for")
	}
	taken, err := c.inTheWay(want, f.locks)
	switch {
	case err != nil:
		return Allowed{}, err
	case c.Call == program.Getlk && taken:
		return gives(1), nil
	case c.Call == program.Getlk:
		return gives(0), nil
	case c.Call.Signalled() && c.instead():
		if !taken || c.racing() { // A server may have granted it just then.
			_, err = c.abandonLock(d, f)
		}
		return fails(unix.EINTR), err
	case taken && c.Call.WaitsForLock() && c.closesCycle(want, f.locks) && c.instead():
		return fails(unix.EDEADLK), nil
	case taken && c.Call.WaitsForLock():
		return Allowed{}, errBlocked
	case taken && c.Count > 1:
		return Allowed{}, errors.New("it would get only some of its locks")
	case taken:
		return fails(unix.EAGAIN, unix.EACCES), nil
	}
	locks := make([]lock, 0, len(f.locks)+int(c.Pieces())+1)
	for _, held := range f.locks {
		if held.owner == want.owner && c.overlaps(want, held) {
			locks = c.appendRest(locks, held, want)
		} else if !c.conflicts(want, held) { // One that was leaving has gone by now.
			locks = append(locks, held)
		}
	}
	for i := int64(0); i < c.Pieces() && c.Lock != program.Unlock; i++ {
		locks = append(locks, c.piece(want, i))
	}
	f.setLocks(locks)
	return gives(0), nil
}

func (c *call) piece(want lock, i int64) lock {
	if c.Count > 1 {
		want.from += i * c.Stride
		want.to = want.from + c.Length
	}
	return want
}

// appendRest appends what is left of a lock, once its owner's request has been cut out of it.
func (c *call) appendRest(locks []lock, held, want lock) []lock {
	first, end := int64(0), int64(1)
	if c.Count > 1 {
		first, end = c.PiecesIn(held.from, held.to)
	}
	for i := first; i < end; i++ {
		cut, before := c.piece(want, i), held
		if before.to, held.from = cut.from, cut.to; before.from < before.to {
			locks = append(locks, before)
		}
	}
	if held.from < held.to {
		locks = append(locks, held)
	}
	return locks
}

// setLocks sorts them, so that two orders of a race can leave equal states.
func (f *file) setLocks(locks []lock) {
	slices.SortFunc(locks, func(a, b lock) int {
		return cmp.Or(a.Rank-b.Rank, a.Child-b.Child, a.description-b.description, cmp.Compare(a.from, b.from))
	})
	if f.locks = locks; len(locks) == 0 {
		f.locks = nil
	}
}

func (c *call) inTheWay(want lock, locks []lock) (taken bool, err error) {
	local := want.flock && c.rules.Allows(contract.LocalFlock) || !want.flock && c.rules.Allows(contract.LocalRangeLocks)
	converts := false
	for _, held := range locks {
		converts = converts || held.owner == want.owner && c.Lock != program.Unlock && c.overlaps(want, held)
		switch {
		case held.flock != want.flock:
			return false, errors.New("flock and fcntl locks exclude each other on some filesystems only")
		case !c.conflicts(want, held), held.leaving && c.Call.WaitsForLock():
		case held.leaving:
			return false, errors.New("a closed descriptor may still hold its lock")
		case local && held.client != c.client:
			return false, errors.New("locks hold on one client only")
		default:
			taken = true
		}
	}
	if converts && (want.flock && (taken || c.racing()) || c.Call.Signalled()) {
		return false, errors.New("it may drop a lock that it fails to convert")
	}
	return taken, nil
}

// closesCycle reports whether the holder of a lock in the way may be waiting, through any others, for the caller's process.
func (c *call) closesCycle(want lock, locks []lock) bool {
	if !c.racing() || !c.race.mayDeadlock || want.description != 0 {
		return false
	}
	waitedFor := map[owner]bool{}
	var follow func(waiter *call, want lock, locks []lock)
	follow = func(waiter *call, want lock, locks []lock) {
		for _, held := range locks {
			if !waiter.conflicts(want, held) || waitedFor[held.owner] {
				continue
			}
			waitedFor[held.owner] = true
			for _, i := range c.race.ready() {
				if e := c.race.Events[i]; e.IsCall() && e.Call.WaitsForLock() && held.owner == (owner{Process: e.Process()}) {
					next := c.race.call(c.state, i)
					d, _, _ := next.description(next.FD)
					follow(next, next.request(d), c.file(d.inode).locks)
				}
			}
		}
	}
	follow(c, want, locks)
	return waitedFor[want.owner]
}

// abandonLock follows a request that was given up, and that a server may hold for a moment longer.
func (c *call) abandonLock(d description, f *file) (Allowed, error) {
	want := c.request(d)
	if _, err := c.inTheWay(want, f.locks); err != nil || c.Call == program.Getlk {
		return Allowed{}, err
	}
	holders := slices.DeleteFunc(slices.Clone(c.descriptors), func(fd descriptor) bool { return fd.description != want.description || fd.Process == c.Process() })
	if c.unreturned && (c.Lock == program.Unlock || len(holders) > 0) {
		return Allowed{}, errors.New("it is not known who then holds the lock")
	}
	want.owner, want.leaving = nobody, true
	f.setLocks(append(slices.Clone(f.locks), want))
	return Allowed{}, nil
}

// releaseLocks follows a close, which ends all of the process's locks on the file, and the last one those of the description.
func (c *call) releaseLocks(fd descriptor, f *file, orderly bool) {
	var locks []lock
	last := !c.isOpen(fd.description)
	for _, held := range f.locks {
		own := fd.to == 0 && held.owner == owner{Process: fd.Process}
		if held.leaving = held.leaving || own || last && held.description == fd.description; !own || !orderly {
			locks = append(locks, held)
		}
	}
	f.locks = locks
}
