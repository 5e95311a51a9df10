package task_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func TestBenchPrintsJSONAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	result := e2e.Run(t, "bench", dir, "--ranks", "2", "--pattern", "interleaved", "--piece", "4KiB", "--size", "1m", "--json").Expect(0)
	var got struct {
		Results []struct {
			Write float64 `json:"write_mib_s"`
			Read  float64 `json:"read_mib_s"`
		}
	}
	e2e.Must(t, json.Unmarshal([]byte(result.Output), &got))
	if left, _ := os.ReadDir(dir); len(got.Results) != 1 || got.Results[0].Write <= 0 || got.Results[0].Read <= 0 || len(left) > 0 {
		t.Errorf("got %+v, and %v is left", got, left)
	}
}

func TestBenchExitCodes(t *testing.T) {
	e2e.Run(t, "bench", t.TempDir(), "--ranks", "2", "--size", "64GiB").Expect(2, "give a smaller --size")
	small := []string{"--ranks", "2", "--piece", "64", "--size", "8k", "--stall", "3s"}
	mount, writes := faulttest.With(t), faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "bench.dat"}
	e2e.Must(t, mount.Set(faultfs.Fault{When: writes, Do: faultfs.Corrupt()}))
	e2e.Run(t, append([]string{"bench", mount.Dir()}, small...)...).Expect(1, "wrong data in the file at offset 0")
	e2e.Must(t, mount.Set(faultfs.Fault{When: writes, Do: faultfs.Block()}))
	e2e.Run(t, append([]string{"bench", mount.Dir()}, small...)...).Expect(3, "pwrite")
}

func TestAMatrixCellKeepsBandwidthAndFailures(t *testing.T) {
	file, bad := filepath.Join(t.TempDir(), "m.yaml"), faulttest.With(t, faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "bench.dat"}, Do: faultfs.Corrupt()})
	e2e.Must(t, os.WriteFile(file, fmt.Appendf(nil, "{bench: tiles, size: 64k, ranks: 2, matrix: {dir: [%q, %q]}}", t.TempDir(), bad.Dir()), 0o600))
	result := e2e.Run(t, "matrix", file).Expect(1, "1 pass, 1 info", "BENCH fail: the benchmark failed")
	if got := result.Spec("BENCH-tiles", report.Info).Bandwidth; got == nil || got.Write <= 0 || got.Read <= 0 {
		t.Errorf("got %+v", got)
	}
}

func TestPlanTakesAHintsFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hints")
	e2e.Must(t, os.WriteFile(file, []byte("striping_factor=4\r\nstriping_unit 2M\r\n"), 0o600))
	command := e2e.Command{Program: e2e.Binary(t), Args: []string{"plan", "--ranks", "8", "--nodes", "4"}, Env: []string{"ROMIO_HINTS=" + file}}
	command.Start(t).Wait().Expect(0, "ROMIO reads 2M as 2", "64 × 2 MiB at 6 MiB, 8 MiB apart")
}
