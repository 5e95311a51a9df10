package experiment

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// world gives the rate and the symptom of a fault, for a trial.
type world func(t *Trial) (float64, symptom)

// trials are those that triage makes for a library which it has not seen.
func trials() []*Trial {
	all := []*Trial{{Change: Change{Part: Folder}, Place: blame.OnControl}}
	for _, change := range []Change{
		{Name: "OMPIO", Part: Component, Suspect: "its ROMIO component"},
		{Name: "ROMIO", Part: Component, Suspect: "its OMPIO component"},
		{Name: "ROMIO's generic driver", Part: ROMIODriver, Suspect: "ROMIO's driver for this filesystem"},
		{Name: "no data sieving", Part: Algorithm, Suspect: "its data sieving"},
		{Name: "no collective buffering", Part: Algorithm, Suspect: "its collective buffering"},
		{Name: "no HDF5 file locks", Part: FileLocking, Suspect: "HDF5's locking of files"},
	} {
		all = append(all, &Trial{Change: change, Place: blame.OnDir})
	}
	return all
}

func simulate(w world, seed uint64, c Circumstances) (answer, *Experiment) {
	if c.CheckMount == nil {
		c.CheckMount = func(...string) *report.Run {
			return &report.Run{Specs: []report.Spec{judge.Result("COLL-01", "", report.Junk, "")}}
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	e := &Experiment{Repeat: 20, Given: &Trial{Place: blame.OnDir}}
	e.Run = func(t *Trial) bool {
		rate, s := w(t)
		if random.Float64() >= rate {
			s = ""
		}
		t.add(s, "")
		return true
	}
	if e.Reproduce(e.Repeat) {
		e.Compare(trials())
	}
	return e.answer(c), e
}

func when(present bool, s symptom) (float64, symptom) {
	if present {
		return 0.25, s
	}
	return 0, s
}

func TestFaultsThatComeOneTimeInFour(t *testing.T) {
	const tries = 1000
	for name, c := range map[string]struct {
		world
		want string
	}{
		"a component": {func(t *Trial) (float64, symptom) { return when(t.Name != "ROMIO", stall) }, "the MPI library: its OMPIO component"},
		"a component that is chosen only here": {func(t *Trial) (float64, symptom) {
			return when(t.Name == "ROMIO" || t.Place == blame.OnDir && t.Name != "OMPIO", stall)
		}, "the MPI library: its ROMIO component"},
		"a driver": {func(t *Trial) (float64, symptom) {
			return when(t.Place == blame.OnDir && t.Part != ROMIODriver, failure)
		},
			"the MPI library and the filesystem together: ROMIO's driver for this filesystem"},
		"sieving":        {func(t *Trial) (float64, symptom) { return when(t.Name != "no data sieving", stall) }, "the MPI library: its data sieving"},
		"the filesystem": {func(t *Trial) (float64, symptom) { return when(t.Place == blame.OnDir, failure) }, "the filesystem"},
		"the filesystem, under sieving": {func(t *Trial) (float64, symptom) {
			return when(t.Place == blame.OnDir && t.Name != "no data sieving", filesystemHang)
		}, "the filesystem"},
		"the program": {func(*Trial) (float64, symptom) { return when(true, stall) }, "the program"},
	} {
		right, wrong, runs := 0, 0, 0
		for seed := range uint64(tries) {
			a, e := simulate(c.world, seed, Circumstances{})
			switch {
			case a.text() == c.want:
				right++
			case a.blame != blame.Undecided && a.blame != blame.Nobody:
				wrong++
			}
			for _, made := range append(e.Others, e.Given) {
				runs += made.Runs
			}
		}
		if t.Logf("%s: %d right, %d wrong, %d runs each", name, right, wrong, runs/tries); right < tries*97/100 || wrong > tries/100 {
			t.Errorf("%s: of %d answers, %d are right and %d wrong", name, tries, right, wrong)
		}
	}
}

func TestWhatCannotBeDecided(t *testing.T) {
	onlyOnDir := func(t *Trial) (float64, symptom) { return when(t.Place == blame.OnDir, failure) }
	runs := 0
	for want, c := range map[string]struct {
		world
		Circumstances
	}{
		"stopped coming": {world: func(*Trial) (float64, symptom) { runs++; return float64(max(2-runs, 0)), stall }},
		"another way": {world: func(t *Trial) (float64, symptom) {
			return 1, map[blame.Place]symptom{blame.OnDir: stall, blame.OnControl: failure}[t.Place]
		}},
		"control folder too":          {world: func(*Trial) (float64, symptom) { return 1, filesystemHang }},
		"made no file":                {func(*Trial) (float64, symptom) { return 1, failure }, Circumstances{FolderUnused: true}},
		"control folder is too small": {func(*Trial) (float64, symptom) { return 1, failure }, Circumstances{ControlTooSmall: true}},
		"only have filled the disk":   {onlyOnDir, Circumstances{DirTooSmall: true}},
		"a race in the program":       {onlyOnDir, Circumstances{CheckMount: func(...string) *report.Run { return &report.Run{Specs: []report.Spec{{Verdict: report.Pass}}} }}},
		"on one filesystem":           {func(*Trial) (float64, symptom) { return 1, failure }, Circumstances{OneFilesystem: true}},
	} {
		if a, _ := simulate(c.world, 1, c.Circumstances); a.blame != blame.Undecided || !strings.Contains(a.reason, want) {
			t.Errorf("got %+v, want %q", a, want)
		}
	}
}
