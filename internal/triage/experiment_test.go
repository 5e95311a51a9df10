package triage

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// world gives the rate and the symptom of a fault, for a trial.
type world func(t *trial) (float64, symptom)

func simulate(w world, seed uint64, c circumstances) (answer, *experiment) {
	random := rand.New(rand.NewPCG(seed, 0))
	e := &experiment{repeat: 20, given: &trial{place: OnDir}}
	e.run = func(t *trial) bool {
		rate, s := w(t)
		if random.Float64() >= rate {
			s = ""
		}
		t.add(s)
		return true
	}
	if e.reproduce(e.repeat) {
		e.compare((&application{places: map[Place]*site{OnControl: {}}}).trials())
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
		"a component": {func(t *trial) (float64, symptom) { return when(t.name != "ROMIO", stall) }, "the MPI library: its OMPIO component"},
		"a component that is chosen only here": {func(t *trial) (float64, symptom) {
			return when(t.name == "ROMIO" || t.place == OnDir && t.name != "OMPIO", stall)
		}, "the MPI library: its ROMIO component"},
		"a driver": {func(t *trial) (float64, symptom) { return when(t.place == OnDir && t.part != romioDriver, failure) },
			"the MPI library and the filesystem together: ROMIO's driver for this filesystem"},
		"sieving":        {func(t *trial) (float64, symptom) { return when(t.name != "no data sieving", stall) }, "the MPI library: its data sieving"},
		"the filesystem": {func(t *trial) (float64, symptom) { return when(t.place == OnDir, failure) }, "the filesystem"},
		"the filesystem, under sieving": {func(t *trial) (float64, symptom) {
			return when(t.place == OnDir && t.name != "no data sieving", filesystemHang)
		}, "the filesystem"},
		"the program": {func(*trial) (float64, symptom) { return when(true, stall) }, "the program"},
	} {
		right, wrong, runs := 0, 0, 0
		for seed := range uint64(tries) {
			a, e := simulate(c.world, seed, circumstances{})
			switch {
			case a.text() == c.want:
				right++
			case a.blame != blame.Undecided && a.blame != blame.Nobody:
				wrong++
			}
			for _, made := range append(e.others, e.given) {
				runs += made.runs
			}
		}
		if t.Logf("%s: %d right, %d wrong, %d runs each", name, right, wrong, runs/tries); right < tries*97/100 || wrong > tries/100 {
			t.Errorf("%s: of %d answers, %d are right and %d wrong", name, tries, right, wrong)
		}
	}
}

func TestWhatCannotBeDecided(t *testing.T) {
	runs := 0
	for want, c := range map[string]struct {
		world
		circumstances
	}{
		"stopped coming": {world: func(*trial) (float64, symptom) { runs++; return float64(max(2-runs, 0)), stall }},
		"another way": {world: func(t *trial) (float64, symptom) {
			return 1, map[Place]symptom{OnDir: stall, OnControl: failure}[t.place]
		}},
		"control folder too": {world: func(*trial) (float64, symptom) { return 1, filesystemHang }},
		"made no file":       {func(*trial) (float64, symptom) { return 1, failure }, circumstances{folderUnused: true}},
		"on one filesystem":  {func(*trial) (float64, symptom) { return 1, failure }, circumstances{oneFilesystem: true}},
	} {
		if a, _ := simulate(c.world, 1, c.circumstances); a.blame != blame.Undecided || !strings.Contains(a.reason, want) {
			t.Errorf("got %+v, want %q", a, want)
		}
	}
}

func TestTheCommandLineDoesNotOverruleAChange(t *testing.T) {
	changes := changesFor(&report.Library{Family: report.OpenMPI})
	for _, c := range []struct {
		change
		given, want string
	}{
		{changes[0], "mpiexec --mca io romio321 --mca btl self -x OMPI_MCA_io=a -n 2 app", "mpiexec --mca btl self -n 2 app"},
		{changes[1], "env OMPI_MCA_io=ompio srun app", "env srun app"},
		{changes[3], "/opt/mpirun -n 2 app", "/opt/mpirun -x ROMIO_HINTS -n 2 app"},
	} {
		if got := strings.Join(c.applyTo(strings.Fields(c.given), true), " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
