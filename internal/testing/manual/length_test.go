package manual

import (
	"path"
	"strings"
	"testing"
)

// An admin should be able to read the guides in an hour. Words are counted as by wc.
func TestTheManualStaysShort(t *testing.T) {
	const mostInGuides, mostByHand = 9000, 22000
	inGuides, byHand := 0, 0
	for _, name := range sources(t) {
		if path.Ext(name) != ".md" {
			continue
		}
		written, _, _ := strings.Cut(read(t, name), "<!-- Generated")
		words := len(strings.Fields(written))
		if byHand += words; path.Dir(name) == "docs/guides" {
			inGuides += words
		}
	}
	t.Logf("%d words are written by hand, and %d of those are in the guides", byHand, inGuides)
	if inGuides == 0 || inGuides >= mostInGuides || byHand >= mostByHand {
		t.Errorf("the limits are %d and %d", mostByHand, mostInGuides)
	}
}
