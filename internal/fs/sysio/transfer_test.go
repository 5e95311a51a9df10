package sysio

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// FUSE cannot return such counts, so the call is replaced. CephFS gave the first.
func TestAnImpossibleCountIsTheFilesystemsFault(t *testing.T) {
	f := &File{path: "data"}
	for _, count := range []int{-2097053, 101} {
		n, err := f.transfer(flight.Change, "pwrite", 0, 100, func(int) (int, error) { return count, nil })
		if n != 0 || judge.OfError(err).Kind != report.Refusal || !strings.Contains(err.Error(), "when asked for 100 bytes") {
			t.Errorf("a count of %d gives %d and %v", count, n, err)
		}
	}
	for _, count := range []int{0, 1, 100} {
		if err := CheckCount(count, 100, nil); err != nil {
			t.Errorf("a count of %d gives %v", count, err)
		}
	}
}
