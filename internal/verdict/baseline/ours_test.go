package baseline

import (
	"os"
	"strings"
	"testing"
)

func TestEachOfOurKnownFailuresNamesItsCheck(t *testing.T) {
	text, err := os.ReadFile("../../../ci/known.yaml")
	if err != nil {
		t.Fatal(err)
	}
	known, err := Parse("known.yaml", text)
	if err != nil || len(known) == 0 {
		t.Fatalf("%d entries, %v", len(known), err)
	}
	checks, err := os.ReadFile("../../../ci/confirm")
	if err != nil {
		t.Fatal(err)
	}
	inC, err := os.ReadFile("../../../ci/mpi/confirm.c")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range known {
		source, names, _ := strings.Cut(e.Reason, " ")
		if _, err := os.Stat("../../../" + source); err == nil && strings.HasPrefix(source, "ci/findings/") {
			continue
		}
		for check := range strings.SplitSeq(names, " ") {
			_, unsaved := os.Stat("../../../ci/findings/" + check + ".json")
			confirmed := source == "ci/confirm" && (unsaved == nil || strings.Contains(string(checks), "@check\ndef "+check+"(")) ||
				source == "ci/mpi/confirm.c" && strings.Contains(string(inC), `"`+check+`"`)
			if !confirmed && !strings.HasPrefix(source, "https://") {
				t.Errorf("%s: %s has no check %q", e.Spec, source, check)
			}
		}
		if strings.Contains(e.Spec, "*") {
			t.Errorf("%s would excuse specs that nobody has confirmed", e.Spec)
		}
	}
}
