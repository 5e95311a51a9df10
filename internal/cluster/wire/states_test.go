package wire

import (
	"reflect"
	"testing"

	"github.com/pfstest/pfstest/internal/hang/flight"
)

func TestStatesShareADecoderAndKeepTheirBytes(t *testing.T) {
	for rank := range 3 {
		sent := Inspected{Job: 1, Ranks: RankStates{{Rank: rank, Flight: flight.Snapshot{Ops: []flight.Operation{{File: "not \xff UTF-8"}}}}}}
		if got, err := Unpack[Inspected](Pack(sent)); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v and %v, want %+v", got, err, sent)
		}
	}
	if len(states.decoders) != 1 {
		t.Errorf("%d decoders for one build", len(states.decoders))
	}
}
