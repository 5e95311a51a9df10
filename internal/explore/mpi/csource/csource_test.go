package csource

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

func TestEveryKindOfReproducerCompilesWithNoWarning(t *testing.T) {
	compiler, dir := testenv.NeedProgram(t, "mpicc.mpich", "libmpich-dev"), t.TempDir()
	g := generate.New(1, generate.Limits{Disk: 1 << 20, Memory: 1 << 20, FileSize: 1 << 40, LargeCounts: true, Atomic: true, External32: true})
	args, seen := []string{"-Wall", "-Werror", "-c"}, map[string]bool{}
	for i := range 400 {
		plan := g.Program([]generate.Theme{generate.Mixed, generate.Calls, generate.Failing}[i%3], 1+i%4)
		r := Reproducer{Plan: plan, Name: "test", Tries: 1, Environment: []string{"ROMIO_HINTS=a\"??/\n"}, Prefix: []string{"", "ufs:"}[i%2]}
		line := i % len(plan.Lines)
		checks := "nothing"
		switch l := plan.Lines[line]; l.Op {
		case mpiprog.Compare, mpiprog.Inspect, mpiprog.Count, mpiprog.GetPosition, mpiprog.GetView:
			r.Fault = &mpiprog.Fault{Line: line, Rank: l.Calls[0].Rank}
			if l.Op == mpiprog.Compare || l.Op == mpiprog.Inspect && i%2 == 0 {
				r.Fault.Result.Wrong = &mpiprog.WrongByte{}
			}
			checks = fmt.Sprint(l.Op, r.Fault.Result.Wrong != nil, plan.External32, plan.LargeCalls, len(l.Calls[0].Contents) > 1)
		}
		// Only programs that bring something new are compiled.
		kinds := slices.Concat(plan.Traits, plan.Functions(), []string{checks})
		if slices.ContainsFunc(kinds, func(kind string) bool { return !seen[kind] }) {
			for _, kind := range kinds {
				seen[kind] = true
			}
			args = append(args, fmt.Sprint(i, ".c"))
			if err := os.WriteFile(filepath.Join(dir, args[len(args)-1]), []byte(r.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	compile := exec.Command(compiler, args...)
	compile.Dir = dir
	if said, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%.3000s", err, said)
	}
}

func TestRanksThatDifferInNumbersShareTheirCode(t *testing.T) {
	got := forRanks(map[int]string{0: `f("8", 0, 5);`, 1: `f("8", 16, 1);`, 2: `f("8", 32, -2);`, 3: "g();"}, 4)
	want := []string{"if (rank >= 0 && rank <= 2) {\n    f(\"8\", (0 + 16L * rank), BY_RANK(5, 1, -2));\n}", "if (rank == 3) {\n    g();\n}"}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestSeriesCoverEveryRunOnce(t *testing.T) {
	var runs []mpiprog.Run
	for i := range int64(21) { // two series that take turns, and one run more
		runs = append(runs, mpiprog.Run{Piece: datatype.Piece{Offset: 10 * i, Length: 1 + i%2}, From: 100*(i%2) + i})
	}
	all := seriesOf(runs)
	if len(all) != 3 || all[1].statement("f(", false) != "for (long i = 0; i < 10; i++)\n    f(10 + 20 * i, 2, 101 + 2 * i);" || all[2].Run != runs[20] {
		t.Errorf("got %+v", all)
	}
}
