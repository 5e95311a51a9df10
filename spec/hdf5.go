package spec

import (
	"errors"
	"os"

	"github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/hdf5"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// HasHDF5 reports whether the run's engine is HDF5. That engine runs only the specs
// with Ginkgo's Label("hdf5"), and they use OpenHDF5 in place of OpenCollective.
func (r *Rank) HasHDF5() bool {
	_, ok := r.engine.(*hdf5.Session)
	return ok
}

// HDF5Access is how an HDF5 file is opened.
type HDF5Access struct {
	// CollectiveMetadata makes both the reads and the writes of metadata collective.
	CollectiveMetadata bool
	// LatestFormat chooses the newest file format, which has other chunk indexes and dense groups.
	LatestFormat bool
}

// HDF5Layout describes a dataset of unsigned integers.
type HDF5Layout struct {
	ElemSize int64 // 1, 2, 4 or 8
	// Chunk is nil for a contiguous dataset. Max, if it is set, is the most that
	// Dims will be extended to, and the dimensions in which they differ are unlimited.
	Dims, Chunk, Max             []int64
	Shuffle, Deflate, Fletcher32 bool
	// SwapBytes stores the other byte order. NoFill leaves unwritten elements undefined, where they would be zeros.
	SwapBytes, NoFill bool
}

// HDF5Selection is either the union of Slabs without Minus, or a list of points. The zero value selects nothing.
type HDF5Selection struct {
	Slabs, Minus []collective.Hyperslab
	Points       [][]int64
}

// View is the selected bytes, as offsets in a row-major array of the dimensions
// Max or else Dims. Patterns and the reports of wrong data use those offsets.
func (l HDF5Layout) View(s HDF5Selection) collective.View {
	return hdf5.Layout(l).View(hdf5.Selection(s))
}

// Points lists the selected elements.
func (l HDF5Layout) Points(s HDF5Selection) [][]int64 {
	return hdf5.Layout(l).Points(hdf5.Selection(s))
}

// HDF5Transfer is how a read or write is made. The zero value is a collective transfer from a packed buffer.
type HDF5Transfer struct {
	// IndividualIO is a collective transfer whose MPI-IO calls are independent.
	Independent, IndividualIO, LinkChunks, MultiChunk bool
	// These are the thresholds of H5Pset_dxpl_mpio_chunk_opt_num and _ratio, or 0.
	ChunksPerRank, Percent int64
	// The buffer uses every second element, is selected by points in reverse, or has the dataset's shape.
	StridedMemory, PointsInMemory, SameShape bool
}

// HDF5Path is the way that HDF5 says it made a transfer.
type HDF5Path struct {
	LinkChunks, MultiChunk bool
	// Fallback says why a collective transfer was made independently, in whole or in part.
	Fallback string
}

// HDF5File is a file that the site's HDF5 has open. All ranks call each method
// of it and of its datasets together. An error of HDF5's ends the spec.
type HDF5File struct {
	file *hdf5.File
	rank *Rank
	name string
}

func succeed(err error) { gomega.Expect(err).To(gomega.Succeed()) }

// OpenHDF5 takes os.O_RDONLY or os.O_RDWR, and with os.O_CREATE makes an empty file.
// It gives the MPI library only the user's hints. Under another engine it skips the spec.
func (r *Rank) OpenHDF5(name string, flags int, access HDF5Access) *HDF5File {
	f, err := r.TryOpenHDF5(name, flags, access)
	succeed(err)
	return f
}

// TryOpenHDF5 is OpenHDF5 for a file that HDF5 may refuse.
func (r *Rank) TryOpenHDF5(name string, flags int, access HDF5Access) (*HDF5File, error) {
	session, ok := r.engine.(*hdf5.Session)
	if !ok {
		r.Skip("needs --engine hdf5")
	}
	f, err := session.OpenFile(r.path(name), flags, hdf5.Access(access), r.input.Hints)
	return &HDF5File{f, r, name}, err
}

// Flush is H5Fflush.
func (f *HDF5File) Flush() { succeed(f.file.Flush()) }

// Close closes the file and its datasets.
func (f *HDF5File) Close() { succeed(f.file.Close()) }

// Delete removes a dataset that is not open, or a group.
func (f *HDF5File) Delete(name string) { succeed(f.file.Delete(name)) }

// Links counts the members of a group.
func (f *HDF5File) Links(group string) int64 {
	n, err := f.file.Links(group)
	succeed(err)
	return n
}

// HDF5Dataset is an open dataset.
type HDF5Dataset struct {
	dataset *hdf5.Dataset
	rank    *Rank
	name    string // of its file
}

// Create makes a dataset, and the groups that its name has.
func (f *HDF5File) Create(name string, l HDF5Layout) *HDF5Dataset {
	d, err := f.file.CreateDataset(name, hdf5.Layout(l))
	succeed(err)
	return &HDF5Dataset{d, f.rank, f.name}
}

// Open opens a dataset, and expects it to have the layout's dimensions.
func (f *HDF5File) Open(name string, l HDF5Layout) *HDF5Dataset {
	d, err := f.file.OpenDataset(name, hdf5.Layout(l))
	succeed(err)
	return &HDF5Dataset{d, f.rank, f.name}
}

// SetExtent is H5Dset_extent.
func (d *HDF5Dataset) SetExtent(dims []int64) { succeed(d.dataset.SetExtent(dims)) }

// Fill writes the pattern to the selection.
func (d *HDF5Dataset) Fill(s HDF5Selection, p Pattern, how HDF5Transfer) HDF5Path {
	path, err := d.dataset.Write(hdf5.Selection(s), hdf5.Transfer(how), p.For(d.dataset.View(hdf5.Selection(s))))
	return d.noteFallback("H5Dwrite", path, err)
}

// Fetch reads the selection into a poisoned buffer.
func (d *HDF5Dataset) Fetch(s HDF5Selection, how HDF5Transfer) Data {
	view := d.dataset.View(hdf5.Selection(s))
	data := d.rank.Data(d.dataset.Name, view, poisoned(view.Size()))
	path, err := d.dataset.Read(hdf5.Selection(s), hdf5.Transfer(how), data.Bytes)
	d.noteFallback("H5Dread", path, err)
	return data
}

func (d *HDF5Dataset) noteFallback(call string, path hdf5.Path, err error) HDF5Path {
	succeed(err)
	if path.Fallback != "" {
		d.rank.Note("a collective %s fell back to independent I/O: %s", call, path.Fallback)
	}
	return HDF5Path(path)
}

// Pread reads the selection with plain pread, at the addresses that HDF5 gives for its chunks. It
// reports false if the bytes are not stored as they are, or HDF5 cannot say where.
func (d *HDF5Dataset) Pread(s HDF5Selection) (Data, bool) {
	view := d.dataset.View(hdf5.Selection(s))
	stored, ok, err := d.dataset.Locate(view)
	if succeed(err); !ok {
		return Data{}, false
	}
	f := d.rank.Open(d.name, os.O_RDONLY)
	_, end := stored.Extent()
	gomega.Expect(f.Size()).To(gomega.BeNumerically(">=", end), d.rank.Else(report.ShortFile, "the size of %s", d.name))
	data, err := f.Pread(stored)
	succeed(errors.Join(err, f.Close()))
	return d.rank.Data(d.dataset.Name, view, data.Bytes), true
}

// FillAttribute gives the dataset an attribute that holds the start of the pattern.
func (d *HDF5Dataset) FillAttribute(name string, size int64, p Pattern) {
	succeed(d.dataset.WriteAttribute(name, p.For(collective.Contiguous(0, size))))
}

// FetchAttribute expects the attribute to have that size.
func (d *HDF5Dataset) FetchAttribute(name string, size int64) Data {
	data := d.rank.Data(d.dataset.Name+":"+name, collective.Contiguous(0, size), poisoned(size))
	d.rank.journal.ByLibrary(data.name)
	succeed(d.dataset.ReadAttribute(name, data.Bytes))
	return data
}

// String words the options that are set.
func (a HDF5Access) String() string { return words.SetFields(a) }

// String words the options that are set.
func (t HDF5Transfer) String() string { return words.SetFields(t) }
