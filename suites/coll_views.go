package suites

import (
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	. "github.com/pfstest/pfstest/spec"
)

var _ = Describe("collective I/O", func() {
	Spec("COLL-01", "one contiguous block for each rank reads back whole",
		Must(mpiDataAccess),
		Means("The simplest shared-file write loses data: nothing parallel can be trusted here."),
		func(r *Rank) {
			roundTrip(r, "small blocks", nil, blocks(r, 100))
			roundTrip(r, "across stripes", nil, blocks(r, share(r)))
		})

	Spec("COLL-09", "interleaved pieces of 1 B, 7 B, 4 KiB ± 1 and a stripe ± 1",
		Must(mpiDataAccess),
		Means("Ranks whose data shares a page or a stripe overwrite each other."),
		NeedsDisk(func(_ int, stripe int64) int64 { return max(32*MiB, 5*stripe) }),
		func(r *Rank) {
			for _, piece := range []int64{1, 7, 4*KiB - 1, 4*KiB + 1, r.Stripe() - 1, r.Stripe() + 1} {
				count := min(max(span(r)/piece, 4), 70_001)
				roundTrip(r, fmt.Sprintf("pieces of %d B", piece), nil, interleaved(r, piece, count))
			}
		})

	Spec("COLL-10", "2-D and 3-D tiles that do not divide evenly",
		Must(mpiDataAccess),
		Means("A simulation's domain decomposition is not stored as it was computed."),
		func(r *Rank) {
			for _, dims := range [][]int64{{7, 5}, plane(r), {span(r)/(doubleSize*61*67) | 1, 61, 67}} {
				roundTrip(r, fmt.Sprint("an array of ", dims), nil, tiles(dims, r.Size(), 0))
			}
		})

	Spec("COLL-11", "holes in a view keep the bytes that were there",
		Must(`MPI 4.1, I/O, "File Views"`),
		Means("Rewriting part of a dataset destroys the rest of it."),
		func(r *Rank) {
			for _, piece := range []int64{13, 5000} {
				r.Step("pieces of %d B", piece)
				name, old, fresh := freshName(), r.FreshPattern(), r.FreshPattern()
				ranks, each := int64(r.Size()), min(share(r), 2000*piece)
				stride := ranks * piece * 3 / 2
				selected := func(rank int) collective.View {
					return collective.Strided(int64(rank)*stride/ranks, piece, stride, ranks*each/stride)
				}
				f := r.OpenCollective(name, nil)
				Expect(f.FillAll(r.Block(r.ID(), each), old)).To(Succeed())
				syncBarrierSync(r, f)
				Expect(f.FillAll(selected(r.ID()), fresh)).To(Succeed())
				Expect(f.Close()).To(Succeed())

				r.Verify(name, selected, fresh)
				expectRest(r, name, selected, ranks*each, old)
				r.Remove(name)
			}
		})

	Spec("COLL-12", "all ranks, or all but one, write or read nothing",
		Must(mpiDataAccess),
		Means("A step in which few ranks have output fails, or changes the file's size."),
		func(r *Rank) {
			roundTrip(r, "no rank", nil, nothing)
			for _, writer := range []int{0, r.Size() - 1} {
				roundTrip(r, fmt.Sprint("only rank ", writer), nil, only(blocks(r, share(r)), func(rank int) bool { return rank == writer }))
			}
		})

	Spec("COLL-15", "a collective read across the end of the file returns the right counts",
		Must(mpiDataAccess+"; POSIX read()"),
		Means("A reader cannot tell where the data ends, and takes junk for data or misses its tail."),
		func(r *Rank) {
			each, p := share(r), r.Pattern(1)
			size := each*int64(r.Size()/2) + each/3
			before := func(rank int) collective.View {
				return collective.Contiguous(int64(rank)*each, min(max(size-int64(rank)*each, 0), each))
			}
			f := r.OpenCollective("data", nil)
			Expect(f.FillAll(before(r.ID()), p)).To(Succeed())
			Expect(f.Close()).To(Succeed())
			r.Verify("data", before, p)

			f = r.OpenCollective("data", nil)
			buf, present := make([]byte, each), before(r.Neighbour())
			n, what := int64(must(f.ReadAll(r.Block(r.Neighbour(), each), buf))), "the count of a read across the end"
			if n == each {
				what += " is all that was asked for"
			}
			Expect(n).To(Equal(present.Size()), "%s, in a file of %d bytes", what, size)
			Expect(r.Data("data", present, buf[:present.Size()])).To(Hold(p).From(r.Neighbour()))
			Expect(f.Close()).To(Succeed())
		})

	Spec("COLL-23", "an I/O error on one aggregator reaches every rank",
		Must("pfstest's collective layer; POSIX write(), on the file size limit"),
		Means("A write that failed on one rank looks like success on others, or leaves them waiting."),
		func(r *Rank) {
			if !keepsToFileSizeLimit(r) {
				r.Skip("no error can be provoked: the mount stores data past the file size limit, as Lustre does")
			}
			f := r.OpenCollective("data", collective.Hints{"romio_cb_write": "enable"})
			victim, mine := f.Ours().Aggregators()[0], interleaved(r, 1000, span(r)/1000)(r.ID())
			// This also sets up the shared buffers, which the limit would refuse too.
			Expect(f.FillAll(mine, r.Pattern(1))).To(Succeed())

			r.Step("write with a file size limit on rank %d", victim)
			if r.ID() == victim {
				defer limitFileSize(0)() // Linux cuts a write that crosses a limit, and then refuses a direct one as unaligned
			}
			Expect(f.FillAll(mine, r.Pattern(2))).To(MatchError(unix.EFBIG))

			r.Step("go on after the error")
			Expect(r.Reduce(comm.Sum, 1)).To(BeEquivalentTo(r.Size()))
			Expect(f.Close()).To(Succeed())
		})
})

// syncBarrierSync is MPI's way to make one rank's writes visible to another.
func syncBarrierSync(r *Rank, f *CollectiveFile) {
	Expect(f.Sync()).To(Succeed())
	r.Barrier()
	Expect(f.Sync()).To(Succeed())
}

// keepsToFileSizeLimit tries it, since each filesystem checks the limit for itself.
func keepsToFileSizeLimit(r *Rank) bool {
	f := r.OpenShared("limited")
	restore := limitFileSize(1)
	_, err := f.WriteAt([]byte{1}, int64(1+r.ID()))
	restore()
	return err != nil
}

// limitFileSize makes this process's writes past a size fail, with no need to fill anything.
func limitFileSize(size uint64) (restore func()) {
	var before unix.Rlimit
	Expect(os.NewSyscallError("getrlimit", unix.Getrlimit(unix.RLIMIT_FSIZE, &before))).To(Succeed())
	Expect(os.NewSyscallError("setrlimit", unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: before.Max}))).To(Succeed())
	return func() { _ = unix.Setrlimit(unix.RLIMIT_FSIZE, &before) }
}
