package journal

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/history/pattern"
)

func TestBlameTellsOurBugsFromTheFilesystems(t *testing.T) {
	data := func(number int, offset int64) []byte {
		buf := make([]byte, 1<<20)
		pattern.Pattern{Key: 9, Number: number}.Fill(buf, offset)
		return buf
	}
	sieve := func(w *Writer, found, written int) {
		w.Fetched("f", 0, data(found, 0))
		w.Wrote("f", 0, data(written, 0))
	}
	var epoch uint64
	for _, c := range []struct {
		name string
		act  func(a, b *Writer)
		want int
		ours bool
		text string
	}{
		{"right bytes", func(a, b *Writer) { b.Wrote("/peer/f", 0, data(2, 0)) }, 2, false, "rank 1 handed to the kernel were right"},
		{"never written", func(a, b *Writer) { b.Wrote("g", 0, data(2, 0)) }, 2, true, "no rank handed"},
		{"misplaced", func(a, b *Writer) { a.Wrote("f", 0, data(2, 64)) }, 2, true, "rank 0 handed a wrong byte"},
		{"overwritten later", func(a, b *Writer) { b.Wrote("f", 0, data(2, 0)); epoch++; a.Wrote("f", 0, data(1, 0)) }, 2, true, "rank 0 handed a wrong byte"},
		{"overwriting", func(a, b *Writer) { b.Wrote("f", 0, data(1, 0)); epoch++; a.Wrote("f", 0, data(2, 0)) }, 2, false, "were right"},
		{"hole", func(a, b *Writer) {}, 0, false, "no rank wrote there"},
		{"hole filled", func(a, b *Writer) { a.Wrote("f", 0, data(2, 0)) }, 0, true, "wrong byte"},
		{"truncated", func(a, b *Writer) { a.Wrote("f", 0, data(2, 0)); a.Zeroed("f", 10, 0) }, 0, false, "were right"},
		{"stale bytes sieved back", func(a, b *Writer) { b.Wrote("f", 0, data(2, 0)); epoch++; sieve(a, 1, 1) }, 2, false, "rank 1 handed to the kernel were right"},
		{"sieve spoils a gap", func(a, b *Writer) { b.Wrote("f", 0, data(2, 0)); epoch++; sieve(a, 2, 1) }, 2, true, "rank 0 handed a wrong byte"},
		{"sieve writes its own", func(a, b *Writer) { sieve(a, 1, 2) }, 2, false, "rank 0 handed to the kernel were right"},
		{"renamed", func(a, b *Writer) { b.Untracked("f") }, 2, false, "not recorded"},
		{"read right", func(a, b *Writer) { a.Wrote("f", 0, data(2, 0)); b.RecordReads(true); b.Read("f", 0, data(2, 0)) }, 2, true, "kernel gave rank 1 the right"},
		{"read wrong", func(a, b *Writer) { a.Wrote("f", 0, data(2, 0)); b.RecordReads(true); b.Read("f", 0, data(1, 0)) }, 2, false, "were right"},
	} {
		logs := []*Log{new(Log), new(Log)}
		now := func() uint64 { return epoch }
		c.act(NewWriter(logs[0], 9, now), NewWriter(logs[1], 9, now))
		query := Query{File: "/mnt/f", Epoch: epoch, Offset: 500_000, Want: c.want, ThroughLayer: true}
		var answers []Answer
		for rank, log := range logs {
			if answer, ok := log.Answer(rank, query); ok {
				answers = append(answers, answer)
			}
		}
		if got := Blame(query, answers); got.Ours != c.ours || !strings.Contains(got.Text, c.text) {
			t.Errorf("%s: got %+v, want ours=%v and %q", c.name, got, c.ours, c.text)
		}
	}
}
