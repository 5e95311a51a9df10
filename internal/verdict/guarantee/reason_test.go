package guarantee

import (
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestAReasonShowsNoMaskedNumber(t *testing.T) {
	for subject, want := range map[string]string{
		"the N bytes at offset N are no rank's next record": string(report.NotAtomic),
		"a lost update": string(report.NotAtomic) + ": a lost update",
	} {
		if got := forReaders(report.Finding{Kind: report.NotAtomic, Subject: subject}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
