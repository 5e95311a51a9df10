package hdf5

import (
	"encoding/binary"
	"slices"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/helper"
)

// Dataset is a dataset that all ranks have open.
type Dataset struct {
	Layout
	// Name reads as "data.h5:grid".
	Name string

	file      *File
	id        int64
	addresses []int64 // of its chunks, once they have been asked for
}

func (d *Dataset) call(r helper.Request, texts ...string) (helper.Reply, error) {
	r.File = d.Name
	return d.file.call(r, texts...)
}

// Close is H5Dclose.
func (d *Dataset) Close() error {
	d.file.datasets = slices.DeleteFunc(d.file.datasets, func(open *Dataset) bool { return open == d })
	_, err := d.call(request("H5Dclose", d.id))
	return err
}

// SetExtent is H5Dset_extent.
func (d *Dataset) SetExtent(dims []int64) error {
	d.Dims, d.addresses = dims, nil
	_, err := d.call(request("H5Dset_extent", d.id, dims...))
	return err
}

// WriteAttribute creates an attribute of bytes. All ranks give the same.
func (d *Dataset) WriteAttribute(name string, value []byte) error {
	r := request("H5Awrite", d.id, int64(len(value)))
	r.Send = value
	_, err := d.call(r, name)
	return err
}

// ReadAttribute fails if the attribute is not as long as value.
func (d *Dataset) ReadAttribute(name string, value []byte) error {
	r := request("H5Aread", d.id, int64(len(value)))
	r.Receive = value
	_, err := d.call(r, name)
	return err
}

// mostLocated bounds the chunks whose addresses are asked for, since HDF5 walks its whole index for each.
const mostLocated = 2048

// Locate returns where the bytes of a view lie in the file. It reports false if
// they are not stored as they are, or if HDF5 cannot say where.
func (d *Dataset) Locate(view collective.View) (stored collective.View, ok bool, err error) {
	chunk, grid, _ := d.stored().Grid() // an invalid layout has no chunks
	count, _ := d.stored().Chunks()
	// In the latest format, HDF5 gives other chunks' addresses if a later dimension is the unlimited one.
	unreliable := d.file.access.LatestFormat && d.Max != nil
	if unreliable || d.Filtered() || d.SwapBytes || count == 0 || count > mostLocated {
		return stored, false, nil
	}
	if d.addresses == nil {
		r := request("H5Dget_chunk_info_by_coord", d.id, int64(len(grid)), 0)
		for i := int64(0); i < count && d.Chunk != nil; i++ {
			for dim, place := range coordinates(i, grid) {
				r.Args = append(r.Args, place*chunk[dim])
			}
			r.Args[2]++
		}
		r.Receive = make([]byte, 8*count)
		if _, err = d.call(r); err != nil {
			return stored, false, err
		}
		d.addresses = make([]int64, count)
		_, _ = binary.Decode(r.Receive, binary.NativeEndian, d.addresses) // it is long enough
	}
	if slices.Contains(d.addresses, -1) {
		return stored, false, nil
	}
	return d.locate(view, d.addresses), true, nil
}
