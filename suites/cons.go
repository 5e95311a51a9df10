package suites

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/report"
	. "github.com/pfstest/pfstest/spec"
)

var _ = Describe("consistency", func() {
	Spec("CONS-01", "a read sees another rank's finished write, over cached data",
		Must("POSIX write()"), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("A rank reads old metadata or data that another has just replaced, and no call reports an error."),
		func(r *Rank) {
			for _, size := range []int64{1, smallPage + 1, share(r)} {
				name := freshName()
				f := r.OpenShared(name)
				var p Pattern
				for _, what := range []string{"write", "overwrite what the reader has cached", "overwrite it again"} {
					r.Step("%d bytes: %s, with no sync and no close", size, what)
					p = r.FreshPattern()
					Expect(f.Fill(r.Block(r.ID(), size), p)).To(Succeed())
					r.Barrier()
					Expect(f.Pread(r.Block(r.Neighbour(), size))).To(Hold(p).From(r.Neighbour()))
					r.Barrier()
				}
				r.Verify(name, blocks(r, size), p)
			}
		})

	Spec("CONS-02", "fstat and SEEK_END see another rank's extension",
		Must("POSIX write(), fstat() and lseek()"), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("MPI_File_get_size is too small, and HDF5 calls a whole file truncated."),
		func(r *Rank) {
			f, size := r.OpenShared("data"), int64(0)
			// Each way gets an extension of its own, as one may refresh what the other reads.
			for _, way := range []struct {
				name string
				ask  func() (int64, error)
			}{
				{"fstat", f.Size},
				{"SEEK_END", func() (int64, error) { return f.Seek(0, io.SeekEnd) }},
			} {
				for _, writer := range actors(r) {
					r.Step("%s after rank %d extends the file", way.name, writer)
					r.ExpectSize("data", must(way.ask()), size)
					size += span(r)/8 + 1
					onRank(r, writer, func() { Expect(f.Fill(between(size-100, size), r.Pattern(1))).To(Succeed()) })
					r.ExpectSize("data", must(way.ask()), size)
				}
			}
			expectKept(r, between(size-100, size), r.Pattern(1))
		})

	Spec("CONS-03", "concurrent writes to disjoint bytes of one page all survive",
		Must("POSIX write()"), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("Independent writes of neighbouring small selections undo each other."),
		func(r *Rank) {
			for _, piece := range []int64{1, 7, 500} {
				r.Step("pieces of %d bytes, in pages that every rank has cached", piece)
				name, count := freshName(), max(128, 2*int64(r.Size()))
				old, fresh, selected := r.FreshPattern(), r.FreshPattern(), interleaved(r, piece, count)
				onRank(r, 0, func() { writeFile(r, name, piece*count, old) })
				f := r.OpenExisting(name, os.O_RDWR)
				Expect(f.Pread(between(0, piece*count))).To(Hold(old))
				r.Barrier()
				Expect(f.Fill(selected(r.ID()), fresh)).To(Succeed())
				Expect(f.Close()).To(Succeed())
				r.Verify(name, selected, fresh)
			}
		})

	Spec("CONS-04", "concurrent extending writes leave the largest size, and zeros between",
		Must("POSIX write() and lseek()"), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("The end of a dataset is cut off, or unwritten parts hold junk in place of the fill value."),
		func(r *Rank) {
			const piece, pieces = 100, 4
			ranks, gap := int64(r.Size()), max(share(r)/pieces, 2*piece)|1
			selected := func(rank int) collective.View { return collective.Strided(int64(rank)*gap, piece, ranks*gap, pieces) }
			for round := range raceRounds / 4 {
				name, p := freshName(), r.FreshPattern()
				r.Step("all ranks extend %s", name)
				f := r.OpenShared(name)
				for i := range int64(pieces) {
					r.Barrier()
					Expect(f.Fill(collective.Contiguous((i*ranks+int64(r.ID()))*gap, piece), p)).To(Succeed())
				}
				if round == 0 {
					r.Step("rank 0, whose pieces end first, writes last")
					onRank(r, 0, func() { Expect(f.Fill(selected(0), p)).To(Succeed()) })
				}
				Expect(f.Close()).To(Succeed())
				r.Verify(name, selected, p)
				expectRest(r, name, selected, (ranks*pieces-1)*gap+piece, Zeros)
				r.Remove(name)
			}
		})

	Spec("CONS-05", "O_APPEND records from all ranks, by write and writev, are all there, none torn",
		Must("POSIX write() and writev()"), ExcusedBy(fsprobe.RacyAppend), BeyondCloseToOpen(), perRank(alignedBlock),
		Tolerates(report.NotAtomic),
		Means("Lines of a log that several ranks share are lost or mixed."),
		func(r *Rank) {
			Expect(r.OpenShared("log").Close()).To(Succeed())
			f := r.Open("log", os.O_WRONLY|os.O_APPEND)
			for number := 0; number < recordsByRank; number += 2 {
				first, second := logRecord(r.ID(), number), logRecord(r.ID(), number+1)
				r.Barrier()
				Expect(f.Write(first)).To(Equal(len(first)), "bytes written")
				Expect(f.Writev(second[:3], second[3:20], second[20:])).To(Equal(len(second)), "bytes written")
			}
			Expect(f.Close()).To(Succeed())
			for _, reader := range actors(r) {
				onRank(r, reader, func() { expectRecords(r, recordsByRank) })
			}
		})

	Spec("CONS-06", "a truncate is seen on open descriptors, and old data does not come back",
		Must("POSIX ftruncate() and read()"), NeedsRanks(2), BeyondCloseToOpen(),
		NeedsDisk(func(_ int, stripe int64) int64 { return 3 * stripe }),
		staleData,
		Means("A file that was recreated or shrunk shows parts of its former content."),
		func(r *Rank) {
			f, size := r.OpenShared("data"), 2*r.Stripe()+100
			for i, actor := range actors(r) {
				p, cut := r.FreshPattern(), []int64{r.Stripe() + 1001, 7, 0}[i]
				onRank(r, 0, func() { Expect(f.Fill(between(0, size), p)).To(Succeed()) })
				Expect(f.Pread(between(0, size))).To(Hold(p))

				r.Step("rank %d truncates to %d bytes", actor, cut)
				onRank(r, actor, func() { Expect(f.Truncate(cut)).To(Succeed()) })
				r.ExpectSize("data", int64(len(readToEnd(f, size))), cut)
				f.ExpectSize(cut)

				r.Step("rank 0 extends it again, by truncate and then by a write")
				onRank(r, 0, func() {
					Expect(f.Truncate(cut + smallPage)).To(Succeed())
					Expect(f.Fill(between(size-1, size), p)).To(Succeed())
				})
				Expect(f.Pread(between(0, cut))).To(Hold(p))
				Expect(f.Pread(between(cut, size-1))).To(Hold(Zeros))
				r.DropCaches(f)
				Expect(f.Pread(between(cut, size-1))).To(Hold(Zeros))
				expectKept(r, between(size-1, size), p)
			}
		})

	Spec("CONS-07", "whether overlapping writes, and reads beside writes, are atomic",
		Info(posixAtomicity+", which few filesystems keep in full"), NeedsRanks(2),
		staleData,
		Means("Where they are not, ranks that touch the same bytes need MPI's atomic mode or locks."),
		func(r *Rank) {
			f, across := r.OpenShared("data"), between(r.Stripe()-alignedBlock, r.Stripe()+alignedBlock)
			mixed := func() bool { return !must(f.Pread(across)).Unmixed() }
			var mixedWrites, reads, tornReads int64
			for range raceRounds {
				if r.ID() < mostRacers {
					Expect(f.Fill(across, r.Pattern(r.ID()+1))).To(Succeed())
				}
				onRank(r, 0, func() { mixedWrites += oneIf(mixed()) })
			}
			onRank(r, 0, func() { Expect(f.Fill(across, r.FreshPattern())).To(Succeed()) })
			meanwhile(r, func(int) { Expect(f.Fill(across, r.FreshPattern())).To(Succeed()) }, func() {
				reads, tornReads = reads+1, tornReads+oneIf(mixed())
			})
			reads, tornReads = r.Reduce(comm.Sum, reads), r.Reduce(comm.Sum, tornReads)
			last := r.Pattern(1)
			Expect(f.Close()).To(Succeed()) // or a client that caches writes may send its own later
			onRank(r, 0, func() {
				again := r.Open("data", os.O_WRONLY)
				Expect(again.Fill(across, last)).To(Succeed())
				Expect(again.Close()).To(Succeed())
			})
			expectKept(r, across, last)
			if r.ID() == 0 {
				r.Note("across a stripe boundary, writes mixed in %d of %d rounds, and %d of %d reads saw part of a write", mixedWrites, raceRounds, tornReads, reads)
			}
		})

	Spec("CONS-08", "in MPI's atomic mode, overlapping non-contiguous writes do not mix",
		Must(mpiConsistency), NeedsRanks(2), Needs(fsprobe.ByteRangeLocks), ExcusedBy(fsprobe.LocalByteRangeLocks),
		Tolerates(report.NotAtomic), Label("mpiio"),
		Means("MPI_File_set_atomicity and H5Fset_mpi_atomicity do not keep their promise."),
		func(r *Rank) {
			// Without sieving each piece is a call of its own, and only the lock holds them together.
			f := r.OpenCollective("data", collective.Hints{"romio_ds_write": "disable", "romio_ds_read": "disable"})
			Expect(f.SetAtomic(true)).To(Succeed())
			tiling := collective.Tiling{Displacement: 3, Tile: collective.Contiguous(0, 100), Extent: 5001} // OMPIO sieves over gaps of up to 4 KiB
			Expect(f.SetView(tiling)).To(Succeed())
			view := tiling.Range(0, 32*100)
			for round := range raceRounds / 3 {
				r.Step("round %d", round+1)
				r.Barrier()
				if r.ID() >= mostRacers {
					continue
				}
				expectAll(f.Start("write_at", 0, r.Pattern(r.ID()+1).For(view)), view)
				buf := make([]byte, view.Size())
				expectAll(f.Start("read_at", 0, buf), view)
				Expect(r.Data("data", view, buf).Holds(Zeros)).To(BeFalseBecause("a read after a write finds only zeros"))
				Expect(r.Data("data", view, buf).Unmixed()).To(BeTrue(), r.Else(report.NotAtomic, "a read is not all one rank's write"))
			}
			Expect(f.Close()).To(Succeed())
		})

	Spec("CONS-09", "buffered, direct and mapped I/O agree after a sync",
		Should("Linux open(2), O_DIRECT; POSIX msync(); ROMIO's direct_read and direct_write hints"),
		Needs(fsprobe.DirectIO, fsprobe.Mmap), BeyondCloseToOpen(), perRank(alignedBlock),
		staleData, ToleratesErrors(unix.EINVAL),
		Means("A file written with direct I/O reads differently in a tool that uses the page cache, or the reverse."),
		func(r *Rank) {
			f := r.OpenShared("data")
			direct := r.Open("data", os.O_RDWR|unix.O_DIRECT)
			mine, theirs := r.Block(r.ID(), alignedBlock), r.Block(r.Neighbour(), alignedBlock)
			expectAllWays := func(written string, p Pattern) {
				Expect(f.Sync()).To(Succeed())
				r.Barrier()
				Expect(f.Sync()).To(Succeed())
				r.Step("%s write, buffered read", written)
				Expect(f.Pread(theirs)).To(Hold(p).From(r.Neighbour()))
				r.Step("%s write, mapped read", written)
				// A page fault goes by the size that the client last heard, so programs ask before they map.
				if f.ExpectSize(int64(r.Size()) * alignedBlock) {
					m := mapView(f, theirs)
					Expect(r.Data("data", theirs, m.load())).To(Hold(p).From(r.Neighbour()))
					m.unmap()
				}
				r.Step("%s write, direct read", written)
				buf := alignedCopy(bytes.Repeat([]byte{Poison}, alignedBlock))
				start := int64(r.Neighbour()) * alignedBlock
				if r.ExpectSize("data", start+int64(must(direct.ReadAt(buf, start))), start+alignedBlock) {
					Expect(r.Data("data", theirs, buf)).To(Hold(p).From(r.Neighbour()))
				}
				r.Step("%s write, read from storage", written)
				r.Verify("data", blocks(r, alignedBlock), p)
			}
			Expect(f.Fill(mine, r.Pattern(1))).To(Succeed())
			expectAllWays("buffered", r.Pattern(1))
			Expect(direct.WriteAt(alignedCopy(r.Pattern(2).For(mine)), int64(r.ID())*alignedBlock)).To(Equal(alignedBlock))
			expectAllWays("direct", r.Pattern(2))
			m := mapView(f, mine)
			m.fillAndSync(r.Pattern(3))
			m.unmap()
			expectAllWays("mapped", r.Pattern(3))
		})

	Spec("CONS-10", "the strongest model that a recorded history satisfies",
		Info("POSIX write(); "+mpiConsistency+"; Linux nfs(5)"), NeedsRanks(2),
		staleData,
		Means("It shows what a program must do between one rank's write and another's read: nothing, sync, or close and open."),
		keepsPlainWrites, strongestModel)

	Spec("CONS-11", "a punched hole reads as zeros on all ranks, and SEEK_DATA never skips data",
		Should("Linux fallocate(2) and lseek(2)"), Needs(fsprobe.PunchHole), BeyondCloseToOpen(),
		staleData, ToleratesErrors(unix.EOPNOTSUPP),
		Means("A sparse-aware copy of a file, by cp or tar, leaves data out or keeps what was erased."),
		func(r *Rank) {
			const start, end, size = alignedBlock - 100, 4*alignedBlock + 100, 5 * alignedBlock
			f, last := r.OpenShared("data"), r.Size()-1
			onRank(r, 0, func() { Expect(f.Fill(between(0, size), r.Pattern(1))).To(Succeed()) })
			Expect(f.Pread(between(0, size))).To(Hold(r.Pattern(1)))

			r.Step("rank %d punches a hole", last)
			onRank(r, last, func() {
				Expect(f.Fallocate(unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, start, end-start)).To(Succeed())
			})
			Expect(f.Pread(between(0, start))).To(Hold(r.Pattern(1)))
			Expect(f.Pread(between(start, end))).To(Hold(Zeros))
			Expect(f.Pread(between(end, size))).To(Hold(r.Pattern(1)))
			f.ExpectSize(size)
			expectKept(r, between(end, size), r.Pattern(1))
			if !r.Mount().Has(fsprobe.SeekData) {
				r.Note("SEEK_DATA was not checked: %s", r.Mount().Finding(fsprobe.SeekData).Evidence)
				return
			}

			r.Step("rank 0 writes one byte in the hole, with no sync")
			const island = 2*alignedBlock + 5
			onRank(r, 0, func() { Expect(f.Fill(between(island, island+1), r.Pattern(2))).To(Succeed()) })
			if r.CloseToOpen() && r.Client(r.ID()) != r.Client(0) {
				return // this client need not know of that byte yet
			}
			for _, gap := range [][2]int64{{0, 0}, {start, island}, {island + 1, end}} {
				Expect(f.Seek(gap[0], unix.SEEK_DATA)).To(BeNumerically("<=", gap[1]), r.Else(report.SkippedData, "SEEK_DATA from %d", gap[0]))
			}
		})

	Spec("CONS-12", "another rank's write advances mtime",
		Should("POSIX write(), which leaves open when other clients see the new time"),
		NeedsRanks(2), BeyondCloseToOpen(), ExcusedBy(fsprobe.LazyMtime),
		Tolerates(report.StaleAttribute),
		Means("make, rsync and workflow tools take a changed file for an unchanged one."),
		func(r *Rank) {
			f := r.OpenShared("data")
			mtime := func() time.Time { st := must(f.Stat()); return time.Unix(st.Mtim.Unix()) }
			// Dating the file back needs neither agreeing clocks nor a wait for the next whole second.
			longAgo := unix.Timespec{Sec: 1e9}
			dateBack := func(int) error { return unix.UtimesNano(f.Path(), []unix.Timespec{longAgo, longAgo}) }
			for _, writer := range actors(r) {
				r.Step("rank %d dates the file back, and later writes", writer)
				onRank(r, writer, func() { Expect(f.Do("utimensat", 0, 0, dateBack)).To(Succeed()) })
				before := mtime()
				onRank(r, writer, func() { Expect(f.Fill(between(0, 100), r.Pattern(1))).To(Succeed()) })
				Expect(mtime().After(before)).To(BeTrue(), r.Else(report.StaleAttribute, "mtime has not moved"))
			}
		})

	Spec("CONS-13", "stat and listings by other ranks during a write change neither its size nor its data",
		Must("POSIX write() and stat()"), NeedsRanks(2), Takes(30*time.Second, 0),
		Means("Running ls -l on a job's output damages it."),
		func(r *Rank) {
			const piece = 3001
			f, p := r.OpenShared("data"), r.Pattern(1)
			pieces := meanwhile(r, func(number int) { Expect(f.Fill(r.Block(number, piece), p)).To(Succeed()) }, func() {
				must(r.Stat("data"))
				must(r.ReadDir("."))
			})
			Expect(f.Close()).To(Succeed())
			r.Barrier()
			expectFile(r, "data", int64(pieces)*piece, p)

			// A client keeps several parts of a large write in flight, and a stat would make it wait for them.
			r.Step("large writes, and listings alone")
			const files, size = 6, 4 * MiB
			data := p.For(between(0, size))
			meanwhile(r, func(number int) {
				if number < files {
					f := r.Open(fmt.Sprint("large", number), os.O_WRONLY|os.O_CREATE)
					must(f.WriteAt(data, 0))
					Expect(f.Close()).To(Succeed())
				}
			}, func() { must(r.ReadDir(".")) })
			for number := r.ID(); number < files; number += r.Size() {
				Expect(r.OpenExisting(fmt.Sprint("large", number), os.O_RDONLY).Close()).To(Succeed())
				expectFile(r, fmt.Sprint("large", number), size, p)
			}
		})

	Spec("CONS-14", "after a short read at the end of a growing file, the next read goes on from there",
		Must("POSIX read() and write(); "+posixAtomicity), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("A reader that follows a file, as HDF5's SWMR readers and tail -f do, sees zeros or misses data."),
		func(r *Rank) {
			const piece = 3001
			f, p, position := r.OpenShared("data"), r.Pattern(1), int64(0)
			f.Untrack() // a read may see a write that has not yet returned
			follow := func() {
				buf := make([]byte, 2*piece)
				n := int64(must(f.Read(buf)))
				Expect(r.Data("data", between(position, position+n), buf[:n])).To(Hold(p).From(0))
				position += n
			}
			size := piece * int64(meanwhile(r, func(number int) { Expect(f.Fill(r.Block(number, piece), p)).To(Succeed()) }, follow))
			for before := int64(-1); before < position && position <= size; {
				before = position
				follow()
			}
			r.ExpectSize("data", position, size)
			expectKept(r, between(0, size), p)
		})

	Spec("CONS-15", "append to a data file, then to an index: who sees the index entry can read the data",
		Must("POSIX write()"), NeedsRanks(2), BeyondCloseToOpen(),
		staleData,
		Means("HDF5's SWMR mode, which needs writes to become visible in order, is not safe here."),
		func(r *Rank) {
			const record = 2*smallPage + 1
			data, index, p := r.OpenShared("data"), r.OpenShared("index"), r.Pattern(1)
			dataEnd, indexEnd := r.Open("data", os.O_WRONLY|os.O_APPEND), r.Open("index", os.O_WRONLY|os.O_APPEND)
			seen := 0
			follow := func() { // only the newest record, which is the likeliest to be on its way still
				if entries := len(readToEnd(index, raceRounds*mostActs)); entries > seen {
					seen = entries
					Expect(data.Pread(r.Block(seen-1, record))).To(Hold(p).From(0))
				}
			}
			records := int64(meanwhile(r, func(number int) {
				Expect(dataEnd.Write(p.For(r.Block(number, record)))).To(Equal(record), "bytes written")
				Expect(indexEnd.Write([]byte{1})).To(Equal(1), "bytes written")
			}, follow))
			follow()
			r.ExpectSize("index", int64(seen), records)
			expectKept(r, between(0, records*record), p)
		})

	Spec("CONS-16", "writes racing with appends and truncates leave a size and content that some order explains",
		Must(posixAtomicity), NeedsRanks(2), ExcusedBy(fsprobe.RacyAppend), BeyondCloseToOpen(),
		Tolerates(report.NotAtomic, report.OlderData, report.OtherData, report.ZerosForData, report.ShortFile, report.LongFile),
		Means("MPI_File_set_size or a log rotation beside a write leaves a file that neither order of the two would."),
		keepsPlainWrites, exploring(model.POSIX, 3*historyWork, generate.SmallChanges))

	Spec("CONS-17", "a recorded history of concurrent reads and writes is at least close-to-open consistent",
		Must("POSIX write() and close(); Linux nfs(5)"), NeedsRanks(2),
		Means("Even closing and reopening a file does not bring a rank the others' data."),
		exploring(model.CloseToOpen, historyWork, generate.Cells))

	Spec("CONS-18", "SEEK_DATA finds a new file's data before, during and after its writeback",
		Must("POSIX lseek()"), NeedsRanks(2), Needs(fsprobe.SeekData), perRank(raceRounds*alignedBlock),
		Means("cp and tar take a file that was just written for a hole, and copy zeros."),
		func(r *Rank) {
			const watchTime = 6 * time.Millisecond
			for round := range raceRounds {
				nameOf := func(rank int) string { return fmt.Sprintf("data-%d-%d", round, rank) }
				r.SetUp(func() { writeFile(r, nameOf(r.ID()), 0, Zeros) })
				mine := r.Open(nameOf(r.ID()), os.O_RDWR)
				r.Barrier()
				theirs := r.OpenExisting(nameOf(r.Neighbour()), os.O_RDONLY)
				r.Barrier()
				Expect(mine.Fill(between(0, []int64{100, smallPage, alignedBlock}[round%3]), r.Pattern(1))).To(Succeed())
				watch := func(files ...*File) {
					for start := time.Now(); isRacer(r) && time.Since(start) < watchTime; {
						for _, f := range files {
							if must(f.Size()) > 0 { // another client may not know of the write yet
								expectDataAtStart(r, f)
							}
						}
					}
				}
				// Writeback comes by itself, or with a sync or a close while the neighbour is watching.
				watch(mine, theirs)
				if (round+r.ID())%4 == 0 {
					Expect(mine.Sync()).To(Succeed())
				}
				Expect(mine.Close()).To(Succeed())
				watch(theirs)
				Expect(theirs.Close()).To(Succeed())
			}
		})

	Spec("CONS-19", "after a file has grown far, small writes into its first pages keep the bytes around them",
		Must("POSIX write()"), Needs(fsprobe.SparseFiles), BeyondCloseToOpen(), staleData,
		NeedsDisk(func(_ int, stripe int64) int64 { return max(32*MiB, 16*stripe) }),
		Means("Updating the header of a file that has grown into a new component of its layout zeroes part of it."),
		func(r *Rank) {
			const header, piece, farthest = 12 * smallPage, 10, GiB
			needFileSize(r, farthest+piece)
			name := "data"
			if r.Mount().Has(fsprobe.CompositeLayouts) {
				name, _ = createWith(r, drivers.Request{Components: []drivers.Component{{End: MiB}, {End: 64 * MiB}, {End: drivers.EOF}}})
			}
			f, updates := r.OpenShared(name), collective.Strided(100, piece, 2*smallPage+1, 6)
			around := collective.Concat(between(0, 100), collective.Strided(100+piece, 2*smallPage+1-piece, 2*smallPage+1, 5))
			for round, far := 0, int64(alignedBlock); far <= farthest; round, far = round+1, far*4 {
				writer, old, fresh := actors(r)[round%len(actors(r))], r.FreshPattern(), r.FreshPattern()
				r.Step("rank %d writes at %d, and then into pages that no client has cached", writer, far)
				onRank(r, writer, func() { Expect(f.Fill(between(0, header), old)).To(Succeed()) })
				r.DropCaches(f)
				onRank(r, writer, func() {
					Expect(f.Fill(between(far, far+piece), fresh)).To(Succeed())
					Expect(f.Fill(updates, fresh)).To(Succeed())
					Expect(f.Sync()).To(Succeed())
				})
				r.Verify(name, onlyRank(writer, around), old)
				r.Verify(name, onlyRank(writer, collective.Concat(updates, between(far, far+piece))), fresh)
			}
		})

	Spec("CONS-20", "an asynchronous O_DIRECT write or read of several stripes moves each byte to its place",
		Must("Linux io_submit(2) and open(2)"), Needs(fsprobe.DirectIO),
		NeedsDisk(func(_ int, stripe int64) int64 { return max(32*MiB, 4*stripe+alignedBlock) }),
		Means("Programs that use libaio, as fio, qemu and databases do, store or read parts of a large transfer in the wrong place."),
		func(r *Rank) {
			for _, start := range []int64{0, alignedBlock} {
				r.Step("four stripes from offset %d", start)
				name, p, view := freshName(), r.FreshPattern(), collective.Contiguous(start, 4*r.Stripe())
				onRank(r, 0, func() {
					f := r.Open(name, os.O_WRONLY|os.O_CREATE|unix.O_DIRECT)
					f.TransferAsync(true, alignedCopy(p.For(view)), start)
					Expect(f.Close()).To(Succeed())
				})
				r.Verify(name, onlyRank(0, view), p)
				onRank(r, r.Size()-1, func() {
					f, buf := r.OpenExisting(name, os.O_RDONLY|unix.O_DIRECT), alignedCopy(bytes.Repeat([]byte{Poison}, int(view.Size())))
					f.TransferAsync(false, buf, start)
					Expect(r.Data(name, view, buf)).To(Hold(p).From(0))
					Expect(f.Close()).To(Succeed())
				})
				r.Remove(name)
			}
		})

	Spec("CONS-21", "fallocate changes a file's size only as asked, and never its data",
		Must("POSIX posix_fallocate(); Linux fallocate(2)"), Needs(fsprobe.Fallocate), perRank(3*alignedBlock),
		Means("Preallocating a dataset, or freeing the unused end of a file, cuts the file short or leaves it too long."),
		func(r *Rank) {
			const written, allocated = 10_001, 2*alignedBlock - 677
			name, p := ownName(r, "data"), r.Pattern(1)
			f := r.Open(name, os.O_RDWR|os.O_CREATE)
			Expect(f.Fill(between(0, written), p)).To(Succeed())
			allocate := func(what string, mode uint32, offset, length, size int64) {
				r.Step("%s", what)
				err := f.Fallocate(mode, offset, length)
				if errors.Is(err, unix.EOPNOTSUPP) {
					r.Deviate("fallocate is refused for a part of a file, as Linux's fallocate(2) allows: %s", what)
				}
				Expect(err).To(Succeed())
				f.ExpectSize(size)
				r.ExpectSize(name, int64(len(readToEnd(f, size))), size)
				Expect(f.Pread(between(0, written))).To(Hold(p))
				Expect(f.Pread(between(written, size))).To(Hold(Zeros))
			}
			allocate("preallocate inside the file", 0, 100, 200, written)
			allocate("preallocate past its end", 0, smallPage, allocated-smallPage, allocated)
			if r.Mount().Has(fsprobe.PunchHole) {
				allocate("punch a hole from its end", unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, allocated, alignedBlock, allocated)
			}
		})

	Spec("CONS-22", "an open with O_TRUNC discards what another descriptor has written and not flushed",
		Must("POSIX open()"), perRank(alignedBlock),
		Means("A file that a job creates anew has parts of its former content."),
		func(r *Rank) {
			name := ownName(r, "data")
			first := r.Open(name, os.O_WRONLY|os.O_CREATE)
			Expect(first.Fill(between(0, alignedBlock), r.Pattern(1))).To(Succeed())
			second := r.Open(name, os.O_WRONLY|os.O_TRUNC)
			Expect(second.Fill(between(0, 100), r.Pattern(2))).To(Succeed())
			Expect(errors.Join(first.Close(), second.Close())).To(Succeed())
			expectFile(r, name, 100, r.Pattern(2))
		})

	Spec("CONS-30", "write and close, then open on another rank that has the old data cached",
		Must("POSIX write() and close(); Linux nfs(5)"), NeedsRanks(2), ExcusedBy(fsprobe.NoCloseToOpen, fsprobe.CachedNames),
		staleData, staleHandles,
		Means("Not even a file that has been closed can be handed to another node."),
		func(r *Rank) {
			const whole = 3 * alignedBlock
			for _, change := range []struct {
				name  string
				sizes []int64
				flags int
			}{
				{"a file that keeps its size", []int64{whole, whole, whole}, 0},
				{"a file that grows", []int64{100, 400, smallPage + 1, whole}, 0},
				{"a file that shrinks", []int64{whole, smallPage + 1, 400, 100}, os.O_TRUNC},
				{"a new file", []int64{100}, os.O_EXCL},
			} {
				r.Case(change.name, func() {
					for first := range actors(r) {
						name := fmt.Sprint(strings.ReplaceAll(change.name, " ", "-"), first)
						for i, size := range change.sizes {
							// The writer stays for two turns, so that a reader's last look was at the same writer's file, and at another's.
							writer, p := actors(r)[(first+i/2)%len(actors(r))], r.FreshPattern()
							r.Step("%s: rank %d writes %d bytes and closes", change.name, writer, size)
							onRank(r, writer, func() {
								f := r.Open(name, os.O_WRONLY|os.O_CREATE|change.flags)
								Expect(f.Fill(between(0, size), p)).To(Succeed())
								Expect(f.Close()).To(Succeed())
							})
							expectFile(r, name, size, p)
						}
					}
				})
			}
		})

	Spec("CONS-31", "a new file is whole for a rank that first looks for it after its close",
		Must("POSIX open(), write() and close(); Linux nfs(5)"), NeedsRanks(2), ExcusedBy(fsprobe.CachedNames),
		staleData, staleHandles,
		Means("Not even a step's new output can be handed to the next step on another node."),
		func(r *Rank) {
			for round, size := range []int64{100, smallPage + 1, alignedBlock, 1} {
				for _, writer := range actors(r) {
					base, p := fmt.Sprint("new-", round, "-", writer), r.FreshPattern()
					names := []string{base, base + "-renamed", base + "-folder/file"}
					r.Step("rank %d makes %s", writer, strings.Join(names, ", "))
					onRank(r, writer, func() {
						Expect(r.Mkdir(base + "-folder")).To(Succeed())
						writeFile(r, base+"-temporary", size, p)
						Expect(r.Rename(base+"-temporary", names[1])).To(Succeed())
						writeFile(r, names[2], size, p)
						writeFile(r, names[0], size, p)
					})
					for _, name := range names {
						if round%2 == 1 { // as Fortran and most scripts do
							must(r.Stat(name))
						}
						expectFile(r, name, size, p)
					}
				}
			}
		})
})
