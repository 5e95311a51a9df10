package hdf5

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// request is a call of HDF5 on the file or dataset that has an id.
func request(call string, id int64, args ...int64) helper.Request {
	return helper.NewRequest(call, append([]int64{id}, args...)...)
}

func flags(all ...bool) (words []int64) {
	for _, on := range all {
		words = append(words, mpiio.Flag(on))
	}
	return words
}

// Access is how a file is opened. spec.HDF5Access documents its fields.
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
	f, call := &File{session: s, name: filepath.Base(path), access: access}, "H5Fopen"
	if mode&os.O_CREATE != 0 {
		call = "H5Fcreate"
	}
	r := request(call, 0, flags(mode&os.O_RDWR != 0, access.CollectiveMetadata, access.LatestFormat)...)
	answer, err := f.call(r, append([]string{s.Program.FileName(path)}, mpiio.Info(hints)...)...)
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
	_, err := f.call(request("H5Fflush", f.id))
	return err
}

// Close closes the file's datasets, and then the file.
func (f *File) Close() error {
	for len(f.datasets) > 0 {
		if err := f.datasets[0].Close(); err != nil {
			return err
		}
	}
	_, err := f.call(request("H5Fclose", f.id))
	return err
}

// Delete is H5Ldelete.
func (f *File) Delete(name string) error {
	_, err := f.call(request("H5Ldelete", f.id), name)
	return err
}

// Links counts the members of a group.
func (f *File) Links(group string) (int64, error) {
	answer, err := f.call(request("H5Gget_info", f.id), group)
	return answer.Value, err
}

// CreateDataset makes the groups above the dataset too.
func (f *File) CreateDataset(name string, l Layout) (*Dataset, error) {
	if l.Filtered() && !f.session.Player.Abilities().Has(dataset.Deflate.Setting()) {
		f.session.Stop(judge.Unmet, "this HDF5 was built without deflate, or HDF5_MPI_OPT_TYPES is set")
	}
	limits := slices.Clone(l.Dims)
	for i, most := range l.Max {
		if most != l.Dims[i] {
			limits[i] = -1
		}
	}
	args := slices.Concat([]int64{l.ElemSize, int64(len(l.Dims))}, l.Dims, limits, flags(l.Chunk != nil), l.Chunk,
		flags(l.Shuffle, l.Deflate, l.Fletcher32, l.SwapBytes, l.NoFill))
	d, _, err := f.dataset(request("H5Dcreate", f.id, args...), name, l)
	return d, err
}

// OpenDataset fails if the dataset does not have the layout's dimensions.
func (f *File) OpenDataset(name string, l Layout) (*Dataset, error) {
	d, dims, err := f.dataset(request("H5Dopen", f.id), name, l)
	if err == nil && !slices.Equal(dims, l.Dims) {
		err = &agree.Error{Library: true, Text: fmt.Sprintf("H5Dopen(%s) finds the dimensions %v, not %v", d.Name, dims, l.Dims)}
	}
	return d, err
}

func (f *File) dataset(r helper.Request, name string, l Layout) (d *Dataset, dims []int64, err error) {
	d = &Dataset{Layout: l, Name: f.name + ":" + name, file: f}
	f.session.journal.ByLibrary(d.Name)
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
