package generate

import (
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
)

// geometry keeps one program's offsets near each other, so that its calls meet, and near boundaries.
type geometry struct {
	// Offsets cluster at a few multiples of unit on each side of anchor.
	unit, anchor int64
	// longest bounds a usual transfer.
	longest int64
	// ragged is the chance that an offset is off its boundary.
	ragged float64
	// limit, if set, replaces the clusters: offsets are then spread evenly up to it.
	limit int64
	// block is the unit in which disk is taken.
	block int64
}

func (b *builder) chooseGeometry() {
	page := b.Page
	b.unit = random.Pick(b, 512, page, page, page, page, page, 16*kiB, 64*kiB, 64*kiB, 128*kiB, miB, b.Block, b.Stripe, kiB<<b.IntN(14))
	b.longest = random.Pick(b, 3*page, 3*page, 32*kiB, 32*kiB, 160*kiB, 160*kiB, 320*kiB, 1200*kiB)
	b.ragged = random.Pick(b, 0, 0.3, 0.6, 0.6, 0.9)
	b.block = max(min(b.Block, b.Disk/64), page)
	switch draw := b.IntN(100); {
	case draw < 50:
	case draw < 60:
		b.anchor = b.Stripe * b.UpTo(16)
	case draw < 85:
		b.anchor = miB << b.IntN(11)
	case draw < 96:
		b.anchor = 1 << (31 + b.IntN(3))
	default:
		b.anchor = 1 << (34 + b.IntN(8))
	}
	for b.anchor > b.reach/2 {
		b.anchor /= 2
	}
	for b.unit > max(b.reach/16, 512) {
		b.unit /= 2
	}
}

// point is an offset at or near a boundary: of the geometry, of the file's data, or its end.
func (b *builder) point(f model.File) int64 {
	point := b.anchor + b.unit*b.Int64N(4)
	switch draw := b.IntN(23); {
	case b.limit > 0 && b.Chance(0.6):
		return b.Int64N(b.limit)
	case draw >= 20 && len(b.touched) > 0:
		return b.near(b.recent(), f)
	case draw < 4 && f.Size > 0:
		point = f.Size
	case draw < 9 && len(f.Content) > 0:
		e := random.Pick(b, f.Content...)
		point = random.Pick(b, e.From, e.To, (e.From+e.To)/2/b.Page*b.Page)
	case draw < 11:
		point = b.anchor
	case draw == 11:
		point = 0
	case b.anchor > 0:
		point -= 2 * b.unit
	}
	return max(point+b.skew(), 0)
}

func (b *builder) skew() int64 {
	if !b.Chance(b.ragged) {
		return 0
	}
	return random.Pick(b, 1, 1, 512, b.Page, b.UpTo(b.Page), b.UpTo(b.Page), b.UpTo(b.unit)) * random.Pick[int64](b, -1, 1)
}

// recent is the range of one of the last changes.
func (b *builder) recent() span {
	return b.touched[len(b.touched)-int(b.UpTo(int64(min(len(b.touched), 4))))]
}

// near is an offset before a range, at either end of it, inside it or after it, or at or past the end of the file.
func (b *builder) near(r span, f model.File) int64 {
	inside, away := b.Between(r.from, r.to), b.UpTo(b.longest)
	return max(random.Pick(b, r.from-away, r.from, inside, inside, r.to, r.to+away, f.Size, f.Size+away), 0)
}

func (b *builder) length() int64 {
	if b.limit > 0 && b.Chance(0.6) {
		return 1 + b.Int64N(b.longest)
	}
	length := random.Pick(b, b.Page, b.Page*b.UpTo(4), b.unit, b.unit*b.UpTo(4), b.longest, b.UpTo(b.longest), b.UpTo(200))
	for length > b.longest {
		length /= 2
	}
	return max(length+b.skew()%b.longest, 1)
}

// extent starts at a point, ends at one, lies across one, runs from one to another, or meets a recent change in some way.
func (b *builder) extent(f model.File) (offset, length int64) {
	offset, length = b.point(f), b.length()
	switch b.IntN(8) {
	case 6, 7:
		if len(b.touched) == 0 {
			break
		}
		r := b.recent()
		if x, y := b.near(r, f), b.near(r, f); x != y && max(x-y, y-x) <= 2*b.longest {
			offset, length = min(x, y), max(x-y, y-x)
		}
	case 0:
		offset -= length
	case 1:
		offset -= random.Pick(b, length/2, b.UpTo(length))
	case 2:
		if end := b.point(f); end != offset && max(end-offset, offset-end) <= b.longest {
			offset, length = min(offset, end), max(end-offset, offset-end)
		}
	}
	return max(offset, 0), length
}

func (b *builder) pageBelow(n int64) int64 { return n / b.Page * b.Page }
func (b *builder) pageAbove(n int64) int64 { return b.pageBelow(n + b.Page - 1) }
