// Package settings is the flags of a run. Each is also an environment
// variable, which is how go test takes it.
package settings

import (
	"math/rand/v2"
	"time"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/output"
)

// DirVariable names the folder under test.
const DirVariable = "PFSTEST_DIR"

// Settings is how one run is set up.
type Settings struct {
	Dir, PeerDir  string
	Ranks         int
	Focus, Skip   Regexp
	LabelFilter   string
	Hints         Hints
	Seed          int64
	Strict        bool
	NoReproducers bool
	Expect        Expect
	MaxBytes      int64 // 0 is no cap
	FSTypes       FSTypes
	Driver        string
	Out           string

	// RecoverWith is the command of --recover.
	RecoverWith string
	// JudgeStaleness holds the mount to its contract's bounds on staleness even if that has none.
	JudgeStaleness bool
	WatchStale     time.Duration

	Stall, Timeout, FailoverWait time.Duration
	TimeScale                    float64

	engine.Options

	Transport transport.Kind
	Wait      transport.WaitMethod
	Nodes     launch.Options
	MinNodes  int // 0 is all

	Nightly
	Exploring

	// Flags sets the fields above, and knows which the user gave.
	Flags *pflag.FlagSet
	// Base is the folder that relative paths start from.
	Base string
}

// New returns the defaults, and the flags that change them.
func New() *Settings {
	s := &Settings{
		Ranks: 6, Seed: 1 + rand.Int64N(999_999), Driver: drivers.Auto, Stall: 30 * time.Second, Timeout: 20 * time.Minute,
		TimeScale: 1, Transport: transport.SharedMemory, Wait: transport.Futex, Hints: Hints{},
		Flags: pflag.NewFlagSet("run", pflag.ContinueOnError),
	}
	f := s.Flags
	f.SortFlags = false
	f.Var(Number(&s.Ranks, 1, transport.MaxRanks), "ranks", "number of processes")
	f.Var(&s.Focus, "focus", "run only specs whose id or text matches")
	f.Var(&s.Skip, "skip", "leave out specs whose id or text matches")
	f.StringVar(&s.LabelFilter, "label-filter", "", "choose specs by a Ginkgo label `expression`; those labelled big run only if it names that label")
	f.Var(&s.Hints, "hint", "MPI-IO hint for every collective file; may be repeated")
	f.Var(Duration(&s.Stall, time.Second/2), "stall", "call a spec hung after this long with no progress")
	f.Var(Duration(&s.Timeout, time.Second/2), "timeout", "end a spec that is still moving after this long")
	f.Var(Number(&s.TimeScale, 0.001, 1000), "time-scale", "multiply each spec's expected time and limit")
	f.Var(Duration(&s.FailoverWait, 0), "failover-wait", "wait this long for a server that is not answering, before calling a hang")
	f.StringVar(&s.RecoverWith, "recover", "", "shell `command` that brings a dead mount back; the run waits for the mount, and goes on")
	f.BoolVar(&s.Strict, "strict", false, "count deviations as failures")
	f.BoolVar(&s.NoReproducers, "no-reproducers", false, "do not shrink failures into C files after the last spec")
	f.Var(&s.Expect, "expect", "hold the mount to this contract, a built-in one or a file, and not to what it claims")
	f.Var(Duration(&s.WatchStale, time.Second/10), "watch-stale", "give up on a stale cache after this long, or after the contract's bound if that is longer (default 5s)")
	f.Int64Var(&s.Seed, "seed", s.Seed, "seed for data and random choices (default random)")
	f.Lookup("seed").DefValue = "0"
	f.StringVar(&s.PeerDir, "peer-dir", "", "the same `folder` through a second mount; odd ranks use it")
	f.Var(Size(&s.MaxBytes), "max-bytes", "skip specs that would hold more than this on disk")
	f.Var(&s.FSTypes, "fstype", "refuse the folder unless it is on a filesystem of this type, such as lustre")
	f.Var(Choice(&s.Driver, drivers.Names()...), "driver", "insist on a filesystem driver")
	addNodeFlags(f, &s.Nodes)
	f.Var(Number(&s.MinNodes, 1, transport.MaxRanks), "min-nodes", "go on without nodes that cannot take part, if this many can")
	s.addEngineFlags(f)
	f.Var(Choice(&s.Transport, transport.SharedMemory, transport.TCP), "transport", "how ranks of one node exchange data")
	f.Var(Choice(&s.Wait, transport.Futex, transport.Poll, transport.Spin), "wait", "how ranks wait for each other")
	s.addNightlyFlags(f)
	f.StringVar(&s.Out, "out", "pfstest-out", "`folder` for results.json and junit.xml")
	return s
}

// Given reports whether the user set a flag, in either way.
func (s *Settings) Given(flag string) bool { return s.Flags.Changed(flag) }

// Recorded is the settings as results.json keeps them: all but the hints,
// which have their own field, and the choices of output, which change no result.
func (s *Settings) Recorded() map[string]string {
	recorded := map[string]string{}
	s.Flags.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); value != "" && flag.Name != "hint" && flag.Name != "out" && flag.Name != "no-reproducers" && (flag.Name != "allow-stock" || value == "true") {
			recorded[flag.Name] = value
		}
	})
	return recorded
}

// Destination is where the reports go.
func (s *Settings) Destination() output.Destination {
	return output.Destination{Path: s.Abs(s.Out), Limit: min(s.Stall, output.AnswerLimit), CDash: s.Dialect == CDash}
}
