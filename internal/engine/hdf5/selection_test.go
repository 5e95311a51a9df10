package hdf5

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pfstest/pfstest/collective"
)

func box(start, count []int64) []collective.Hyperslab {
	return []collective.Hyperslab{{Start: start, Count: count}}
}

func TestOffsetsOfSelections(t *testing.T) {
	// Rows of 3 elements that may grow to 5, so a row is 10 bytes of a view.
	l := Layout{ElemSize: 2, Dims: []int64{2, 3}, Chunk: []int64{2, 2}, Max: []int64{2, 5}}
	row, column := box([]int64{1, 0}, []int64{1, 3}), box([]int64{0, 1}, []int64{2, 1})
	for _, c := range []struct {
		Selection
		inView, inFile string
	}{
		{Selection{}, "[]", "[]"},
		{Selection{Slabs: row}, "[{10 6}]", "[{204 4} {104 2}]"},
		{Selection{Slabs: slices.Concat(row, column)}, "[{2 2} {10 6}]", "[{202 6} {104 2}]"},
		{Selection{Slabs: row, Minus: column}, "[{10 2} {14 2}]", "[{204 2} {104 2}]"},
		{Selection{Points: [][]int64{{1, 2}, {0, 0}}}, "[{14 2} {0 2}]", "[{104 2} {200 2}]"},
	} {
		view := l.View(c.Selection)
		inView, inFile := fmt.Sprint(slices.Collect(view.Pieces())), fmt.Sprint(slices.Collect(l.locate(view, []int64{200, 100}).Pieces()))
		if inView != c.inView || inFile != c.inFile {
			t.Errorf("%+v: got %s at %s, want %s at %s", c.Selection, inView, inFile, c.inView, c.inFile)
		}
	}
}

func TestAnEmptyDatasetHasNoPlaceInTheFile(t *testing.T) {
	d := Dataset{Layout: Layout{ElemSize: 1, Dims: []int64{0, 3}}, file: &File{}}
	if _, ok, err := d.Locate(collective.View{}); ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}
