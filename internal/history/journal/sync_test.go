package journal

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/history/pattern"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Ranks a and b share a client. Rank r, on another, looks at the first byte at the end of each story.
func TestQualifyTellsWhatALookCrossed(t *testing.T) {
	calls := map[string]Call{"open": OpenedToWrite, "look": OpenedToRead, "sync": Flushed, "close": ClosedAfterWriting, "drop": DroppedCache}
	other := func(crossed judge.Sync) judge.Finding {
		return judge.Finding{Crossed: crossed, Clients: judge.OtherClient}
	}
	for story, want := range map[string]judge.Finding{
		"r.look":                                         {},
		"a.write":                                        other(judge.DuringWrite),
		"a.write | r.look":                               other(judge.AfterWrite),
		"a.write a.sync r.look |":                        other(judge.AfterSync),
		"a.sync a.write | r.look":                        other(judge.AfterWrite),
		"a.write b.sync | r.look":                        other(judge.AfterWrite),
		"a.open a.write | b.sync | r.look":               other(judge.AfterSyncAndOpen),
		"a.open a.write a.close | r.look":                other(judge.AfterCloseAndOpen),
		"a.open a.write a.close b.write | r.look":        other(judge.AfterWrite),
		"a.open a.write | a.sync r.drop | r.look":        other(judge.AfterSyncAndDrop),
		"a.open r.drop | a.write a.sync | r.look":        other(judge.AfterSyncAndOpen),
		"r.open r.write r.close r.look":                  {Crossed: judge.AfterCloseAndOpen, Clients: judge.SameClient},
		"a.open a.write r.write a.close r.sync | r.look": {Crossed: judge.AfterCloseAndOpen, Clients: judge.OtherClient, SharedPage: true},
	} {
		var epoch uint64
		logs := []*Log{new(Log), new(Log), new(Log)}
		for _, step := range strings.Fields(story) {
			rank, call, isCall := strings.Cut(step, ".")
			if !isCall { // a barrier
				epoch++
				continue
			}
			w := NewWriter(logs[strings.Index("abr", rank)], 9, func() uint64 { return epoch })
			if call == "write" {
				w.Wrote("f", 0, []byte{pattern.Pattern{Key: 9, Number: 1}.At(0)})
			} else {
				w.Called("f", calls[call])
			}
		}
		query := Query{File: "f", Reader: 2, Epoch: epoch, Longest: 1}
		NewWriter(logs[0], 9, func() uint64 { return epoch + 1 }).Called("f", Changed) // too late to count
		var answers []Answer
		for rank, log := range logs {
			answer, _ := log.Answer(rank, query)
			answers = append(answers, answer)
		}
		var got judge.Finding
		if Qualify(&got, query, answers, []int{0, 0, 1}); got != want {
			t.Errorf("%s: got %+v, want %+v", story, got, want)
		}
	}
}
