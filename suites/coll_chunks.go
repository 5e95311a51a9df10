package suites

import (
	"fmt"
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	. "github.com/pfstest/pfstest/spec"
)

const mpiDataAccess = `MPI 4.1, I/O, "Data Access"`

var _ = Describe("collective I/O on chunked datasets", func() {
	Spec("COLL-02", "one chunk, its rows shared among all ranks", inHDF5, KnownAs("cchunk1"),
		Must(mpiDataAccess+"; as HDF5's cchunk1"),
		Means("A collective H5Dwrite to a dataset of one chunk loses or misplaces rows."),
		func(r *Rank) {
			for _, t := range tables(r) {
				datasetTrip(r, t.size, t.oneChunk(), t.ownRows)
			}
		})

	Spec("COLL-03", "one chunk, with strided and interleaved selections", inHDF5, KnownAs("cchunk2"),
		Must(mpiDataAccess+"; as HDF5's cchunk2"),
		Means("A strided hyperslab is written wrongly, or the elements between its own are disturbed."),
		func(r *Rank) {
			for _, t := range tables(r) {
				datasetTrip(r, t.size+", strided", t.oneChunk(), func(rank int) collective.Hyperslab {
					return collective.Hyperslab{Start: []int64{int64(rank) * t.rows, 0}, Stride: []int64{3, 1}, Count: []int64{t.rows / 3, 1}}
				})
				datasetTrip(r, t.size+", interleaved", t.oneChunk(), t.everyPthRow)
			}
		})

	Spec("COLL-04", "many chunks, each rank's selection spanning several", inHDF5, KnownAs("cchunk3"),
		Must(mpiDataAccess+"; as HDF5's cchunk3"),
		Means("A collective write over several chunks, the usual case in parallel HDF5, is not safe here."),
		func(r *Rank) {
			for _, t := range tables(r) {
				dataset := t.chunked(t.rows, t.columns/2)
				datasetTrip(r, t.size+", own chunks", dataset, t.ownRows)
				datasetTrip(r, t.size+", shared chunks", dataset, t.everyPthRow)
			}
		})

	Spec("COLL-05", "some ranks select nothing, of one chunk and of many", inHDF5, KnownAs("cchunk4", "selnone"),
		Must(mpiDataAccess+"; as HDF5's cchunk4"), NeedsRanks(2),
		Means("A collective write goes wrong when some ranks call H5Sselect_none."),
		func(r *Rank) {
			writes := func(rank int) bool { return rank < max(1, r.Size()-2) }
			for _, t := range tables(r) {
				datasetTrip(r, t.size+", one chunk", t.oneChunk(), onlyOn(t.ownRows, writes))
				datasetTrip(r, t.size+", many chunks", t.chunked(t.rows, t.columns/2), onlyOn(t.everyPthRow, writes))
			}
		})

	Spec("COLL-06", "all chunks in one call, a call for each, and a mix with independent calls give the same file", inHDF5, KnownAs("cchunk5", "cchunk6", "cchunk7", "cchunk8", "cchunk9", "cchunk10"),
		Must(mpiDataAccess+"; as HDF5's cchunk5 to cchunk10"),
		Means("What HDF5 stores depends on whether it picks link-chunk or multi-chunk I/O."),
		func(r *Rank) {
			for i, t := range tables(r) {
				dataset, slab := t.chunked(t.ranks*t.rows/4, t.columns/2), t.everyPthRow
				if i == 0 && r.Size() >= 3 {
					slab = t.twoRows
				}
				for _, mode := range chunkModes {
					mode.trip(r, t.size+", "+mode.name, dataset, slab)
				}
			}
		})

	Spec("COLL-07", "chunks stored out of order, with gaps and partial edge chunks", inHDF5,
		Must(mpiDataAccess),
		Means("Datasets whose chunks were allocated over time, or whose shape is no multiple of the chunk's, are written wrongly."),
		func(r *Rank) {
			for _, t := range tables(r) {
				dataset := t.chunked(t.ranks*t.rows/5+1, t.columns/3+2)
				count, size := dataset.Chunks()
				for _, place := range r.Rand(0).Perm(int(count)) {
					dataset.ChunkOffsets = append(dataset.ChunkOffsets, int64(place)*(size+517))
				}
				datasetTrip(r, t.size, dataset, t.everyPthRow)
			}
		})

	Spec("COLL-08", "selections of lower rank than the dataset, in five dimensions", inHDF5, KnownAs("tldsc"),
		Must(mpiDataAccess+"; as HDF5's tldsc"),
		Means("Slices and checkerboards of a dataset of many dimensions are written wrongly."),
		NeedsDisk(func(ranks int, _ int64) int64 { return 32*MiB + int64(ranks)*40*KiB }),
		func(r *Rank) {
			slabs := int64(r.Size() + 1)
			// Rank r has slab r+1, and rank 0 slab 0 too.
			inOwnSlabs := func(inner collective.Hyperslab) func(int) collective.Hyperslab {
				return func(rank int) collective.Hyperslab {
					first, count := int64(rank+1), int64(1)
					if rank == 0 {
						first, count = 0, 2
					}
					return collective.Hyperslab{
						Start: append([]int64{first}, inner.Start...), Stride: append([]int64{1}, inner.Stride...),
						Count: append([]int64{count}, inner.Count...), Block: append([]int64{1}, inner.Block...),
					}
				}
			}
			ones := []int64{1, 1, 1, 1}
			const hdf5Edge = 10
			for _, depth := range []int64{hdf5Edge, max(hdf5Edge, span(r)/(slabs*1000*intSize))} {
				dims := []int64{slabs, depth, hdf5Edge, hdf5Edge, hdf5Edge}
				whole := collective.Hyperslab{Start: make([]int64, 4), Stride: ones, Count: dims[1:], Block: ones}
				board := collective.Hyperslab{Start: []int64{depth - 1, 2, 0, 0}, Stride: []int64{1, 1, 6, 6}, Count: []int64{1, 1, 2, 2}, Block: []int64{1, 1, 3, 3}}
				for _, chunk := range [][]int64{nil, {1, depth / 2, 5, 5, 5}} {
					dataset := collective.Dataset{Offset: superblock, ElemSize: intSize, Dims: dims, Chunk: chunk}
					step := fmt.Sprint(dims, " in chunks of ", chunk)
					datasetTrip(r, step+", slabs", dataset, inOwnSlabs(whole))
					datasetTrip(r, step+", checkerboard", dataset, inOwnSlabs(board))
				}
			}
		})
})

// A chunkMode is one of HDF5's ways to write a selection of several chunks.
type chunkMode struct {
	name string
	// asked lists the transfer properties by which HDF5's tests ask for it.
	asked []HDF5Transfer
	// isCollective is set for a mode with a call for each chunk.
	isCollective func(chunk int64) bool
}

var chunkModes = []chunkMode{
	{"one call", []HDF5Transfer{{LinkChunks: true}, {ChunksPerRank: 2}}, nil},
	{"a call for each chunk", []HDF5Transfer{{MultiChunk: true}, {ChunksPerRank: 6}}, func(int64) bool { return true }},
	{"mixed", []HDF5Transfer{{ChunksPerRank: 8, Percent: 50}, {ChunksPerRank: 8, Percent: 100}}, func(chunk int64) bool { return chunk%3 == 0 }},
}

// trip is datasetTrip in this mode. Without HDF5 it makes the calls that HDF5 would.
func (m chunkMode) trip(r *Rank, name string, dataset collective.Dataset, slab func(rank int) collective.Hyperslab) {
	switch {
	case r.HasHDF5():
		for _, how := range m.asked {
			hdf5Trip(r, name+", with "+how.String(), hdf5Layout(dataset), bySlab(slab), how)
		}
	case m.isCollective == nil:
		roundTrip(r, name, nil, from(dataset, slab))
	default:
		roundTripBy(r, name, nil, from(dataset, slab), func(f *CollectiveFile, p Pattern) {
			mine := maps.Collect(dataset.SelectByChunk(slab(r.ID())))
			chunks, _ := dataset.Chunks()
			for chunk := range chunks {
				if m.isCollective(chunk) {
					Expect(f.FillAll(mine[chunk], p)).To(Succeed())
				} else {
					Expect(f.Fill(mine[chunk], p)).To(Succeed())
				}
			}
		})
	}
}
