package trace

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
)

func (l *Log) add(r Record, text string) {
	if r.Op >= Start {
		r.A = int64(len(text))
	}
	l.Data = append(l.Data, unsafe.Slice((*byte)(unsafe.Pointer(&r)), RecordSize)...)
	l.Data = append(l.Data, append([]byte(text), make([]byte, (r.slots()-1)*RecordSize)...)[:(r.slots()-1)*RecordSize]...)
}

// A killed process leaves records out, and any process could write over the log.
func TestNoOrderOfRecordsBreaksTheCheck(t *testing.T) {
	paths := []string{"", "a", "b", "a/b", "a\x00b", "b\x00a/b", "a\x00a", "a\x00", "/bin/sh"}
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		logs := []*Log{{Node: "n1"}, {Node: "n2", Skew: 5, Cut: seed%7 == 0}}
		for i := range 300 {
			r := Record{
				End: int64(i*10 + random.IntN(30)), A: random.Int64N(5) - 1, B: random.Int64N(33) - 1, PID: random.Int32N(3), FD: random.Int32N(3),
				Op: Op(random.IntN(int(List) + 2)), Flags: Flags(random.Uint32() & random.Uint32()),
			}
			if r.Op <= Wait || r.Op == Start || r.Op == Spawn {
				r.B %= 4
			}
			logs[random.IntN(2)].add(r, paths[random.IntN(len(paths))])
		}
		if got := Check(logs, Options{}); got.Calls > 300 {
			t.Fatalf("seed %d: %d calls", seed, got.Calls)
		}
	}
}

// The second node's clock is a millisecond behind what its offset says, so its receive seems to come before the send.
func TestAMessageOrdersNodesWhoseClocksDisagree(t *testing.T) {
	const ms = int64(time.Millisecond)
	logs := []*Log{{Node: "n1"}, {Node: "n2", Offset: time.Hour, Skew: time.Millisecond}}
	for rank, records := range [][]Record{
		{{Op: Start}, {Op: MPIStart, B: 2}, {Op: Open, FD: 3, B: Writable}, {Op: Write, FD: 3, B: 8}, {Op: MPISend, B: 1}},
		{{Op: Start}, {Op: MPIStart, A: 1, B: 2}, {Op: Open, FD: 3}, {Op: MPIReceive, B: 1}, {Op: Read, FD: 3, B: 8}},
	} {
		for i, r := range records {
			r.End, r.PID = int64(2*time.Hour)+int64(i)*ms/10-int64(rank)*(ms+int64(time.Hour)), 1
			logs[rank].add(r, "f")
		}
	}
	if got := Check(logs, Options{}); got.Races != nil || got.Unseen != nil || len(got.Needs) != 1 || got.Needs[0].Guarantee != "write-at-once" || !got.Needs[0].Crossed {
		t.Errorf("got %+v", got)
	}
}

func TestLogsWithMoreRecordsThanRefsCanNumberAreNotChecked(t *testing.T) {
	const size = 64 << 20
	logs := slices.Repeat([]*Log{{Data: make([]byte, size)}}, MostBytes/size+1)
	if got := Check(logs, Options{}); len(got.Unseen) != 1 || !strings.Contains(got.Unseen[0], "--trace-limit") {
		t.Errorf("got %+v", got)
	}
}
