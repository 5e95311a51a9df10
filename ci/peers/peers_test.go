package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

func TestAllLibrariesWriteTheSameFile(t *testing.T) {
	testenv.NeedProgram(t, "mpicc.mpich", "libmpich-dev")
	testenv.NeedProgram(t, "mpicc.openmpi", "libopenmpi-dev")
	r := race{programs: programs{t.TempDir(), time.Minute, 1}, ranks: 2, size: 100 << 10}
	if err := r.build(); err != nil {
		t.Fatal(err)
	}
	for _, r.Pattern = range []task.Pattern{{Kind: task.Interleaved, Piece: 64}, {Kind: task.Tiles}, {Kind: task.Chunked}} {
		r.folder = t.TempDir()
		s, err := r.run(t.Context(), []contestant{{library: romio}, {library: ompio}}, 1, 1)
		if err != nil || len(s) != 4 {
			t.Errorf("%v: %v, %v", r.Pattern, s, err)
		}
	}
	right, err := os.ReadFile(r.file())
	if err != nil {
		t.Fatal(err)
	}
	for name, wrong := range map[string][]byte{"longer": append(right, 0), "changed": append([]byte{^right[0]}, right[1:]...)} {
		if err := os.WriteFile(r.file(), wrong, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := r.checkFile(); err == nil || !strings.Contains(err.Error(), "its file is wrong") {
			t.Errorf("a %s file gave %v", name, err)
		}
	}
}
