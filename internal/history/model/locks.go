package model

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// owner is a process, or with fd an open file description.
type owner struct{ rank, fd int }

type lock struct {
	owner
	from, to         int64
	flock, exclusive bool
	// leaving says that its description is closed. Linux tells a server so only after close has returned.
	leaving bool
}

func (c call) lock(d descriptor, f *file) (Allowed, error) {
	want := lock{owner: owner{rank: c.Rank}, to: endless, flock: c.Call == program.Flock || c.Call == program.FlockWait, exclusive: c.Lock == program.WriteLock}
	if want.flock || c.Call == program.OFDSetlk {
		want.fd = c.FD
	}
	if !want.flock {
		want.from = c.Offset
	}
	if !want.flock && c.Length > 0 {
		want.to = c.Offset + c.Length
	}
	if d.flags.Has(program.ReadOnly|program.WriteOnly) || c.Call == program.Getlk && c.Lock == program.Unlock {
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
	case taken && c.Call.WaitsForLock():
		return Allowed{}, errBlocked
	case taken:
		return fails(unix.EAGAIN, unix.EACCES), nil
	}
	f.locks = without(f.locks, want)
	if c.Lock != program.Unlock {
		f.locks = append(f.locks, want)
	}
	slices.SortFunc(f.locks, func(a, b lock) int { return cmp.Or(a.rank-b.rank, a.fd-b.fd, cmp.Compare(a.from, b.from)) })
	return gives(0), nil
}

func (c call) inTheWay(want lock, locks []lock) (taken bool, err error) {
	local := want.flock && c.rules.Allows(contract.LocalFlock) || !want.flock && c.rules.Allows(contract.LocalRangeLocks)
	for _, held := range locks {
		switch {
		case held.flock != want.flock:
			return false, errors.New("flock and fcntl locks exclude each other on some filesystems only")
		case c.Lock == program.Unlock:
		case held.owner == want.owner && want.flock:
			return false, errors.New("flock may drop a lock that it fails to convert")
		case held.owner == want.owner, held.to <= want.from, want.to <= held.from, !held.exclusive && !want.exclusive:
		case held.leaving && c.Call.WaitsForLock():
		case held.leaving:
			return false, errors.New("a closed descriptor may still hold its lock")
		case local && c.rules.ClientOf[held.rank] != c.client():
			return false, errors.New("locks hold on one client only")
		default:
			taken = true
		}
	}
	return taken, nil
}

// without cuts a range out of its owner's locks.
func without(locks []lock, cut lock) []lock {
	var left []lock
	for _, held := range locks {
		if held.owner != cut.owner {
			left = append(left, held)
			continue
		}
		before, after := held, held
		before.to, after.from = min(held.to, cut.from), max(held.from, cut.to)
		for _, part := range []lock{before, after} {
			if part.from < part.to {
				left = append(left, part)
			}
		}
	}
	return left
}

// releaseLocks follows a close, which ends all of the process's locks on the file.
func (c call) releaseLocks(f *file) {
	f.locks = without(f.locks, lock{owner: owner{rank: c.Rank}, to: endless})
	for i, held := range f.locks {
		f.locks[i].leaving = held.leaving || held.fd == c.FD
	}
}
