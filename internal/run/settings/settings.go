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
	f.Var(Number(&s.Ranks, 1, transport.MaxRanks), "ranks", "run this many processes in all")
	f.Var(&s.Focus, "focus", "run only specs whose id, text or HDF5 test name matches, in any letter case; ^LOCK- matches ids alone; may be repeated")
	f.Var(&s.Skip, "skip", "leave out specs whose id or text matches; may be repeated")
	f.StringVar(&s.LabelFilter, "label-filter", "", "choose specs by a Ginkgo `expression` of their level and topic, such as must or coll; those labelled big need gigabytes, and run only if it names that label")
	f.Var(&s.Hints, "hint", "give this MPI-IO hint to every collective file, unless a spec sets it; overrides the file in $ROMIO_HINTS; may be repeated")
	f.Var(Duration(&s.Stall, time.Second/2), "stall", "call a spec hung after this long with no progress")
	f.Var(Duration(&s.Timeout, time.Second/2), "timeout", "end a spec that is still moving after this long; if given, it replaces a spec's own limit")
	f.Var(Number(&s.TimeScale, 0.001, 1000), "time-scale", "multiply each spec's expected time and limit by this, but not --stall")
	f.Var(Duration(&s.FailoverWait, 0), "failover-wait", "wait this long for a server that is not answering, before calling a hang")
	f.StringVar(&s.RecoverWith, "recover", "", "run this shell `command` to bring a dead mount back, and go on; it gets $PFSTEST_DEAD_NODES and $PFSTEST_DEAD_DIRS")
	f.BoolVar(&s.Strict, "strict", false, "count deviations as failures")
	f.BoolVar(&s.NoReproducers, "no-reproducers", false, "do not shrink failures into C files, which takes up to a minute after the last spec")
	f.Var(&s.Expect, "expect", "hold the mount to this contract, and not to what it claims: a built-in one, or a file with a dot or a slash in its name")
	f.Var(Duration(&s.WatchStale, time.Second/10), "watch-stale", "give up on a stale cache after this long, or after the contract's bound if that is longer (default 5s)")
	f.Int64Var(&s.Seed, "seed", s.Seed, "use this seed for data and random choices (default random)")
	f.Lookup("seed").DefValue = "0"
	f.StringVar(&s.PeerDir, "peer-dir", "", "have odd ranks use this `folder`, which is DIR through a second mount, so that one machine tests two clients")
	f.Var(Size(&s.MaxBytes), "max-bytes", "skip specs that would hold more than this on disk")
	f.Var(&s.FSTypes, "fstype", "refuse the folder unless it is on a filesystem of this type, as findmnt shows it, so that a missing mount cannot pass; nfs also matches nfs4, and commas part several types")
	f.Var(Choice(&s.Driver, drivers.Names()...), "driver", "insist on this filesystem driver")
	addNodeFlags(f, &s.Nodes)
	f.Var(Number(&s.MinNodes, 1, transport.MaxRanks), "min-nodes", "go on without nodes that cannot take part, if this many can; each node that is left out is an error")
	s.addEngineFlags(f)
	f.Var(Choice(&s.Transport, transport.SharedMemory, transport.TCP), "transport", "how ranks of one node exchange data; nodes always use TCP")
	f.Var(Choice(&s.Wait, transport.Futex, transport.Poll, transport.Spin), "wait", "how ranks wait for each other: sleep until woken, look every 0.1 ms, or never sleep")
	s.addNightlyFlags(f)
	f.StringVar(&s.Out, "out", "pfstest-out", "write results.json and junit.xml to this `folder`, in place of an earlier run's")
	f.VisitAll(func(flag *pflag.Flag) { flag.Annotations = map[string][]string{hasVariable: nil} })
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
