package hdf5

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/pattern"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/words"
)

// Transfer is how a read or write is made. spec.HDF5Transfer documents its fields.
type Transfer struct {
	Independent, IndividualIO, LinkChunks, MultiChunk bool
	ChunksPerRank, Percent                            int64
	StridedMemory, PointsInMemory, SameShape          bool
}

// Path is the way that HDF5 says it made a transfer. spec.HDF5Path documents its fields.
type Path struct {
	LinkChunks, MultiChunk bool
	Fallback               string
}

// Write is H5Dwrite. The data is packed in the order of the selection's View.
func (d *Dataset) Write(s Selection, how Transfer, data []byte) (Path, error) {
	return d.transfer("H5Dwrite", s, how, data)
}

// Read is H5Dread. Bytes that HDF5 does not store stay as they were.
func (d *Dataset) Read(s Selection, how Transfer, data []byte) (Path, error) {
	return d.transfer("H5Dread", s, how, data)
}

// memory is the dataspace of a buffer for so many elements, and the selection in it.
func (d *Dataset) memory(s Selection, how Transfer, elements int64) (Layout, Selection) {
	l := Layout{ElemSize: d.ElemSize, Dims: []int64{max(elements, 1)}}
	slab := collective.Hyperslab{Start: []int64{0}, Count: []int64{elements}}
	switch {
	case how.SameShape:
		l.Dims = d.Dims
		return l, s
	case elements == 0:
		return l, Selection{}
	case how.StridedMemory:
		l.Dims[0], slab.Start[0], slab.Stride = 2*elements+1, 1, []int64{2}
	case how.PointsInMemory:
		// With fewer dimensions than the dataset, HDF5 1.10.8 overruns its heap in H5S__point_project_simple.
		l.Dims = append(slices.Repeat([]int64{1}, len(d.Dims)-1), l.Dims[0])
		s = Selection{Points: l.Points(Selection{Slabs: []collective.Hyperslab{{Start: make([]int64, len(l.Dims)), Count: l.Dims}}})}
		slices.Reverse(s.Points)
		return l, s
	}
	return l, Selection{Slabs: []collective.Hyperslab{slab}}
}

func (d *Dataset) transfer(call string, s Selection, how Transfer, data []byte) (Path, error) {
	reads := call == "H5Dread"
	memory, inMemory := d.memory(s, how, int64(len(data))/d.ElemSize)
	places, buffer := shape.View(memory.View(inMemory)).File().Runs(), data
	packed := !how.StridedMemory && !how.PointsInMemory && !how.SameShape && len(data) > 0
	if !packed {
		count, size := memory.stored().Chunks()
		buffer = poisoned(count * size)
		for run := range places {
			run.Scatter(buffer, 0, data)
		}
	}
	r := request(call, d.id, slices.Concat(
		[]int64{int64(len(buffer)), d.ElemSize},
		flags(how.Independent, how.IndividualIO, how.LinkChunks, how.MultiChunk), []int64{how.ChunksPerRank, how.Percent},
		[]int64{int64(len(memory.Dims))}, memory.Dims, inMemory.words(len(memory.Dims)), s.words(len(d.Dims)))...)
	if r.Send = buffer; reads {
		r.Receive = buffer
	}
	// One aggregator may have to sort the pieces of all ranks.
	pieces, err := d.file.session.World.Allreduce(group.Sum, shape.View(d.View(s)).File().Pieces)
	if err != nil {
		return Path{}, err
	}
	chunks, _ := d.stored().Chunks()
	flight.Workload(pieces[0] + chunks)
	defer flight.Workload(0)
	flight.Describe(fmt.Sprintf("dataset: %v in chunks of %v\nselection: %d hyperslabs less %d, and %d points\ntransfer: %s", d.Dims, d.Chunk, len(s.Slabs), len(s.Minus), len(s.Points), words.SetFields(how)))
	defer flight.Describe("")
	answer, err := d.call(r)
	if err != nil {
		return Path{}, err
	}
	if reads && !packed {
		poison := poisoned(int64(len(data)))
		for run := range places {
			run.Gather(buffer, 0, data)
			run.Scatter(buffer, 0, poison)
		}
		if at := slices.IndexFunc(buffer, func(b byte) bool { return b != pattern.Poison }); at >= 0 {
			err = &agree.Error{Library: true, Text: fmt.Sprintf("H5Dread(%s) changed byte %d of its buffer, which is outside the selection", d.Name, at)}
		}
	}
	reported := numbers(answer)
	return pathOf(how, reported[0], reported[1], reported[2]), err
}

func poisoned(size int64) []byte { return bytes.Repeat([]byte{pattern.Poison}, int(size)) }

// causes has the bits of H5D_mpio_no_collective_cause_t, from the lowest up.
var causes = []string{
	"independent I/O was asked for",
	"the datatype in memory needs converting to the one in the file",
	"the transfer has a data transform",
	"the variable HDF5_MPI_OPT_TYPES is 0",
	"a dataspace is neither simple nor scalar",
	"the dataset is neither contiguous nor chunked",
	"this build cannot write filtered datasets in parallel",
	"HDF5 met an error while it checked whether collective I/O is possible",
	"HDF5 could not use selection I/O",
}

// pathOf reads H5D_mpio_actual_chunk_opt_mode_t, H5D_mpio_actual_io_mode_t and the causes.
func pathOf(how Transfer, chunkMode, ioMode, causeBits int64) Path {
	const linkChunk, multiChunk, someChunkIndependent = 1, 2, 1
	path := Path{LinkChunks: chunkMode == linkChunk, MultiChunk: chunkMode == multiChunk}
	var reasons []string
	for bit, cause := range causes {
		if causeBits>>bit&1 != 0 {
			reasons = append(reasons, cause)
		}
	}
	switch {
	case how.Independent:
	case causeBits != 0:
		path.Fallback = cmp.Or(strings.Join(reasons, ", and "), fmt.Sprintf("HDF5 gives the cause %#x", causeBits))
	case path.MultiChunk && ioMode&someChunkIndependent != 0:
		path.Fallback = "in multi-chunk I/O, too few ranks share some chunks"
	}
	return path
}
