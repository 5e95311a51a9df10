package mpiio

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
)

// SetView is MPI_File_set_view.
func (f *File) SetView(view collective.Tiling) error {
	if err := view.Range(0, 0).Err(); err != nil {
		return err
	}
	f.view = view
	inFile := f.element().datatype()
	if tile := shape.View(view.Tile).File(); tile.Size > 0 {
		inFile = f.element().tile(tile, view.Extent)
	}
	_, err := f.together(f.viewRequest(view.Displacement, inFile))
	return err
}

func (f *File) element() element { return element(cmp.Or(f.view.Element, 1)) }

func (f *File) viewRequest(displacement int64, inFile *datatype.Type) helper.Request {
	f.inFile = abridge(inFile)
	return SetView.With(inFile.AppendWords(f.element().datatype().AppendWords([]int64{displacement, 0}))...)
}

func abridge(t *datatype.Type) string { return words.Cut(t.String(), 300) }

// transfer is a routine that the helper has started, and keeps under a number.
type transfer struct {
	file           *File
	routine        engine.Routine
	number         int64
	buf            []byte
	offset, length int64 // of the data in the file, in bytes
}

// Start calls the routine with the view's elementary type as the buffer's type.
func (f *File) Start(routine engine.Routine, offset int64, buf []byte) engine.Transfer {
	t := &transfer{file: f, routine: routine, buf: buf, length: int64(len(buf))}
	if routine.Explicit() {
		t.offset, _ = f.view.Range(offset, int64(f.element())).Extent()
	}
	err := cmp.Or(f.view.Range(0, t.length).Err(), f.load(buf, f.element().datatype()))
	if err == nil {
		err = t.start(offset, t.length/int64(f.element()))
	}
	if err != nil {
		return engine.Finished(0, err)
	}
	return t
}

// load hands the helper the buffer and its type. A read's buffer goes too, so
// that bytes which the library does not touch come back as they were.
func (f *File) load(buf []byte, inMemory *datatype.Type) error {
	load := Load.With(inMemory.AppendWords([]int64{f.session.transfers.next(), int64(len(buf)), 0, received, 0})...)
	load.Send, f.inMemory = buf, abridge(inMemory)
	_, err := f.call(load)
	return err
}

func (t *transfer) start(offset, count int64) error {
	t.number = t.file.session.transfers.take() // the one that was loaded
	_, err := t.call(Start.With(t.number, offset, count), "MPI_File_"+string(t.routine))
	if errors.Is(err, unix.ENOSYS) {
		t.file.session.Stop(judge.Unmet, err.Error())
	}
	if err != nil {
		t.release()
	}
	return err
}

func (t *transfer) release() {
	_, _ = t.file.call(Release.With(1, t.number))
	t.file.session.transfers.free(t.number)
}

func (t *transfer) call(r helper.Request, name string) (helper.Reply, error) {
	r.Call, r.Texts, r.Offset, r.Length = name, []string{name}, t.offset, t.length
	return t.file.call(r)
}

func (t *transfer) Wait() (int, error) {
	defer t.release()
	var answer helper.Reply
	var err error
	if t.routine.NonBlocking() {
		_, err = t.call(Wait.With(waitEach, t.number), string(Wait))
	} else if t.routine.Split() {
		_, err = t.call(End.With(t.number), "MPI_File_"+strings.TrimSuffix(string(t.routine), "begin")+"end")
	}
	if err == nil {
		answer, err = t.call(Count.With(t.number, countBytes), string(Count))
	}
	if err == nil && !t.routine.Writes() {
		store := Store.With(t.number, 0, int64(len(t.buf)))
		store.Receive = t.buf
		_, err = t.file.call(store)
	}
	if n := answer.Value; err == nil && (n < 0 || n > t.length) {
		return 0, &agree.Error{Library: true, Text: fmt.Sprintf("MPI_File_%s(%s) counts %d bytes, of %d", t.routine, t.file.name, n, t.length)}
	}
	return int(answer.Value), err
}

// SeekPointer is MPI_File_seek or MPI_File_seek_shared.
func (f *File) SeekPointer(shared bool, offset int64, whence int) error {
	if shared {
		return f.change(SeekShared, offset, int64(whence))
	}
	_, err := f.ask(Seek, offset, int64(whence))
	return err
}

// Position is MPI_File_get_position or MPI_File_get_position_shared.
func (f *File) Position(shared bool) (int64, error) {
	if shared {
		return f.ask(GetPositionShared)
	}
	return f.ask(GetPosition)
}

// ByteOffset is MPI_File_get_byte_offset.
func (f *File) ByteOffset(offset int64) (int64, error) { return f.ask(GetByteOffset, offset) }

// InjectErrors has the helper swap the library's descriptors of the file.
func (f *File) InjectErrors(writes bool) (stop func() error, err error) {
	inject := injectErrors.With(Flag(writes))
	inject.Texts = []string{f.path}
	_, err = f.call(inject)
	return func() error {
		_, err := f.ask(stopErrors)
		return err
	}, err
}
