package generate

import (
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// cells has ranks write a byte each at once and then read all, with only the
// synchronisation that the rules ask for. Each byte has its own page, so only visibility is judged.
func (b *builder) cells() {
	const rounds = 4
	openAll := func() {
		for _, rank := range b.ranks {
			b.open(rank, "a", 0)
		}
	}
	openAll()
	for round := range rounds {
		b.tryRace(func() (steps []program.Step) {
			for i, d := range b.model.Descriptors() {
				// Close-to-open promises nothing to clients that write at the same time.
				if b.Consistency != model.CloseToOpen || b.ClientOf[d.Rank] == b.ClientOf[b.other(round)] {
					steps = append(steps, program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Offset: int64((i+round)%len(b.ranks)) * b.Page, Length: 1})
				}
			}
			return steps
		})
		switch b.Consistency {
		case model.SyncBarrierSync:
			b.settle(program.Fsync)
			b.settle(program.Fsync)
		case model.CloseToOpen:
			b.closeAll()
			openAll()
		}
		for _, d := range b.files() {
			b.add(program.Step{Rank: d.Rank, Call: program.Pread, FD: d.FD, Length: 1, Count: int64(len(b.ranks)), Stride: b.Page})
		}
	}
}

// smallChanges races a truncate with appends and a write, all within one page, where POSIX leaves only their order open.
func (b *builder) smallChanges() {
	b.Rounds = 8
	calls := []program.Call{program.Ftruncate, program.Append, program.Pwrite, program.Append}
	if b.number%2 == 1 {
		calls = []program.Call{program.Append, program.Append, program.Ftruncate, program.Pwrite}
	}
	reader := b.open(b.actor(4), "a", 0)
	b.add(program.Step{Rank: reader.Rank, Call: program.Pwrite, FD: reader.FD, Length: 1 + b.Int64N(500)})
	b.tryRace(func() (steps []program.Step) {
		for i, rank := range b.ranks {
			s := program.Step{Rank: rank, Call: calls[i], FD: b.descriptor(rank, move{call: calls[i]}, true).FD}
			if s.Call.Uses(program.HasOffset) {
				s.Offset = b.Int64N(500)
			}
			if s.Call.Uses(program.HasLength) {
				s.Length = 1 + b.Int64N(200)
			}
			steps = append(steps, s)
		}
		return steps
	})
	b.add(program.Step{Rank: reader.Rank, Call: program.Pread, FD: reader.FD, Length: b.Page})
	b.on(reader, program.Fstat)
}
