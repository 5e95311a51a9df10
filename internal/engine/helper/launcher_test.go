package helper

import (
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestEachRankCountsTheRanksAndCoresOfItsOwnNode(t *testing.T) {
	cores := runtime.NumCPU()
	p := Program{Hosts: slices.Concat(slices.Repeat([]string{"full"}, cores), slices.Repeat([]string{"crowded"}, cores+1))}
	if full, crowded := p.surplusRanks(0), p.surplusRanks(cores); full != 0 || crowded != 1 {
		t.Errorf("got %d and %d more ranks than cores, want 0 and 1", full, crowded)
	}
}

func TestStartScriptDoesNotEndInAQuote(t *testing.T) {
	if strings.HasSuffix(startScript, `"`) {
		t.Error("Open MPI 5.0.0 to 5.0.3 would remove the quote")
	}
}

func TestTheSourceGoesBeforeTheLibraries(t *testing.T) {
	for command, want := range map[string]string{
		"h5pcc -shlib":                       "h5pcc -shlib -o out in.c -lx -ldl",
		"mpicc -I/h/include -L /h -lhdf5 -g": "mpicc -I/h/include -L /h -o out in.c -lhdf5 -g -lx -ldl -Wl,-rpath,/h",
		"cc /h/libhdf5.a -lz":                "cc -o out in.c /h/libhdf5.a -lz -lx -ldl",
	} {
		if got := strings.Join(withSource(strings.Fields(command), "in.c", "out", []string{"-lx"}), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFluxIsAskedForOneCoreOfEachNode(t *testing.T) {
	p := Program{Hosts: []string{"n2", "n2", "n1", "n1"}, Folder: t.TempDir()}
	args, _, err := p.place([]string{"/usr/bin/flux", "run"}, []string{"helper"})
	if got := strings.Join(args, " "); err != nil || !strings.HasPrefix(got, "--cores=2 --tasks-per-node=2 --nodes=2 --requires=host:n2,n1 --taskmap=hostfile:") {
		t.Errorf("got %q, %v", got, err)
	}
}
