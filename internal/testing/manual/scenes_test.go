package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

func scenes(t *testing.T) map[string][]scene {
	return map[string][]scene{
		"docs/guides/accept.md":   acceptScenes(t),
		"docs/guides/diagnose.md": diagnoseScenes(t),
		"docs/guides/builds.md":   buildScenes(),
		"docs/guides/explore.md":  exploreScenes(t),
		"docs/guides/monitor.md":  monitorScenes(),
		"docs/guides/nightly.md":  nightlyScenes(t),
		"README.md": {
			{name: "install", slow: true, needs: toPackage, steps: []step{
				{has: "git clone", swap: []string{"URL", `"file://$checkout"`}},
				{has: "go install", swap: []string{"CGO", "cd pfstest; CGO", "~/.local/bin", "$PWD/bin", "./cmd/pfstest", "./cmd/pfstest && bin/pfstest list"}, says: []string{"COLL-01"}},
				// The package is unpacked, since the machine is not the test's to change.
				{has: "ci/package", swap: []string{"ci/package", "cd pfstest; ci/package", "sudo dpkg -i", "dpkg -x", ".deb", ".deb root && root/usr/bin/pfstest list"}, says: []string{".rpm", "COLL-01"}},
			}},
			{name: "demo", slow: true, steps: []step{{has: "demo", says: []string{"FAIL      COLL-02", "HANG      COLL-04"}}}},
			{name: "reject", faults: named(t, "locks-local"), env: "PFSTEST_FOCUS=^LOCK-02 PFSTEST_FOR=1m", steps: []step{
				{has: "pfstest accept", code: 1, says: []string{"REJECT: the mount broke its contract", "Locks do not exclude"}},
			}},
		},
	}
}

// toPackage wants goreleaser to be there already, since a scene has no network.
func toPackage(t *testing.T) {
	testenv.NeedProgram(t, "git", "git")
	cache, _ := os.UserCacheDir()
	cached, _ := filepath.Glob(filepath.Join(cache, "pfstest-ci", "goreleaser-*", "bin", "goreleaser"))
	if _, err := exec.LookPath("goreleaser"); err != nil && len(cached) == 0 {
		testenv.Missing(t, "needs goreleaser, which the first run of ci/package installs")
	}
}

func program(name, debianPackage string) func(*testing.T) {
	return func(t *testing.T) { testenv.NeedProgram(t, name, debianPackage) }
}

func named(t *testing.T, fault string) []faultfs.Fault {
	return []faultfs.Fault{faulttest.Named(t, fault)}
}

func acceptScenes(t *testing.T) []scene {
	return []scene{
		{name: "reject", slow: true, faults: named(t, "locks-local"), env: "PFSTEST_FOCUS=^LOCK-02 PFSTEST_FOR=1m", steps: []step{
			{has: "accept /mnt/x", code: 1, says: []string{"REJECT: the mount broke its contract", "Locks do not exclude"}},
		}},
		{name: "contract", slow: true, faults: named(t, "flock-local"), env: "PFSTEST_FOCUS=^LOCK-07", steps: []step{
			{has: "--expect contract.yaml", swap: []string{"30m", "1m"}, code: 1, says: []string{"REQUIRE-flock", "REJECT"}},
		}},
		{name: "specs", env: "PFSTEST_FOCUS=^CONS-01", steps: []step{
			{has: "explain", says: []string{"a write lock excludes other ranks", "POSIX fcntl()"}},
			{has: "--fstype", says: []string{"pass      CONS-01", "4 clients"}},
			{has: "bench", swap: []string{"--sync", "--sync --size 64KiB --trials 1 --pattern tiles"}, says: []string{"cb_buffer_size "}},
		}},
		{
			name: "recover", slow: true, env: "PFSTEST_FOCUS='^CONS-0[12]' PFSTEST_STALL=2s",
			// A write blocks, and so does the next check of that client's mount.
			faults: []faultfs.Fault{
				{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Under: "CONS-01"}, Do: faultfs.Block()},
				{When: faultfs.When{Calls: []faultfs.Call{faultfs.Mkdir}, File: "probe-*", Clients: []int{1}, Nth: 1}, Do: faultfs.Block()},
			},
			scripts: map[string]string{"remount.sh": `[ "$PFSTEST_DEAD_NODES" = n2 ]`},
			steps:   []step{{has: "--recover", code: 3, says: []string{"HANG      CONS-01", "--recover brought the mount back", "pass      CONS-02"}}},
		},
	}
}

const buildChunked = `mpicc -g -o chunked "$checkout/ci/mpi/chunked.c" -I/usr/include/hdf5/mpich -lhdf5_mpich`

func diagnoseScenes(t *testing.T) []scene {
	return []scene{
		{
			name: "hang", needs: program("eu-stack", "elfutils"), mpi: "mpich", before: buildChunked,
			scripts: map[string]string{"app": "exec ./chunked grid.h5 receive 2"},
			steps: []step{
				{has: "watch --stall", code: 3, says: []string{"HANG      WATCH", "rank 2 in MPI_Recv", "ranks 0-1,3 wait in MPI_Barrier"}},
				{has: "--format markdown", says: []string{"rank 2 in MPI_Recv", "MPICH"}},
			},
		},
		{name: "nodes", slow: true, needs: program("srun", "slurm-client"), scripts: map[string]string{"app": `echo "on $(hostname)"`}, steps: []step{
			{has: "watch-rank", says: []string{"on n1", "on n2", "pass      WATCH"}},
		}},
		{name: "suite", needs: program("ctest", "cmake"), before: "echo 'add_test(first true)' >CTestTestfile.cmake", steps: []step{
			{has: "ctest", says: []string{"pass      first"}},
		}},
		{
			name: "triage", slow: true, mpi: "mpich", shim: "bad-sieving", before: buildChunked,
			scripts: map[string]string{"app": `exec "${0%/*}/chunked" grid.h5`},
			steps:   []step{{has: "triage", code: 1, says: []string{"AT FAULT: the MPI library", "no data sieving", "romio_ds_write"}}},
		},
		{
			name: "trace", mpi: "mpich", faults: named(t, "locks-local"), env: "PFSTEST_FOCUS=^LOCK-02",
			before: `cp "$checkout/ci/programs/counter.c" . && mpicc -g -o app counter.c`,
			steps: []step{
				{has: "--trace"},
				{has: "--out site", code: 1},
				{has: "needs", code: 1, says: []string{"FAIL      NEED-range-locks", "at counter.c:15", "UNSAFE on "}},
			},
		},
	}
}

func buildScenes() []scene {
	const few = "PFSTEST_SEED=1 PFSTEST_RANKS=3 PFSTEST_MAX_BYTES=64MiB"
	explores := func(engine string) step {
		return step{has: "--engine " + engine + " --allow-stock --for", swap: []string{"--for 10m", "--programs 3"}, says: []string{"generated programs"}}
	}
	return []scene{
		{name: "stock", mpi: "openmpi", env: "PFSTEST_FOCUS=^MPIIO-09 PFSTEST_RANKS=2", steps: []step{
			{has: "run /tmp --engine mpi", says: []string{"This build of Open MPI", "as in the stock release", "Nothing that was found is new in this build"}},
		}},
		{name: "hdf5", slow: true, mpi: "mpich", env: "PFSTEST_FOCUS=cchunk3 PFSTEST_RANKS=2", steps: []step{
			{has: "run /tmp --engine hdf5", says: []string{"pass      COLL-04", "HDF5 1."}},
		}},
		{name: "explore", slow: true, needs: func(t *testing.T) { mpitest.PnetCDF(t) }, mpi: "openmpi", env: few, steps: []step{explores("mpi"), explores("hdf5"), explores("pnetcdf")}},
		{
			name: "replay", slow: true, mpi: "openmpi",
			before: `saved=$checkout/ci/findings/mpi/seek-end-with-gaps.json; ! pfstest explore /tmp --engine mpi --replay "$saved" && cp "$saved" pfstest-out/reproducers`,
			steps: []step{
				{has: "--out mine", code: 1, says: []string{"FAIL "}}, {has: "--out stock", code: 1}, {has: "pfstest diff", says: []string{"No verdict or time changed"}},
				{has: "./a.out", swap: []string{"-n 2", "-n 1"}, code: 1, says: []string{"the answer of MPI_File_get_position is"}},
			},
		},
		{name: "layers", slow: true, mpi: "mpich", shim: "corrupt", env: "PFSTEST_RANKS=2", steps: []step{
			{has: "triage", code: 1, says: []string{"AT FAULT", "THE MPI LIBRARY, under MPICH", "it goes wrong on the control folder"}},
		}},
	}
}

func exploreScenes(t *testing.T) []scene {
	outage := func(side string) string {
		return "getfattr -n user." + side + `-outage "$PFSTEST_OUTAGE_DIR" >/dev/null 2>&1`
	}
	return []scene{
		{name: "finding", needs: program("cc", "gcc"), faults: named(t, "lost-at-page-boundary"), env: "PFSTEST_SEED=1 PFSTEST_UNTIL_FAILURE=1 PFSTEST_RANKS=2", steps: []step{
			{has: "n1,n2 --for", code: 1, says: []string{"FAIL      EXPLORE-wrong-data", "  steps ", "  shows ", "  C file "}},
			{has: "./a.out", code: 1, says: []string{"FAULT in "}},
			{has: "--replay", code: 1, says: []string{"FAIL      EXPLORE-wrong-data"}},
		}},
		{name: "full", slow: true, faults: []faultfs.Fault{{Do: faultfs.Capacity(16 << 20)}}, env: "PFSTEST_RANKS=4", steps: []step{
			{has: "--may-fill", swap: []string{"5m", "10s"}, says: []string{"pass      EXPLORE"}},
		}},
		{
			name: "outages", slow: true, needs: program("getfattr", "attr"), faults: named(t, "correct-recovery"), env: "PFSTEST_RANKS=2",
			scripts: map[string]string{"failover.sh": outage("server"), "evict.sh": outage("client")},
			steps:   []step{{has: "--outages", says: []string{"pass      OUTAGES", "by --server-outage ./failover.sh", "by --client-outage ./evict.sh"}}},
		},
		{name: "by hand", env: "PFSTEST_RANKS=2", steps: []step{
			{has: "durability write"},
			{has: "durability verify", code: 2, says: []string{"unflushed data survived"}}, // nobody has cut the power
		}},
	}
}

func monitorScenes() []scene {
	third := faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, Clients: []int{2}}, Do: faultfs.Corrupt()}
	return []scene{
		{name: "nodes", faults: []faultfs.Fault{third}, scripts: map[string]string{"scontrol": `echo "scontrol $*"`}, steps: []step{
			{has: "health /mnt/x", code: 1, says: []string{"FAIL      HEALTH-04", "bad nodes: n3"}},
			{has: "--format hosts", says: []string{"scontrol update NodeName=n3 State=DRAIN"}},
			{has: "nagios", says: []string{"PFSTEST OK"}},
			{has: "prometheus", swap: []string{"pfstest.prom", "pfstest.prom; cat pfstest.prom"}, says: []string{"pfstest_health_ok{"}},
			{has: "health.html", swap: []string{"health.html", "health.html && grep -o bad_nodes health.html"}, says: []string{"bad_nodes"}},
			{has: "clean"},
		}},
	}
}

func nightlyScenes(t *testing.T) []scene {
	const locks = "PFSTEST_FOCUS=^LOCK-02"
	return []scene{
		{
			name: "matrix", faults: named(t, "locks-local"),
			steps: []step{
				{has: "matrix site.yaml", code: 1, says: []string{"ranks=2", "2 results wrong", "LOCK-02 fail"}},
				{has: "pfstest baseline", swap: []string{">known.yaml", ">known.yaml; mkdir nights; cp -r pfstest-out nights/monday"}},
				{has: "--baseline", says: []string{"known"}},
				{has: "diff", says: []string{"LOCK-02"}},
				{has: "report", swap: []string{"index.html", "index.html && grep -o -m1 LOCK-02 index.html"}, says: []string{"LOCK-02"}},
			},
		},
		{name: "soak", slow: true, steps: []step{{has: "--repeat", swap: []string{"40", "2"}, says: []string{"0 of 2 rounds went wrong"}}}},
		{
			name: "bisect", slow: true, mpi: "mpich", env: "PFSTEST_FOCUS=^COLL-03 PFSTEST_RANKS=2 PFSTEST_ENGINE=mpi", shim: "bad-sieving",
			before: `pfstest run /tmp --hint romio_ds_write=disable --out good && ! pfstest run /tmp --hint romio_ds_write=enable,cb_nodes=1 --out bad`,
			steps:  []step{{has: "bisect", says: []string{"of COLL-03 needs:", "hint.romio_ds_write"}}},
		},
		{name: "repository", slow: true, env: "PFSTEST_RANKS=4", steps: []step{
			{has: "--programs", swap: []string{"3000", "20"}, says: []string{"20 generated programs"}},
			{has: "--corpus", swap: []string{"1h", "5s", "corpus corpus", "corpus corpus && ls corpus"}, says: []string{"coverage.json.gz"}},
		}},
		{name: "go test", slow: true, env: locks, steps: []step{
			{has: "go test", swap: []string{"PFSTEST_DIR", `out=$PWD; cd "$checkout"; PFSTEST_OUT=$out PFSTEST_DIR`}, says: []string{"LOCK-02", "ok  "}},
		}},
	}
}
