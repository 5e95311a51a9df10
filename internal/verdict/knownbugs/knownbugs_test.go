package knownbugs

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

const nothing = "matches no report"

func upstream(result report.Spec) string {
	if len(result.Facts) == 0 || result.Facts[0].Label != "upstream" {
		return "no line"
	}
	return result.Facts[0].Text
}

func TestSpecsAreMatchedByReleaseComponentAndSignature(t *testing.T) {
	const seekEnd = seek + "the end"
	for _, c := range []struct{ version, component, id, signature, want string }{
		{"Open MPI v4.1.4", "ompio", "MPIIO-08", seekEnd, "12952 (a seek from the end stops at the size of one copy of the view); fixed in Open MPI 4.1.8"},
		{"Open MPI v4.0.2", "ompio", "MPIIO-08", seekEnd, "fixed in Open MPI 4.1.8"},
		{"Open MPI v4.1.8", "ompio", "MPIIO-08", seekEnd, nothing},
		{"Open MPI v5.0.3rc1", "ompio", "MPIIO-08", seekEnd, "fixed in Open MPI 5.0.7"},
		{"Open MPI v5.0.11", "ompio", "MPIIO-08", seekEnd, nothing},
		{"Open MPI v6.0.0", "ompio", "MPIIO-08", seekEnd, nothing},
		{"Open MPI v4.1.4", "romio", "MPIIO-08", seekEnd, nothing},
		{"Open MPI v4.1.4", "ompio", "MPIIO-08", seek + "the start", nothing},
		{"Open MPI v4.0.2", "ompio", "COLL-14", "zeros for data", nothing},
		{"MPICH 4.0.2", "romio", "COLL-15", fullCount + ", in a file of N bytes", "fixed in MPICH 4.1"},
		{"MPICH 4.0.2", "romio", "COLL-15", "junk", nothing},
		{"MPICH 4.1", "romio", "COLL-15", fullCount, nothing},
		{"Intel(R) MPI Library 2021.17 for Linux* OS", "romio", "MPIIO-14", "no progress: library, in MPI_File_read_at_all", "6585 (an aggregator whose read fails leaves the other ranks waiting); no release"},
		{"a library with no version", "", "COLL-15", fullCount, nothing},
	} {
		result := report.Spec{ID: c.id, Signature: c.signature, AtFault: "library"}
		if Cite(&result, false, report.Library{Version: c.version, Component: c.component}); !strings.Contains(upstream(result), c.want) {
			t.Errorf("%+v: got %q", c, upstream(result))
		}
	}
}

func TestProgramsAreMatchedByAllThatTheyNeed(t *testing.T) {
	for _, c := range []struct{ version, component, layer, features, want string }{
		{"Open MPI v4.1.4", "ompio", "library", "wrong-position from-end get-position seek view", "12952"},
		{"Open MPI v4.1.4", "ompio", "library", "wrong-position file-gaps from-end get-position seek view", "no line"},
		{"Open MPI v4.1.4", "ompio", "filesystem", "wrong-position from-end get-position seek view", "no line"},
		{"Open MPI v4.1.4", "ompio", "undecided", "wrong-position from-end get-position seek view", "no line"},
		{"Open MPI v4.0.1", "ompio", "library", "wrong-file atomic race ranks write", "fixed in Open MPI 5.0.0"},
		{"Open MPI v4.0.1", "ompio", "library", "wrong-file atomic collective race ranks write", nothing},
		{"Open MPI v5.0.11", "romio", "library", "crash collective nonblocking write", "9432"},
		{"MPICH 5.0.2", "romio", "library", "crash collective nonblocking write", nothing},
	} {
		result, features := report.Spec{AtFault: c.layer}, strings.Fields(c.features)
		result.Generated = &report.Generated{Symptom: features[0], Traits: features[1:]}
		Cite(&result, false, report.Library{Version: c.version, Component: c.component})
		if !strings.Contains(upstream(result), c.want) {
			t.Errorf("%+v: got %q", c, upstream(result))
		}
	}
}
