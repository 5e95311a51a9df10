package knownbugs

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestFindingsAreMatchedByReleaseAndComponent(t *testing.T) {
	const nothing = "matches no report"
	for _, c := range []struct{ version, component, features, want string }{
		{"Open MPI v4.1.4", "ompio", "MPIIO-08 fail", "12952 (a seek from the end stops at the size of one copy of the view); fixed in Open MPI 4.1.8"},
		{"Open MPI v4.0.2", "ompio", "MPIIO-08 fail", "fixed in Open MPI 4.1.8"},
		{"Open MPI v4.1.8", "ompio", "MPIIO-08 fail", nothing},
		{"Open MPI v5.0.3rc1", "ompio", "MPIIO-08 fail", "fixed in Open MPI 5.0.7"},
		{"Open MPI v5.0.11", "ompio", "MPIIO-08 fail", nothing},
		{"Open MPI v6.0.0", "ompio", "MPIIO-08 fail", nothing},
		{"Open MPI v4.1.4", "romio", "MPIIO-08 fail", nothing},
		{"Open MPI v4.1.4", "ompio", "MPIIO-08 hang", nothing},
		{"Open MPI v4.0.2", "ompio", "COLL-14 fail", nothing},
		{"MPICH 4.0.2", "romio", "COLL-15 fail", "fixed in MPICH 4.1"},
		{"MPICH 4.1", "romio", "COLL-15 fail", nothing},
		{"Intel(R) MPI Library 2021.17 for Linux* OS", "romio", "MPIIO-14 hang", "6585 (an aggregator whose read fails leaves the other ranks waiting); no release"},
		{"Open MPI v4.1.4", "ompio", "wrong-position from-end get-position seek view", "12952"},
		{"Open MPI v5.0.11", "romio", "crash collective nonblocking write", "9432"},
		{"MPICH 5.0.2", "romio", "crash collective nonblocking write", nothing},
		{"a library with no version", "", "COLL-15 fail", nothing},
	} {
		got := Fact(report.Library{Version: c.version, Component: c.component}, strings.Fields(c.features)...)
		if !strings.Contains(got.Text, c.want) {
			t.Errorf("%s under %s %s: got %q, want %q", c.features, c.version, c.component, got.Text, c.want)
		}
	}
}
