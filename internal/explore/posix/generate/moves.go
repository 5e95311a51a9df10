package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/program"
)

// A kind is moves that do the same to a file, in different ways. The plainest comes first.
type kind []move

func plain(calls ...program.Call) (k kind) {
	for _, call := range calls {
		k = append(k, move{call: call})
	}
	return k
}

func flagged(flags program.Flags, calls ...program.Call) kind {
	k := plain(calls...)
	for i := range k {
		k[i].flags = flags
	}
	return k
}

var (
	writing       = plain(program.Pwrite, program.Write, program.Pwritev, program.UringWrite, program.AIOWrite, program.WriteUncached)
	directWriting = flagged(program.Direct, program.Pwrite, program.AIOWrite, program.AIOWrite, program.UringWrite, program.Pwritev, program.WriteAtomic)
	syncedWriting = slices.Concat(flagged(program.Synced, program.Pwrite), flagged(program.DataSynced, program.Pwrite, program.Append), flagged(program.Direct|program.DataSynced, program.Pwrite, program.AIOWrite))
	mappedWriting = plain(program.MapWrite, program.MapDirty)
	appending     = plain(program.Append, program.Appendv)
	truncating    = plain(program.Ftruncate, program.Truncate)
	emptying      = flagged(program.Trunc, program.Open)
	allocating    = plain(program.Allocate, program.Reserve, program.Reserve, program.UnshareRange)
	punching      = plain(program.PunchHole, program.ZeroRange, program.ZeroInside)
	shifting      = plain(program.CollapseRange, program.InsertRange)
	copying       = plain(program.CopyRange, program.Sendfile, program.Splice)
	sharing       = plain(program.CloneRange, program.DedupeRange, program.ExchangeRange)
	storing       = plain(program.Store, program.Store, program.Store, program.Msync)

	reading       = plain(program.Pread, program.Read, program.Preadv, program.UringRead, program.AIORead, program.ReadUncached)
	directReading = flagged(program.Direct, program.Pread, program.AIORead, program.UringRead, program.Preadv)
	mappedReading = plain(program.MapRead)
	loading       = plain(program.Load)
	sizing        = plain(program.Fstat, program.Stat, program.Stat, program.SeekEnd)
	seeking       = plain(program.SeekData, program.SeekHole, program.SeekHole, program.Fiemap)
	listing       = plain(program.List)

	opening  = slices.Concat(plain(program.Open), flagged(program.ReadOnly, program.Open), flagged(program.WriteOnly, program.Open))
	closing  = plain(program.Close)
	syncing  = plain(program.Fsync, program.Fdatasync, program.WriteBack, program.AIOFsync)
	advising = plain(program.DropCache, program.ReadAhead)

	creating   = flagged(program.Create|program.Exclusive, program.Open)
	unlinking  = plain(program.Unlink)
	renaming   = plain(program.Rename, program.RenameNew, program.Exchange)
	linking    = plain(program.Link)
	foldering  = plain(program.Mkdir, program.Rmdir, program.Rmdir)
	symlinking = plain(program.Symlink)
	// positioned calls share the position of a description.
	positioned = plain(program.WriteNext, program.ReadNext, program.SeekSet, program.Tell)

	rare     = []kind{plain(program.Whiteout), plain(program.Mkfifo), symlinking, plain(program.Tmpfile)}
	changing = []kind{writing, directWriting, syncedWriting, mappedWriting, appending, truncating, emptying, allocating, punching, shifting, copying, sharing}
	looking  = []kind{reading, directReading, mappedReading, loading, sizing, seeking, listing}
	handling = []kind{opening, closing, syncing, advising}
	naming   = []kind{unlinking, renaming, linking}
	setting  = []kind{plain(program.Chmod), plain(program.SetMtime), plain(program.SetXattr, program.RemoveXattr, program.CreateXattr, program.ReplaceXattr), plain(program.Chown, program.SetFlags)}
	getting  = plain(program.Mode, program.Mtime, program.GetXattr, program.Links, program.ListXattr)
)

// way picks a move of a kind: the plainest half of the time.
func (b *builder) way(k kind) move {
	if m := random.Pick(b, k...); b.usable(m) && b.Chance(0.55) {
		return m
	}
	return k[0]
}

// some keeps each kind with a chance. Leaving most kinds out lets rare sequences of the rest come up.
func (b *builder) some(chance float64, kinds ...[]kind) []kind {
	return slices.DeleteFunc(slices.Concat(kinds...), func(k kind) bool { return !b.Chance(chance) || !b.usable(k[0]) })
}
