package diagnose

import (
	"testing"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/report"
)

func TestWaitingForMessagesIsNoMismatchAndNeedsABadLinkToBeALostOne(t *testing.T) {
	exchange, next := flight.Operation{Call: "exchange", Collective: 15}, flight.Operation{Call: "allreduce", Collective: 16}
	for want, ops := range map[string][]flight.Operation{
		"the messages for ranks 0-1 in exchange 15 do not arrive, and the other ranks wait in a later collective": {exchange, exchange, next},
		"every rank is in exchange 15, and its messages do not arrive":                                            {exchange, exchange},
	} {
		var scene Scene
		for rank, op := range ops {
			op.Kind, op.Running = flight.Collective, true
			scene.Ranks = append(scene.Ranks, RankState{Rank: rank, Flight: flight.Snapshot{Ops: []flight.Operation{op}}})
		}
		if got := Hang(scene); got.Cause != report.CauseMessages || got.Culprits != "" || got.Summary != want {
			t.Errorf("cause %s, culprits %q: %s", got.Cause, got.Culprits, got.Summary)
		}
		scene.BadLinks = []string{"the link from n1 to n2 carries nothing"}
		if got := Hang(scene); got.Cause != report.CauseLink {
			t.Errorf("with a bad link: cause %s: %s", got.Cause, got.Summary)
		}
	}
}
