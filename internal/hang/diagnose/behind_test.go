package diagnose

import (
	"testing"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/report"
)

func TestRanksThatAreOneCollectiveAheadAreNoMismatch(t *testing.T) {
	var scene Scene
	for rank, op := range []flight.Operation{{Call: "exchange", Collective: 15}, {Call: "exchange", Collective: 15}, {Call: "allreduce", Collective: 16}} {
		op.Kind, op.Running = flight.Collective, true
		scene.Ranks = append(scene.Ranks, RankState{Rank: rank, Flight: flight.Snapshot{Ops: []flight.Operation{op}}})
	}
	const want = "the messages for ranks 0-1 in exchange 15 do not arrive, and the other ranks wait in a later collective"
	if got := Hang(scene); got.Cause != report.CauseLink || got.Culprits != "" || got.Summary != want {
		t.Errorf("cause %s, culprits %q: %s", got.Cause, got.Culprits, got.Summary)
	}
}
