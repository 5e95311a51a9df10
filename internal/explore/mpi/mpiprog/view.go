package mpiprog

import (
	"errors"
	"slices"
	"sort"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// view is one rank's view of the file.
type view struct {
	displacement    int64
	etype, filetype *datatype.Type
	etypeSize       int64
	tile            datatype.Map
	before          []int64 // the bytes of data that come before each of the tile's pieces
	overlapping     bool
}

var byteType = datatype.Named(datatype.Byte)

// newView checks the standard's rules for etypes and filetypes.
func newView(displacement int64, etype, filetype *datatype.Type) (*view, error) {
	unit, err := etype.Map()
	if err != nil {
		return nil, err
	}
	v := &view{displacement: displacement, etype: etype, filetype: filetype, etypeSize: unit.Size}
	if v.tile, err = filetype.Map(); err != nil {
		return nil, err
	}
	switch {
	case displacement < 0:
		return nil, errors.New("a displacement is negative")
	case etype.Element() == nil || unit.Size == 0 || !unit.Clear() || unit.Lower() != 0 || unit.Pieces[0].Offset != 0 ||
		!datatype.Ascending(unit.Pieces, 0) || datatype.Span(unit.Pieces).Length > unit.Extent():
		return nil, errors.New("an etype must have one kind of element, start at 0 and ascend within its extent")
	case !madeOf(filetype, etype):
		return nil, errors.New("a filetype is not made of its etype")
	case v.tile.Size == 0:
		return v, nil
	case !v.tile.Clear() || v.tile.Lower() < 0 || v.tile.Pieces[0].Offset < 0 || v.tile.Extent() == 0:
		return nil, errors.New("a filetype needs a clear extent and no negative displacement")
	}
	// With each etype filled in, what is left are the filetype's own holes.
	filled, err := filetype.Replace(etype, byteType.Times(unit.Extent())).Map()
	if err != nil {
		return nil, err
	}
	uneven := func(p datatype.Piece) bool { return p.Offset%unit.Extent() != 0 || p.Length%unit.Extent() != 0 }
	if uneven(datatype.Piece{Offset: v.tile.Lower(), Length: v.tile.Extent()}) || slices.ContainsFunc(filled.Pieces, uneven) {
		return nil, errors.New("a hole in a filetype is no multiple of the etype's extent")
	}
	pieces := append(slices.Clip(v.tile.Pieces), datatype.Piece{Offset: v.tile.Pieces[0].Offset + v.tile.Extent()})
	// Displacements need not be distinct, so an element may be selected twice running.
	if v.overlapping = !datatype.Ascending(pieces, 0); !datatype.Ascending(pieces, etype.Width()) {
		return nil, errors.New("a filetype's displacements decrease")
	}
	var sum int64
	for _, p := range v.tile.Pieces {
		v.before, sum = append(v.before, sum), sum+p.Length
	}
	return v, nil
}

func madeOf(t, etype *datatype.Type) bool {
	return t.Equal(etype) || !t.Predefined() && !slices.ContainsFunc(t.Of, func(part *datatype.Type) bool { return !madeOf(part, etype) })
}

func (v *view) same(other *view) bool {
	return v.displacement == other.displacement && v.etype.Equal(other.etype) && v.filetype.Equal(other.filetype)
}

// dense reports that the view has no holes.
func (v *view) dense() bool { return len(v.tile.Pieces) == 1 && v.tile.Size == v.tile.Extent() }

// from returns the range of the file that holds byte n of the view's data, up to the end of its piece.
func (v *view) from(n int64) datatype.Piece {
	tile, inTile := n/v.tile.Size, n%v.tile.Size
	i := sort.Search(len(v.before), func(i int) bool { return v.before[i] > inTile }) - 1
	p, inPiece := v.tile.Pieces[i], inTile-v.before[i]
	if v.dense() {
		p.Length = endless
	}
	return datatype.Piece{Offset: v.displacement + tile*v.tile.Extent() + p.Offset + inPiece, Length: p.Length - inPiece}
}

// reaches reports whether a position is one that the view has, within the model's limits.
func (v *view) reaches(position int64) bool {
	if v.tile.Size == 0 {
		return position == 0
	}
	return position >= 0 && float64(position)*float64(v.etypeSize)/float64(v.tile.Size)*float64(v.tile.Extent()) < datatype.MaxOffset
}

// locate lists the pieces of the file that hold so many bytes from a position on.
func (v *view) locate(position, length int64) (pieces []datatype.Piece, err error) {
	if !v.reaches(position) || !v.reaches(position+length/v.etypeSize) {
		return nil, errors.New("an access is outside its view")
	}
	for n, steps := position*v.etypeSize, 0; length > 0; steps++ {
		if steps > datatype.MaxPieces {
			return nil, errors.New("an access has too many pieces")
		}
		p := v.from(n)
		p.Length = min(p.Length, length)
		pieces, n, length = datatype.AppendPiece(pieces, p), n+p.Length, length-p.Length
	}
	return pieces, nil
}

// end is the position of the first etype that starts after the last byte of the file.
func (v *view) end(size int64) int64 {
	most := (size/v.tile.Extent() + 1) * (v.tile.Size / v.etypeSize)
	return int64(sort.Search(int(most), func(position int) bool { return v.from(int64(position)*v.etypeSize).Offset >= size }))
}
