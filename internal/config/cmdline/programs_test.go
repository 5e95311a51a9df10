package cmdline

import (
	"strings"
	"testing"
)

func TestProgramOf(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/mpiexec -n 4 ./t_mpi -v":                                    "t_mpi",
		"mpirun --mca io ompio -x A --host a,b --oversubscribe -np 2 t_mpi":   "t_mpi",
		"/bin/sh /opt/mpirun -genv A b -genv C=/d -f hosts python3 -u run.py": "run.py",
		"srun -N2 -p debug --mpi=pmix /opt/pfstest watch-rank env A=/b app":   "app",
		"mpiexec sh -c ./app": "sh",
	} {
		if got := ProgramOf(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
