package explore

import (
	"slices"
	"testing"
)

func TestANameWithManyTraitsFitsAFileAndStaysDistinct(t *testing.T) {
	many := slices.Repeat([]string{"cb-buffer-size"}, 30)
	a, b := cause{sign: sign{"hang", append(many[:30:30], "read")}}, cause{sign: sign{"hang", append(many[:30:30], "write")}}
	if len(a.name()) > 120 || a.name() == b.name() {
		t.Errorf("got %s and %s", a.name(), b.name())
	}
}
