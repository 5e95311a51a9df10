package judge

import (
	"strings"
	"testing"
)

func TestInCommon(t *testing.T) {
	for failures, want := range map[string]string{
		"a b,b c,b b": "All 3 failures involve b",
		"a b,b,b c,c": "3 of the 4 failures involve b",
		"a b,a b":     "",
		"a,a,b":       "",
		"a,a,,":       "",
		"a":           "",
	} {
		var parties [][]string
		for failure := range strings.SplitSeq(failures, ",") {
			parties = append(parties, strings.Fields(failure))
		}
		if got := InCommon(parties); got != want {
			t.Errorf("%s: got %q, want %q", failures, got, want)
		}
	}
}
