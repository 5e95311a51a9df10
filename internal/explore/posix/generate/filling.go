package generate

import (
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// filling writes until the volume is full, goes on with calls that may be refused, and checks all names and data.
func (b *builder) filling() {
	b.anchor, b.unit, b.longest, b.reuse, b.alone = 0, b.Page, random.Pick(b, b.Page, 64*kiB, miB/4), 0.8, true
	b.names = []string{"a", "b"}
	b.wander(1+b.IntN(4), 2, []kind{writing, writing, appending, linking, truncating})
	if b.settle(program.Fsync); b.Chance(0.5) {
		b.closeAll()
	}
	filler := b.open(b.ranks[0], random.Pick(b, "c", "c", "c", "a"), 0)
	piece := max(random.Pick(b, 47008, 64*kiB, 128*kiB, miB, 4*miB), program.MaxBytes/program.MaxCount)
	for offset, end := filler.File.Size, filler.File.Size+b.Fill; offset+piece <= end; {
		s := program.Step{Rank: filler.Rank, Call: program.Fill, FD: filler.FD, Offset: offset, Length: piece, Count: min(end-offset, program.MaxBytes) / piece, Stride: piece}
		if offset += s.Bytes(); !b.add(b.fitted(s, filler)) {
			return
		}
	}
	if b.Chance(0.5) {
		b.close(filler)
	}
	// The file that was refused takes its turn with each kind of call, and then has its name changed.
	kinds := []kind{renaming, writing, unlinking, truncating, appending, linking, creating, syncedWriting, allocating, plain(program.Mkdir), plain(program.SetXattr), directWriting, punching, copying}
	b.names = []string{b.nameOf(filler)}
	if b.whileFull(b.ranks[0], kinds[b.number%len(kinds)]); b.model.Exists(b.names[0]) {
		b.whileFull(b.actor(2), random.Pick(b, naming...))
	}
	b.names = []string{"a", "b", "c"}
	for range 1 + b.IntN(2) {
		b.whileFull(b.actor(2), random.Pick(b, append(kinds, renaming, writing, writing)...))
	}
	b.listFolders()
	b.inspect()
}

func (b *builder) nameOf(d model.Descriptor) string {
	if b.model.Named("c").Inode == d.File.Inode {
		return "c"
	}
	return "a"
}

// whileFull follows a write with the sync or the close that says whether it was kept.
func (b *builder) whileFull(rank int, k kind) {
	b.attempt(func() bool {
		if !b.do(rank, b.way(k)) {
			return false
		}
		last := b.Steps[len(b.Steps)-1]
		return last.Call.Class() != program.Writes && last.Call.Class() != program.Copies || b.on(b.descriptorOf(last), random.Pick(b, program.Fsync, program.Close))
	})
}
