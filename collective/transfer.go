package collective

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/engine/twophase"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/planted"
)

type direction string

const (
	reading direction = "read"
	writing direction = "write"
)

// WriteAll writes the first v.Size() bytes of buf to the places that v selects,
// and returns that size. Bytes that no rank selects stay as they are. It is
// collective: a rank with nothing to write passes an empty view. After an error,
// any part of the data may have been written.
func (f *File) WriteAll(v View, buf []byte) (int, error) { return f.blocking(writing, v, buf) }

// ReadAll reads the places that v selects into buf. It is collective. As in MPI,
// the end of the file is no error: the count then leaves out the selected bytes
// that lie beyond it, and their places in buf stay as they are.
func (f *File) ReadAll(v View, buf []byte) (int, error) { return f.blocking(reading, v, buf) }

// Write is WriteAll for one rank on its own.
func (f *File) Write(v View, buf []byte) (int, error) { return f.independent(writing, v, buf) }

// Read is ReadAll for one rank on its own.
func (f *File) Read(v View, buf []byte) (int, error) { return f.independent(reading, v, buf) }

func (f *File) independent(d direction, v View, buf []byte) (int, error) {
	if err := f.ready(string(d)); err != nil {
		return 0, err
	}
	if err := f.check(d, v, buf); err != nil {
		return 0, err
	}
	return count(f.alone(d, v.file(), v.buffer(buf)))
}

func (f *File) alone(d direction, view *shape.Node, data *shape.Buffer) (int64, error) {
	defer func(start time.Time) { f.times.IO += time.Since(start) }(time.Now())
	if d == reading {
		return f.access.Read(view, data)
	}
	return view.Size, f.access.Write(view, data)
}

func (f *File) blocking(d direction, v View, buf []byte) (int, error) {
	if err := f.ready(string(d)); err != nil {
		return 0, err
	}
	return f.together(f.group, d, v, buf)
}

func (f *File) together(g *group.Group, d direction, v View, buf []byte) (int, error) {
	name := string(d) + "-all"
	defer f.label(g, name)()
	start := time.Now()
	views, err := compareViews(g, v.file(), f.check(d, v, buf))
	if f.times.Plan += time.Since(start); err != nil {
		return 0, err
	}
	start, before := time.Now(), f.times.IO
	defer func() { f.times.Exchange += time.Since(start) - (f.times.IO - before) }()
	if d == writing && g.Rank() == 0 && f.aggregation.Plan.WorthReserving(views) {
		f.access.Reserve(views.Extent)
	}
	if planted.On && f.meetsPlantedBug(g, d, v, views) {
		buf[0] = 0 // a write loses this byte now, and a read once it is done
		defer clear(buf[:1])
	}
	var n int64
	if !f.access.Atomic && f.aggregation.Plan.Aggregates(d == writing, views) {
		n, err = f.twoPhase(d, twophase.Call{Name: name, Group: g, Extent: views.Extent, View: v.file(), Data: v.buffer(buf)})
	} else {
		n, err = f.alone(d, v.file(), v.buffer(buf))
	}
	return count(n, shareError(g, err))
}

// compareViews compares the ranks' views, or shares the failure of one.
func compareViews(g *group.Group, view *shape.Node, failure error) (views plan.Overview, err error) {
	mine := plan.OutlineOf(view)
	if failure != nil {
		mine.Size = -1
	}
	summary, err := g.Summarise(encoded(mine), func(all []byte) []byte {
		outlines := make([]plan.Outline, g.Size())
		_, _ = binary.Decode(all, binary.LittleEndian, outlines)
		if slices.ContainsFunc(outlines, func(o plan.Outline) bool { return o.Size < 0 }) {
			return nil
		}
		return encoded(plan.Survey(outlines))
	})
	if err != nil {
		return views, err
	}
	if len(summary) == 0 {
		return views, shareError(g, failure)
	}
	_, err = binary.Decode(summary, binary.LittleEndian, &views)
	return views, err
}

func encoded[T plan.Outline | plan.Overview](value T) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, value) // both have a fixed size
	return b
}

func (f *File) twoPhase(d direction, call twophase.Call) (int64, error) {
	defer func(before time.Duration) { f.times.IO += f.aggregation.IO - before }(f.aggregation.IO)
	if d == reading {
		return f.aggregation.Read(call)
	}
	return call.View.Size, f.aggregation.Write(call)
}

// check finds what is wrong with a call's arguments.
func (f *File) check(d direction, v View, buf []byte) error {
	need := shape.View(v).BufferSize()
	mode := f.flags & unix.O_ACCMODE
	switch {
	case v.Err() != nil:
		return v.Err()
	case int64(len(buf)) < need:
		return fmt.Errorf("%w: the view needs %d bytes, and it has %d", io.ErrShortBuffer, need, len(buf))
	case d == reading && mode == unix.O_WRONLY, d == writing && mode == unix.O_RDONLY:
		return &fs.PathError{Op: string(d), Path: f.access.Path, Err: unix.EBADF}
	}
	return nil
}

func (v View) buffer(buf []byte) *shape.Buffer { return &shape.Buffer{Bytes: buf, Layout: v.memory()} }

// count is a transfer's result. After an error it is not known what was moved.
func count(n int64, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return int(n), nil
}
