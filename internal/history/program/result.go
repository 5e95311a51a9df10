package program

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/pattern"
)

// Result is what one step returned.
type Result struct {
	Errno unix.Errno
	// Value is the bytes read or copied, a size, a position or an attribute. For a
	// listing it is the number of Populate's names, for Getlk 1 if a lock is in the way, and for Fill 1 if it was refused.
	Value int64
	// Runs is what was read, by its position in the step's buffer.
	Runs []Run
	// Names is a listing's other names in order, with any that came twice, or the target of a link.
	Names []string
	// Resumed says that a write was short or interrupted, and was carried on.
	Resumed bool
	// More says that a read was short, and that another call at once got more.
	More bool
	// Cut says that the step, or its later pieces, were left out, so that nothing can be judged.
	Cut bool
}

// BadCount stands in Errno for a count that no transfer may return. It lies above every errno.
const BadCount unix.Errno = 4096

// Equal reports whether two results are the same.
func (r Result) Equal(other Result) bool {
	return r.Errno == other.Errno && r.Cut == other.Cut && r.More == other.More && r.Value == other.Value && slices.Equal(r.Names, other.Names) && slices.EqualFunc(r.Runs, other.Runs, func(a, b Run) bool {
		return a.To == b.To && a.Source == b.Source && bytes.Equal(a.Bytes, b.Bytes)
	})
}

// Source says where bytes came from: at position x, they are byte x+Shift of
// the data of the step with that number, counted from 1. Step 0 is zeros.
type Source struct {
	Step  int
	Shift int64
}

// Run is neighbouring bytes from one source or, if Bytes is set, those very bytes.
type Run struct {
	From, To int64
	Source
	Bytes []byte
}

// Bytes says what each step wrote.
type Bytes interface {
	// At is the byte that a source has at a position.
	At(source Source, position int64) byte
}

// Seen is the byte that was read at a position.
func (r Run) Seen(data Bytes, position int64) byte {
	if r.Bytes != nil {
		return r.Bytes[position-r.From]
	}
	return data.At(r.Source, position)
}

// Data is what the steps of one copy of a program write. Every step has its own
// part of a pattern, so any 16 bytes say which step wrote them, and as which of its bytes.
type Data struct{ Key uint64 }

const (
	writeBits = 29
	// recognised is how many bytes it takes to find their source.
	recognised = 16
	// mostLiteral bounds the bytes of one read that are kept as they are.
	mostLiteral = 64 << 10
)

func (d Data) pattern(source Source) (p pattern.Pattern, shift int64) {
	if source.Step == 0 {
		return pattern.Pattern{}, 0
	}
	index := source.Step - 1
	return pattern.Pattern{Key: d.Key, Number: 1 + index%pattern.MaxNumber}, int64(index/pattern.MaxNumber)<<writeBits + source.Shift
}

// Fill writes into buf what a source has from a position on.
func (d Data) Fill(buf []byte, source Source, position int64) {
	p, shift := d.pattern(source)
	p.Fill(buf, position+shift)
}

// At implements Bytes.
func (d Data) At(source Source, position int64) byte {
	p, shift := d.pattern(source)
	return p.At(position + shift)
}

// Record adds bytes that were read to a result. It loses nothing, unless there are
// more than 64 KiB that it cannot recognise: those after them are only counted.
func (d Data) Record(result *Result, buf []byte) {
	position := result.Value
	result.Value += int64(len(buf))
	literal := 0
	for _, run := range result.Runs {
		literal += len(run.Bytes)
	}
	for len(buf) > 0 && literal < mostLiteral {
		var last *Run
		if n := len(result.Runs); n > 0 {
			last = &result.Runs[n-1]
		}
		n := 0
		if last != nil && last.Bytes == nil {
			n = d.matching(buf, last.Source, position)
		}
		if n == 0 {
			source, found := d.sourceOf(buf, position)
			if found || last == nil || last.Bytes == nil {
				result.Runs = append(result.Runs, Run{From: position, Source: source})
				last = &result.Runs[len(result.Runs)-1]
			}
			if n = 1; !found {
				last.Bytes, literal = append(last.Bytes, buf[0]), literal+1
			}
		}
		buf, position = buf[n:], position+int64(n)
		last.To = position
	}
}

func (d Data) matching(buf []byte, source Source, position int64) int {
	p, shift := d.pattern(source)
	return p.Matching(buf, position+shift)
}

func (d Data) sourceOf(buf []byte, position int64) (Source, bool) {
	if len(buf) < recognised || buf[0]>>4 != buf[recognised-1]>>4 {
		return Source{}, false
	}
	p := pattern.Pattern{Key: d.Key}.Claimed(buf[0])
	if p.Number == 0 {
		return Source{}, p.Matching(buf[:recognised], 0) == recognised
	}
	offset, found := p.Locate(buf, 0)
	step := int(offset>>writeBits)*pattern.MaxNumber + p.Number
	if !found || step > MaxSteps {
		return Source{}, false
	}
	return Source{step, offset%(1<<writeBits) - position}, true
}
