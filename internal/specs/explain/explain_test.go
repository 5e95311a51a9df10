package explain_test

import (
	"strings"
	"testing"

	. "github.com/pfstest/pfstest/internal/specs/explain"
	_ "github.com/pfstest/pfstest/suites"
)

func TestFindTakesIDsAsTyped(t *testing.T) {
	if e, err := Find(" coll-4"); err != nil || !strings.Contains(e[0].String(), "cchunk3") {
		t.Errorf("got %v, %v; want COLL-04", e, err)
	}
	if _, err := Find("COL-04"); err == nil || !strings.Contains(err.Error(), "nearest is COLL-04") {
		t.Errorf("got %v, want the nearest id", err)
	}
}
