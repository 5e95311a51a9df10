package suites

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	. "github.com/pfstest/pfstest/spec"
)

func hdf5Manual(calls string) string { return "HDF5's reference manual, " + calls }

var _ = Describe("HDF5", func() {
	Spec("H5-01", "linked-chunk I/O: all chunks in one collective call", inHDF5, KnownAs("lccio"),
		Must(hdf5Manual("H5Pset_dxpl_mpio_chunk_opt")),
		Means("HDF5's default way of writing a chunked dataset, with one nested datatype for all chunks, loses or misplaces data."),
		inChunkMode("linked-chunk", HDF5Transfer{LinkChunks: true}))

	Spec("H5-02", "multi-chunk I/O: a call for each chunk, collective or not", inHDF5, KnownAs("actualio"),
		Must(hdf5Manual("H5Pset_dxpl_mpio_chunk_opt and H5Pset_dxpl_mpio_chunk_opt_ratio")),
		Means("Collective and independent writes of neighbouring chunks undo each other, or hang."),
		inChunkMode("multi-chunk", HDF5Transfer{MultiChunk: true}))

	Spec("H5-03", "compressed and checksummed chunks that ranks share, and that grow when rewritten", inHDF5, KnownAs("t_filters_parallel", "cmpdsetr"),
		Must(hdf5Manual("H5Pset_deflate, H5Pset_shuffle and H5Pset_fletcher32")), Takes(10*time.Second, 0),
		Means("Compressed datasets that are written in parallel lose data, or cannot be read."),
		func(r *Rank) {
			for _, t := range tables(r) {
				for i, filters := range []string{"deflate", "shuffle and deflate", "fletcher32"} {
					layout := hdf5Layout(t.chunked(t.ranks*t.rows/5+1, t.columns/2+1))
					layout.Deflate, layout.Shuffle, layout.Fletcher32 = i < 2, i == 1, i == 2
					// Patterns do not compress, so each write makes the chunks larger.
					oneColumn := bySlab(func(rank int) collective.Hyperslab {
						slab := t.everyPthRow(rank)
						slab.Count[1] = 1
						return slab
					})
					hdf5Script{layout: layout, writes: []hdf5Write{
						{selected: oneColumn}, {selected: bySlab(inner(t.ownRows)), how: HDF5Transfer{MultiChunk: true}}, {selected: bySlab(t.everyPthRow)},
					}}.run(r, t.size+", "+filters)
				}
			}
		}, filteredSelections)

	Spec("H5-04", "a dataset that is extended and cut keeps its data, and new elements are zeros", inHDF5, KnownAs("ecdsetw", "ecdsetr", "calloc"),
		Must(hdf5Manual("H5Dset_extent")), Takes(10*time.Second, 0),
		Means("A time series that is appended to loses earlier steps, or shows old data in new ones."),
		func(r *Rank) {
			for i, t := range tables(r) {
				rows, columns := t.ranks*t.rows, t.columns
				for _, latest := range []bool{false, true} { // the latest format indexes chunks by how many dimensions are unlimited
					for _, first := range [][]int64{{0, columns}, {1, 1}} {
						if i > 0 && first[0] > 0 != latest {
							continue
						}
						s := hdf5Script{access: HDF5Access{LatestFormat: latest}}
						s.layout = HDF5Layout{ElemSize: intSize, Dims: first, Chunk: []int64{rows/8 + 1, columns/3 + 1}, Max: []int64{rows, columns}}
						half := []int64{rows / 2, max(first[1], columns/2)}
						s.writes = []hdf5Write{
							{extent: half, selected: tilesOf(r, half)},
							{extent: s.layout.Max, selected: bySlab(partOf(r, s.layout.Max, 3, 4))},
							{extent: []int64{rows / 3, half[1]}, selected: bySlab(partOf(r, half, 0, 4))},
							{extent: s.layout.Max, selected: bySlab(partOf(r, s.layout.Max, 2, 4))},
						}
						s.run(r, fmt.Sprintf("%s, from %v, with %s", t.size, first, s.access))
					}
				}
			}
		})

	Spec("H5-05", "groups, datasets and attributes, with collective and with independent metadata I/O", inHDF5, KnownAs("t_coll_md", "ngrpw", "ngrpr", "ndsetw", "denseattr"),
		Must(hdf5Manual("H5Pset_coll_metadata_write and H5Pset_all_coll_metadata_ops")), Takes(10*time.Second, 0),
		Means("A file's structure is damaged by the many small writes of its metadata, so that objects are missing or it does not open."),
		func(r *Rank) {
			const groups, deleted = 40, 10
			for _, access := range []HDF5Access{{}, {CollectiveMetadata: true}, {CollectiveMetadata: true, LatestFormat: true}} {
				name := freshName() + ".h5"
				r.Step("with %s: create", access)
				f := r.OpenHDF5(name, os.O_RDWR|os.O_CREATE, access)
				writeGroups(r, f, 0, groups)
				f.Close()

				r.Step("with %s: delete some, and create more in the space that is freed", access)
				f = r.OpenHDF5(name, os.O_RDWR, access)
				for i := range deleted {
					f.Delete(fmt.Sprint("step", i))
				}
				writeGroups(r, f, groups, groups+deleted)
				f.Close()

				r.Step("with %s: read", access)
				f = r.OpenHDF5(name, os.O_RDONLY, access)
				Expect(f.Links("/")).To(BeEquivalentTo(groups), "the number of groups")
				expectGroups(r, f, deleted, groups+deleted)
				f.Close()
			}
		})

	const flushed = 100
	Spec("H5-06", "H5Fflush, more writes, and all writers killed: fresh ranks read all that was flushed", inHDF5, KnownAs("t_pflush1", "t_pflush2"),
		Must(hdf5Manual("H5Fflush")), Takes(10*time.Second, 0),
		Means("A job that is killed between two flushes leaves a file that does not open, or that lacks the earlier checkpoint."),
		func(r *Rank) {
			f := createHDF5(r, "data.h5")
			next := f.Create("next", hdf5Layout(checkpoint(r)))
			for _, part := range [][2]int{{0, flushed / 2}, {flushed / 2, flushed}} { // the second flush rewrites metadata
				writeGroups(r, f, part[0], part[1])
				f.Flush()
			}
			next.Fill(selectSlab(rowOf(r, r.ID())), r.Pattern(1), HDF5Transfer{})
			r.Barrier()
			r.Die()
		},
		func(r *Rank) {
			f := r.OpenHDF5("data.h5", os.O_RDONLY, HDF5Access{})
			Expect(f.Links("/")).To(BeEquivalentTo(flushed+1), "the number of groups and datasets")
			expectGroups(r, f, 0, flushed)
			f.Close()
			r.Note(visibilityOnly)
		})

	Spec("H5-07", "seeded random datasets, chunk shapes, hyperslabs and points agree with a model", inHDF5, KnownAs("ccontw", "cschunkw", "ccchunkw"),
		Must(hdf5Manual("H5Sselect_hyperslab, H5Sselect_elements and H5Dwrite")), Takes(15*time.Second, 0),
		Means("Some irregular selection is written or read wrongly. The steps give the program, and the same --seed repeats it."),
		selections)

	Spec("H5-08", "a collective transfer stays collective, unless its data needs converting", inHDF5, KnownAs("nocolcause"),
		Should(hdf5Manual("H5Pget_mpio_no_collective_cause")), Tolerates(),
		Means("HDF5 makes many small independent writes where the program asked for one collective write, and gives no error."),
		func(r *Rank) {
			t := tables(r)[0]
			chunked := hdf5Layout(t.chunked(t.rows, t.columns/2))
			contiguous, swapped := chunked, chunked
			contiguous.Chunk, swapped.SwapBytes = nil, true
			hdf5Trip(r, "the other byte order", swapped, bySlab(t.everyPthRow), HDF5Transfer{})
			for _, layout := range []HDF5Layout{contiguous, chunked} {
				if path := hdf5Trip(r, fmt.Sprint("chunks of ", layout.Chunk), layout, bySlab(t.everyPthRow), HDF5Transfer{}); path.Fallback != "" {
					r.Deviate("a plain collective H5Dwrite fell back to independent I/O: %s", path.Fallback)
				}
			}
		})

	Spec("H5-09", "a write is kept if it follows a cut of the dataset, with no close between", inHDF5,
		Must(hdf5Manual("H5Dset_extent")),
		Means("Each rank of HDF5 caches the chunks that the cut ends in, and at the close writes its copy over newer data. To avoid that, close a dataset after cutting it, and open it again."),
		func(r *Rank) {
			rows := 4 * int64(r.Size())
			layout := HDF5Layout{ElemSize: intSize, Dims: []int64{rows, 1}, Chunk: []int64{rows, 8}, Max: []int64{rows, 8}}
			f := createHDF5(r, "data.h5")
			d := f.Create("grid", layout)
			for i, columns := range []int64{8, 5} {
				layout.Dims = []int64{rows, columns}
				d.SetExtent(layout.Dims)
				d.Fill(tilesOf(r, layout.Dims)(r.ID()), r.Pattern(i+1), HDF5Transfer{})
				f.Close()
				f = r.OpenHDF5("data.h5", os.O_RDWR, HDF5Access{})
				d = f.Open("grid", layout)
			}
			Expect(d.Fetch(everything(layout.Dims), HDF5Transfer{})).To(Hold(r.Pattern(2)))
			f.Close()
		})
})

// inChunkMode forces one of HDF5's two ways with chunks, and skips the spec if HDF5 takes another.
func inChunkMode(mode string, how HDF5Transfer) func(*Rank) {
	return func(r *Rank) {
		for _, t := range tables(r) {
			layout := hdf5Layout(t.chunked(t.ranks*t.rows/5+1, t.columns/2+1)) // with partial chunks at both edges
			for i, selected := range []elements{
				bySlab(t.everyPthRow),
				bySlab(inner(t.ownRows)),
				bySlab(onlyOn(t.everyPthRow, func(rank int) bool { return rank%3 != 1 })),
				bySlab(onlyOn(t.ownRows, func(rank int) bool { return rank == r.Size()-1 })),
			} {
				step := t.size + []string{", shared chunks", ", few ranks in a chunk", ", some ranks select nothing", ", one rank selects"}[i]
				r.Case(step, func() {
					path := hdf5Trip(r, step, layout, selected, how)
					if i == 0 && r.Reduce(comm.Min, oneIf(path.LinkChunks == how.LinkChunks && path.MultiChunk == how.MultiChunk)) == 0 {
						r.Skip("HDF5 did not use %s I/O: %s", mode, cmp.Or(path.Fallback, "it gives no reason"))
					}
				})
			}
		}
	}
}

// inner leaves out a hyperslab's first and last columns.
func inner(slab func(rank int) collective.Hyperslab) func(int) collective.Hyperslab {
	return func(rank int) collective.Hyperslab {
		s := slab(rank)
		s.Start[1], s.Count[1] = s.Start[1]+1, s.Count[1]-2
		return s
	}
}

// nthGroup describes the i-th of a file's groups. It has one dataset with attributes, and neighbours differ in size and pattern.
func nthGroup(r *Rank, i int) (name string, layout HDF5Layout, p Pattern, attributes []int64) {
	layout = HDF5Layout{ElemSize: intSize, Dims: []int64{int64(r.Size()), int64(3 + i%5)}}
	if i%2 == 1 {
		layout.Chunk = []int64{1, 2}
	}
	// Together these are enough for HDF5 to write metadata out before the file is flushed.
	attributes = []int64{8*KiB + int64(i)}
	if i%20 == 19 { // more than an object's header keeps in the latest format
		attributes = slices.Repeat([]int64{100}, 10)
	}
	return fmt.Sprint("step", i, "/grid", i), layout, r.Pattern(1 + i%13), attributes
}

func writeGroups(r *Rank, f *HDF5File, from, to int) {
	for i := from; i < to; i++ {
		name, layout, p, attributes := nthGroup(r, i)
		d := f.Create(name, layout)
		d.Fill(tilesOf(r, layout.Dims)(r.ID()), p, HDF5Transfer{})
		for n, size := range attributes {
			d.FillAttribute(fmt.Sprint("note", n), size+int64(n), p)
		}
	}
}

func expectGroups(r *Rank, f *HDF5File, from, to int) {
	for i := from; i < to; i++ {
		name, layout, p, attributes := nthGroup(r, i)
		d := f.Open(name, layout)
		Expect(d.Fetch(tilesOf(r, layout.Dims)(r.Neighbour()), HDF5Transfer{})).To(Hold(p).From(r.Neighbour()))
		for n, size := range attributes {
			Expect(d.FetchAttribute(fmt.Sprint("note", n), size+int64(n))).To(Hold(p))
		}
	}
}
