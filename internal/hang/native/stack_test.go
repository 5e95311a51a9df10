package native

import (
	"strings"
	"testing"
)

func TestStacks(t *testing.T) {
	for _, c := range []struct {
		printed, Place string
		Polls          bool
	}{
		{"TID 7:\n#0  0x10 ucp_worker_progress\n#1  0x20\n#2  0x30 PMPI_File_write_at_all\n#3  0x40 H5D__write\n#4  0x50 H5Dwrite\n" +
			"#5  0x60 main\n#6  0x70 __libc_start_main@@GLIBC_2.34\n", "MPI_File_write_at_all < H5Dwrite < main", true},
		{"#0  0x10 in ?? () from /l/libmpich.so\n#1  0x20 in PMPI_File_set_view () from /l/libmpich.so\n#2  0x30 in main () at a.c:3\n",
			"MPI_File_set_view < main", false},
		{"#0  0x10 mpi_helper\n#1  0x20 grid::wait_for(int)\n#2  0x30 main\n", "mpi_helper < grid::wait_for < main", false},
	} {
		if s := ParseStack(c.printed); s.Place() != c.Place || s.Polls() != c.Polls {
			t.Errorf("got %q, polling %t; want %q, %t", s.Place(), s.Polls(), c.Place, c.Polls)
		}
	}
}

func TestAShortPlaceKeepsTheProgramsOwnCall(t *testing.T) {
	var s Stack
	for name := range strings.FieldsSeq("PMPI_File_set_size H5FD__mpio_truncate flush_and_truncate_the_file close_through_the_connector H5Idec_ref H5Fclose write_checkpoint main") {
		s = append(s, Frame{Function: name})
	}
	for limit, want := range map[int]string{10: "MPI_File_set_size < … < H5Fclose < …", 60: "MPI_File_set_size < … < H5Fclose < write_checkpoint < main"} {
		if got := s.ShortPlace(limit); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSourceLines(t *testing.T) {
	for _, printed := range []string{
		"#0  0x10 sleep\n    ../sysdeps/posix/sleep.c:55:11\n#1  0x20 save\n    /my src/app.c:70:40\n#2  0x30 main\n    ../app.c:86\n#3  0x40 _start\n",
		"#0  0x10 in __sleep (s=...) at ../sysdeps/posix/sleep.c:55\n#1  0x20 in save (a=...) at /my src/app.c:70\n#2  0x30 in main () at ../app.c:86\n",
	} {
		if got := ParseStack(printed).SourceLines(); got != "save at app.c:70 < main at app.c:86" {
			t.Errorf("got %q", got)
		}
	}
}
