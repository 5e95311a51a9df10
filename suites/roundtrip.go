package suites

import (
	"fmt"
	"os"

	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	. "github.com/pfstest/pfstest/spec"
)

const maxSpan = 20 * MiB

// span is a file size that crosses several stripes, yet stays small with any number of ranks.
func span(r *Rank) int64 { return min(4*r.Stripe(), maxSpan) }

// share is one rank's part of span, an odd number of bytes so that no boundary is aligned.
func share(r *Rank) int64 { return span(r)/int64(r.Size()) | 1 }

// unsharedPages rounds a size up to whole pages under close-to-open, where clients
// that share a page undo each other's writes. CONS-03 and STRIPE-14 are the specs about that.
func unsharedPages(r *Rank, size int64) int64 {
	if r.CloseToOpen() {
		return (size + alignedBlock - 1) / alignedBlock * alignedBlock
	}
	return size
}

// roundedUp is the disk for a span in which each rank has this many pieces of unsharedPages.
func roundedUp(pieces int64) Option {
	return NeedsDisk(func(ranks int, _ int64) int64 { return maxSpan + int64(ranks)*pieces*alignedBlock })
}

func blocks(r *Rank, size int64) Selection {
	return func(rank int) collective.View { return r.Block(rank, size) }
}

// interleaved deals count pieces out to the ranks in turn.
func interleaved(r *Rank, piece, count int64) Selection {
	ranks := int64(r.Size())
	return func(rank int) collective.View {
		return collective.Strided(int64(rank)*piece, piece, ranks*piece, (count-int64(rank)+ranks-1)/ranks)
	}
}

// nothing is a selection of no bytes.
func nothing(int) collective.View { return collective.View{} }

// only keeps the selections of the ranks for which keep is true.
func only(selected Selection, keep func(rank int) bool) Selection {
	return func(rank int) collective.View {
		if keep(rank) {
			return selected(rank)
		}
		return nothing(rank)
	}
}

// onlyRank gives one rank a view, and the others nothing.
func onlyRank(holder int, view collective.View) Selection {
	return only(func(int) collective.View { return view }, func(rank int) bool { return rank == holder })
}

// roundTrip is a case that writes each rank's selection to a new file in one collective call, and checks the file.
func roundTrip(r *Rank, step string, hints collective.Hints, selected Selection) {
	roundTripBy(r, step, hints, selected, func(f *CollectiveFile, p Pattern) {
		Expect(f.FillAll(selected(r.ID()), p)).To(Succeed())
	})
}

// files numbers the files of a spec, so that none is mistaken for an earlier one of the same name.
var files int

func freshName() string {
	files++
	return fmt.Sprint("data", files)
}

// roundTripBy is roundTrip for any way of writing the selections.
func roundTripBy(r *Rank, step string, hints collective.Hints, selected Selection, write func(*CollectiveFile, Pattern)) {
	name, p := freshName(), r.FreshPattern()
	r.Case(step, func() {
		r.Step("%s: write", step)
		f := r.OpenCollective(name, hints)
		write(f, p)
		Expect(f.Close()).To(Succeed())

		r.Step("%s: check with pread", step)
		r.Verify(name, selected, p)
		_, end := selected(r.ID()).Extent()
		expectRest(r, name, selected, r.Reduce(comm.Max, end), Zeros)

		r.Step("%s: read collectively", step)
		f = r.OpenCollective(name, hints)
		Expect(f.FetchAll(selected(r.Neighbour()))).To(Hold(p).From(r.Neighbour()))
		Expect(f.Close()).To(Succeed())
		r.Remove(name)
	})
}

// expectRest checks a file's size, and what it holds outside the selections, which must not overlap.
func expectRest(r *Rank, name string, selected Selection, size int64, rest Pattern) {
	f := r.OpenExisting(name, os.O_RDONLY)
	f.ExpectSize(size)
	mine := selected(r.ID())
	if taken := r.Reduce(comm.Sum, mine.Size()); taken < size {
		start, _ := mine.Extent()
		if mine.Size() == 0 {
			start = size
		}
		// If only a header is left, no rank needs to build the other ranks' selections.
		if start = r.Reduce(comm.Min, start); start+taken == size {
			selected, size = nothing, start
		}
		Expect(f.Pread(r.Gaps(selected, size))).To(Hold(rest))
	}
	Expect(f.Close()).To(Succeed())
}
