package pattern

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pfstest/pfstest/report"
)

func TestAnyChangedByteIsFoundAtItsOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Pattern{rapid.Uint64().Draw(t, "key"), rapid.IntRange(0, MaxNumber).Draw(t, "number")}
		offset := rapid.Int64Range(0, 1<<50).Draw(t, "offset")
		data := make([]byte, rapid.IntRange(1, 200).Draw(t, "length"))
		p.Fill(data, offset)
		if wrong, found := p.FirstWrong(data, offset); found {
			t.Fatalf("right data called wrong: %+v", wrong)
		}
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		data[at] ^= rapid.ByteMin(1).Draw(t, "flip")
		if wrong, _ := p.FirstWrong(data, offset); wrong.Offset != offset+int64(at) || wrong.Length != 1 {
			t.Fatalf("got %+v, want 1 byte at %d", wrong, offset+int64(at))
		}
	})
}

func TestWrongDataIsExplained(t *testing.T) {
	const offset = 1<<40 + 3
	want := Pattern{7, 2}
	for found, damage := range map[string]func(part []byte){
		"zeros":                   func(part []byte) { clear(part) },
		"older data (pattern 1)":  func(part []byte) { Pattern{7, 1}.Fill(part, offset+100) },
		"another write's data":    func(part []byte) { Pattern{7, 3}.Fill(part, offset+100) },
		"from offset 12345)":      func(part []byte) { want.Fill(part, 12345) },
		fmt.Sprint(offset + 4196): func(part []byte) { want.Fill(part, offset+4196) },
		"left the buffer":         func(part []byte) { copy(part, bytes.Repeat([]byte{Poison}, len(part))) },
		"no pattern":              func(part []byte) { Pattern{8, 2}.Fill(part, offset+100) },
	} {
		data := make([]byte, 1000)
		want.Fill(data, offset)
		damage(data[100:600])
		wrong, _ := want.FirstWrong(data, offset)
		if !strings.Contains(wrong.Found, found) || wrong.Offset-offset < 100 || wrong.Offset-offset > 102 || wrong.Length < 496 || wrong.Length > 500 {
			t.Errorf("got %+v, want 500 bytes of %q at %d", wrong, found, offset+100)
		}
	}
}

func TestOneWrongByteAmidAnotherPatternIsOneByteOfJunk(t *testing.T) {
	data := make([]byte, 4096)
	Pattern{Key: 7, Number: 1}.Fill(data, 0)
	data[0] ^= 0xff
	if wrong, _ := (Pattern{Key: 7}).FirstWrong(data, 0); wrong.Length != 1 || wrong.Kind != report.Junk || strings.Contains(wrong.Found, "want") {
		t.Errorf("got %+v", wrong)
	}
}
