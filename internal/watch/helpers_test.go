package watch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/report"
)

const mpich, openMPI = "mpich", "openmpi"

// chunked builds the HDF5 program, whose hangs are diagnosed by stacks.
func chunked(t *testing.T, library string) string {
	t.Helper()
	testenv.NeedProgram(t, "eu-stack", "elfutils")
	return mpitest.Chunked(t, library)
}

// watchJob watches four ranks of a program.
func watchJob(t *testing.T, library, stall string, program ...string) e2e.Result {
	t.Helper()
	words := []string{e2e.Binary(t), "watch", "--stall", stall, "--timeout", "90s", "--failover-wait", "0s", "--", "mpiexec." + library, "-n", "4"}
	return mpitest.Offline(t, slices.Concat(words, program)...).Start(t).Wait()
}

func expectHang(t *testing.T, r e2e.Result, cause report.Cause, certainty report.Certainty, culprits string, texts ...string) {
	t.Helper()
	d := r.Expect(report.ExitHung, texts...).Spec(watch.ID, report.Hang).Diagnosis
	if d.Cause != cause || d.Certainty != certainty || d.Culprits != culprits {
		t.Errorf("got %s, %s, ranks %q; want %s, %s, ranks %q:\n%s", d.Cause, d.Certainty, d.Culprits, cause, certainty, culprits, r.Output)
	}
	if junit := string(r.File("junit.xml")); !strings.Contains(junit, `type="hang"`) {
		t.Errorf("no hang in junit.xml:\n%s", junit)
	}
}
