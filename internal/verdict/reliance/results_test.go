package reliance

import (
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/report"
)

func TestAKindOfCallNeedsEvidence(t *testing.T) {
	probed := func(capabilities map[string]bool) *Mount {
		return Measured("m", &report.Run{Mount: &report.Mount{Capabilities: capabilities}, Specs: []report.Spec{{ID: "CONS-01", Verdict: report.Pass}}})
	}
	for name, c := range map[string]struct {
		mount *Mount
		want  report.Safety
	}{
		"found by the probe":     {probed(map[string]bool{"flock": true, "mmap": true}), report.Safe},
		"refused":                {probed(map[string]bool{"mmap": false}), report.Unsafe},
		"never probed":           {probed(map[string]bool{"flock": true}), report.NotChecked},
		"promised by a contract": {Promised("m", contract.Contract{}), report.Safe},
	} {
		trace := &report.Trace{Calls: 1, Uses: []string{"flock", "mmap"}}
		if results := Judge(trace, c.mount); trace.Safety != c.want {
			t.Errorf("%s: got %q, want %q, in %+v", name, trace.Safety, c.want, results)
		}
	}
}
