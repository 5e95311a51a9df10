package hdf5

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// op is the helper's enum of that name.
type op int64

const (
	opVersion op = iota
	opOpenFile
	opFlushFile
	opCloseFile
	opCreateDataset
	opOpenDataset
	opCloseDataset
	opSetExtent
	opWrite
	opRead
	opAddresses
	opWriteAttribute
	opReadAttribute
	opDelete
	opCountLinks
)

var callNames = [...]string{
	"H5open", "H5Fopen", "H5Fflush", "H5Fclose", "H5Dcreate", "H5Dopen", "H5Dclose", "H5Dset_extent",
	"H5Dwrite", "H5Dread", "H5Dget_chunk_info_by_coord", "H5Awrite", "H5Aread", "H5Ldelete", "H5Gget_info",
}

// on is a request about the file or dataset that has an id.
func (o op) on(id int64, args ...int64) helper.Request {
	return helper.Request{Op: int64(o), Call: callNames[o], Args: append([]int64{id}, args...)}
}

func flags(all ...bool) (words []int64) {
	for _, on := range all {
		words = append(words, map[bool]int64{true: 1}[on])
	}
	return words
}

// Access is spec.HDF5Access.
type Access struct{ CollectiveMetadata, LatestFormat bool }

// File is an HDF5 file that all ranks have open.
type File struct {
	session  *Session
	name     string
	id       int64
	access   Access
	datasets []*Dataset
}

// OpenFile takes os.O_RDONLY or os.O_RDWR. With os.O_CREATE it makes an empty file.
func (s *Session) OpenFile(path string, mode int, access Access, hints collective.Hints) (*File, error) {
	f, creates := &File{session: s, name: filepath.Base(path), access: access}, mode&os.O_CREATE != 0
	if s.engine.Program.Component == engine.ROMIOGeneric {
		path = "ufs:" + path
	}
	r := opOpenFile.on(0, flags(creates, mode&os.O_RDWR != 0, access.CollectiveMetadata, access.LatestFormat)...)
	if creates {
		r.Call = "H5Fcreate"
	}
	answer, err := f.call(r, append([]string{path}, mpiio.Info(hints)...)...)
	f.id = answer.Value
	return f, err
}

// call does not wait for the other ranks. If it fails on only some, the rest may stay in HDF5 for ever.
func (f *File) call(r helper.Request, texts ...string) (helper.Reply, error) {
	r.File, r.Texts = cmp.Or(r.File, f.name), texts
	return f.session.Call(r)
}

// Flush is H5Fflush.
func (f *File) Flush() error {
	_, err := f.call(opFlushFile.on(f.id))
	return err
}

// Close closes the file's datasets, and then the file.
func (f *File) Close() error {
	for len(f.datasets) > 0 {
		if err := f.datasets[0].Close(); err != nil {
			return err
		}
	}
	_, err := f.call(opCloseFile.on(f.id))
	return err
}

// Delete is H5Ldelete.
func (f *File) Delete(name string) error {
	_, err := f.call(opDelete.on(f.id), name)
	return err
}

// Links counts the members of a group.
func (f *File) Links(group string) (int64, error) {
	answer, err := f.call(opCountLinks.on(f.id), group)
	return answer.Value, err
}

// CreateDataset makes the groups above the dataset too.
func (f *File) CreateDataset(name string, l Layout) (*Dataset, error) {
	if l.Filtered() && !f.session.engine.Filters {
		f.session.Stop(judge.Unmet, "this HDF5 was built without deflate")
	}
	limits := slices.Clone(l.Dims)
	for i, most := range l.Max {
		if most != l.Dims[i] {
			limits[i] = -1
		}
	}
	args := slices.Concat([]int64{l.ElemSize, int64(len(l.Dims))}, l.Dims, limits, flags(l.Chunk != nil), l.Chunk,
		flags(l.Shuffle, l.Deflate, l.Fletcher32, l.SwapBytes, l.NoFill))
	d, _, err := f.dataset(opCreateDataset.on(f.id, args...), name, l)
	return d, err
}

// OpenDataset fails if the dataset does not have the layout's dimensions.
func (f *File) OpenDataset(name string, l Layout) (*Dataset, error) {
	d, dims, err := f.dataset(opOpenDataset.on(f.id), name, l)
	if err == nil && !slices.Equal(dims, l.Dims) {
		err = &agree.Error{Library: true, Text: fmt.Sprintf("H5Dopen(%s) finds the dimensions %v, not %v", d.Name, dims, l.Dims)}
	}
	return d, err
}

func (f *File) dataset(r helper.Request, name string, l Layout) (d *Dataset, dims []int64, err error) {
	d = &Dataset{Layout: l, Name: f.name + ":" + name, file: f}
	f.session.Journal.ByLibrary(d.Name)
	answer, err := d.call(r, name)
	d.id, f.datasets = answer.Value, append(f.datasets, d)
	return d, numbers(answer), err
}

func numbers(answer helper.Reply) (all []int64) {
	for _, text := range answer.Texts {
		n, _ := strconv.ParseInt(text, 10, 64)
		all = append(all, n)
	}
	return all
}
