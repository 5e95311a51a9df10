package suites

import (
	"fmt"
	"os"

	. "github.com/pfstest/pfstest/spec"
)

// An hdf5Script is a dataset and the writes to it. After each write the file is
// closed and opened again, and the dataset is compared with a model.
type hdf5Script struct {
	layout HDF5Layout
	access HDF5Access
	writes []hdf5Write
}

type hdf5Write struct {
	extent   []int64 // is set first, unless it is nil
	selected elements
	how      HDF5Transfer
}

func (s hdf5Script) run(r *Rank, name string) { r.Case(name, func() { s.play(r, name) }) }

func (s hdf5Script) play(r *Rank, step string) {
	name, m := freshName()+".h5", newModel(s.layout)
	r.Step("%s: create", step)
	f := r.OpenHDF5(name, os.O_RDWR|os.O_CREATE, s.access)
	d := f.Create("grid", s.layout)
	reopen := func() {
		f.Close()
		f = r.OpenHDF5(name, os.O_RDWR, s.access)
		d = f.Open("grid", m.HDF5Layout)
	}
	for i, w := range s.writes {
		if w.extent != nil {
			r.Step("%s: set the extent to %v", step, w.extent)
			d.SetExtent(w.extent)
			cut := w.extent[0] < m.Dims[0]
			if m.resize(w.extent); cut { // H5-09 shows why
				reopen()
			}
		}
		mine, p := w.selected(r.ID()), r.FreshPattern()
		writing := fmt.Sprintf("write %d of %s, with %s", i+1, step, w.how)
		r.Step("%s", writing)
		d.Fill(mine, p, w.how)
		m.write(r, w.selected, p)
		reopen()

		r.Step("check after %s", writing)
		m.check(r, d)
	}
	f.Close()
	r.Remove(name)
}
