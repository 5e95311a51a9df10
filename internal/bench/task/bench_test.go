package task

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
)

func measure(t *testing.T, dir string, ranks int, o Options) (report Report, err error) {
	t.Helper()
	config, err := o.Config()
	if err != nil {
		t.Fatal(err)
	}
	err = comm.RunInProcess(ranks, func(c *comm.Comm) error {
		results, err := Run(c, dir, config)
		if results != nil {
			report = NewReport(config, results)
		}
		return err
	})
	return report, err
}

// Verification reads the whole file, so this also shows that no pattern leaves a gap.
func TestEveryPatternVerifiesWithAnyRanks(t *testing.T) {
	for _, ranks := range []int{1, 2, 6, 7} {
		o := Options{Kinds: Kinds(), Piece: 999, Modes: []string{"Collective", Independent}, Size: 100_003, Repeat: 2, Sync: ranks == 2}
		report, err := measure(t, t.TempDir(), ranks, o)
		if err != nil || len(report.Results) != 8 || report.Best != "" {
			t.Fatalf("%d ranks: %v, %+v", ranks, err, report)
		}
		for _, r := range report.Results {
			if r.WriteMiB <= 0 || r.ReadMiB <= 0 || r.Size < o.Size*9/10 || r.Size > o.Size || (r.Write.Sync > 0) != o.Sync {
				t.Errorf("%d ranks: %+v", ranks, r)
			}
		}
	}
}

func TestACorruptFileGivesNoFigures(t *testing.T) {
	when := faultfs.When{Calls: []faultfs.Call{faultfs.Write}, From: 5000, To: 5001}
	mount := faulttest.With(t, faultfs.Fault{When: when, Do: faultfs.Corrupt()})
	if _, err := measure(t, mount.Dir(), 3, Options{Piece: 64, Modes: []string{Collective}, Size: 8192, Repeat: 1}); !strings.Contains(fmt.Sprint(err), "wrong data in the file at offset 5000") {
		t.Fatalf("got %v", err)
	}
}

func TestASweepEndsInAFileThatROMIOReads(t *testing.T) {
	sweeps := []string{"cb_nodes=1,2", "CB_BUFFER_SIZE=4k, 8k", "striping_factor=4"}
	report, err := measure(t, t.TempDir(), 2, Options{Piece: 64, Modes: []string{Collective}, Sweeps: sweeps, Size: 65536, Repeat: 1})
	if err != nil {
		t.Fatal(err)
	}
	given, warnings, err := hints.ParseFile("best", report.Best)
	if err != nil || warnings != nil || len(report.Results) != 4 || len(given) != 3 || given["cb_config_list"] != "*:*" {
		t.Errorf("%q gave %v, %v", report.Best, warnings, err)
	}
	var text strings.Builder
	if err := report.Print(&text); err != nil || !strings.Contains(text.String(), "striping_factor=4: unsupported here") {
		t.Errorf("%v:\n%s", err, &text)
	}
}

func TestTheFastestHintsWin(t *testing.T) {
	var results []Result
	for nodes, speed := range map[string]float64{"1": 10, "2": 30, "3": 20} {
		r := Result{Case: Case{Hints: map[string]string{"cb_nodes": nodes}}, WriteMiB: speed, ReadMiB: speed}
		r.Outcomes = append(r.Outcomes, collective.Outcome{Key: "cb_nodes", Status: collective.Applied, Value: nodes})
		results = append(results, r)
	}
	if got := best(results); !strings.HasSuffix(got, "cb_nodes 2\n") {
		t.Errorf("got %q", got)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"unknown pattern":   func(o *Options) { o.Kinds = []string{"stripes"} },
		"only for the":      func(o *Options) { o.Kinds, o.Piece = []string{Tiles}, 8 },
		"from 1 MiB":        func(o *Options) { o.Size = 8192 },
		"unknown mode":      func(o *Options) { o.Modes = []string{"fast"} },
		"nearest is cb_nod": func(o *Options) { o.Sweeps = []string{"cb_node=1"} },
		`cb_nodes="x"`:      func(o *Options) { o.Sweeps = []string{"cb_nodes=1,x"} },
		"swept twice":       func(o *Options) { o.Sweeps = []string{"stripe_size=1m", "striping_unit=2m"} },
	} {
		o := Options{Modes: []string{Collective}, Size: 1 << 20, Repeat: 1}
		spoil(&o)
		if _, err := o.Config(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
