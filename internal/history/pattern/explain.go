package pattern

import (
	"encoding/binary"
	"fmt"

	"github.com/pfstest/pfstest/report"
)

// Wrong is a run of bytes that differ from a pattern in one way.
type Wrong struct {
	Offset, Length int64
	Kind           report.Kind
	Found          string
}

// Unread is what is found where the poison is still in the buffer.
const Unread = "nothing: the read left the buffer as it was"

// sure is how many bytes must agree before they count as more than chance.
const sure = 16

// FirstWrong finds and explains the first bytes of data that are not the
// pattern's from offset on.
func (p Pattern) FirstWrong(data []byte, offset int64) (Wrong, bool) {
	right := p.Matching(data, offset)
	if right == len(data) {
		return Wrong{}, false
	}
	data, offset = data[right:], offset+int64(right)
	// Another pattern's run ends by itself, which keeps the cost linear when short runs alternate.
	start := data[:p.wrongLength(data[:min(len(data), 2*sure)], offset)]
	if _, kind, found := p.identify(start, offset); kind != report.Junk {
		return Wrong{offset, int64(p.Claimed(data[0]).Matching(data, offset)), kind, found}, true
	}
	data = data[:p.wrongLength(data, offset)]
	length, kind, found := p.identify(data, offset)
	return Wrong{offset, int64(length), kind, found}, true
}

// wrongLength passes over short agreements, which misplaced data has by chance.
func (p Pattern) wrongLength(data []byte, offset int64) int {
	for i := 0; i < len(data); i++ {
		ahead := data[i:min(i+8, len(data))]
		if p.Matching(ahead, offset+int64(i)) == len(ahead) {
			return i
		}
	}
	return len(data)
}

func (p Pattern) identify(data []byte, offset int64) (length int, kind report.Kind, found string) {
	enough := min(len(data), sure)
	poisoned := 0
	for poisoned < len(data) && data[poisoned] == Poison {
		poisoned++
	}
	if poisoned >= enough {
		return poisoned, report.Junk, Unread
	}
	other := p.Claimed(data[0])
	// Pieces of two patterns may alternate, so a run of any length counts if another follows it.
	if n := other.Matching(data, offset); n >= enough || n > 0 && other != p && p.inPlace(data[:enough], offset) {
		kind, found = p.describe(other)
		return n, kind, found
	}
	if source, ok := other.Locate(data, offset); ok {
		return other.Matching(data, source), report.Junk, fmt.Sprintf("another offset's data (pattern %d, from offset %d)", other.Number, source)
	}
	want := fmt.Sprintf(", want %#02x", p.At(offset))
	if p.Number == 0 { // a hole, or data that may be of any pattern
		want = ""
	}
	return p.junkLength(data, offset), report.Junk, fmt.Sprintf("data of no pattern (first byte %#02x%s)", data[0], want)
}

// junkLength ends where the data is in place in some pattern.
func (p Pattern) junkLength(data []byte, offset int64) int {
	for i := 1; i+sure <= len(data); i++ {
		if p.Claimed(data[i]).Matching(data[i:i+sure], offset+int64(i)) == sure {
			return i
		}
	}
	return len(data)
}

// inPlace reports whether every byte is right for its offset in some pattern, up to where the read ended.
func (p Pattern) inPlace(data []byte, offset int64) bool {
	for len(data) > 0 && data[len(data)-1] == Poison {
		data = data[:len(data)-1]
	}
	for i, b := range data {
		if p.Claimed(b).At(offset+int64(i)) != b {
			return false
		}
	}
	return true
}

func (p Pattern) describe(other Pattern) (report.Kind, string) {
	switch {
	case other.Number == 0:
		return report.ZerosForData, "zeros"
	case other.Number < p.Number || p.Number == 0:
		return report.OlderData, fmt.Sprintf("older data (pattern %d)", other.Number)
	}
	return report.OtherData, fmt.Sprintf("another write's data (pattern %d)", other.Number)
}

// Locate finds the offset at which the pattern holds data's first bytes. It
// looks near the given one and in the first 32 GiB, where cut offsets land.
func (p Pattern) Locate(data []byte, near int64) (source int64, ok bool) {
	if len(data) < sure || p.Number == 0 {
		return 0, false
	}
	high := uint64(near) >> 35
	for _, high := range []uint64{high, 0, high + 1, high - 1} {
		for skew := range 8 {
			source := int64(p.indexOf(binary.LittleEndian.Uint64(data[skew:]), high)*8) - int64(skew)
			if source >= 0 && p.Matching(data[:sure], source) == sure {
				return source, true
			}
		}
	}
	return 0, false
}
