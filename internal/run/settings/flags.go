package settings

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/known"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

func addNodeFlags(f *pflag.FlagSet, o *launch.Options) {
	o.Timeout = 10 * time.Second
	f.StringVar(&o.Hosts, "hosts", "", "`list` of nodes, such as n[01-04,07] or a:4,b:4 (default: the Slurm allocation)")
	f.StringVar(&o.Hostfile, "hostfile", "", "`file` that lists the nodes")
	f.Var(Number(&o.RanksPerNode, 1, transport.MaxRanksPerNode), "ranks-per-node", "processes on each node")
	f.StringVar(&o.Launcher, "launcher", "", "`program` that starts the nodes: srun, mpiexec, mpirun, ssh, local, or a template with {command}")
	f.StringVar(&o.LauncherArgs, "launcher-args", "", "more `arguments` for the launcher")
	f.Var(Duration(&o.Timeout, time.Second/2), "launch-timeout", "give up when no further node has called in for this long")
	f.StringVar(&o.Interface, "interface", "", "`name` or subnet of the network between nodes")
	f.Var(&o.Ports, "ports", "listen only on these TCP ports, such as 50000-50100, for a firewall between nodes")
}

// StayLocal is for commands that use one node, whatever the environment or an allocation offers.
func (s *Settings) StayLocal() { s.Nodes = launch.Options{Launcher: launch.Local} }

func (s *Settings) addEngineFlags(f *pflag.FlagSet) {
	f.Var(Choice(&s.EngineName, known.Names()...), "engine", "who does collective I/O: pfstest (the default), or the site's MPI library, HDF5 or PnetCDF")
	f.StringVar(&s.MPI.Compiler, "mpicc", "", "the MPI library's compiler `command`, with any -I and -L that PnetCDF needs (default mpicc)")
	f.StringVar(&s.H5CC, "h5cc", "", "the parallel HDF5's compiler `command` (default h5pcc)")
	f.StringVar(&s.MPI.Launcher, "mpiexec", "", "the MPI library's launcher `command` (default the mpiexec beside mpicc)")
	f.Bool("allow-stock", false, "do not count the faults that the library's stock release has too")
	f.Var(Choice(&s.MPI.Component, engine.AnyComponent, engine.OMPIO, engine.ROMIO, engine.ROMIOGeneric, engine.NoMPIIO), "mpi-io", "the MPI library's I/O component (default auto: its own choice); none is for HDF5 or PnetCDF without MPI-IO")
}

// Dialect is a form of junit.xml.
type Dialect string

// The dialects.
const (
	Jenkins Dialect = "jenkins"
	CDash   Dialect = "cdash"
)

// maxJitter is well under the least stall time, so that a pause is never a hang.
const maxJitter = 100 * time.Millisecond

// Nightly is the settings for unattended and repeated runs.
type Nightly struct {
	Baseline string
	Dialect  Dialect

	Rounds       int
	For          time.Duration
	UntilFailure bool
	Load         int
	Jitter       time.Duration
}

// SoakFlags are those that ask for more than one round.
var SoakFlags = []string{"repeat", "for", "until-failure"}

func (n *Nightly) addNightlyFlags(f *pflag.FlagSet) {
	f.Var(Number(&n.Rounds, 1, 1_000_000), "repeat", "run this many rounds, and report each spec's failure rate")
	f.Var(Duration(&n.For, time.Second), "for", "keep starting rounds for this long")
	f.BoolVar(&n.UntilFailure, "until-failure", false, "keep starting rounds until one goes wrong")
	f.Var(Number(&n.Load, 0, 4096), "load", "keep this many busy threads on each node")
	f.Var(durationBetween(&n.Jitter, 0, maxJitter), "jitter", "pause ranks at seeded places, for up to this long each time")
	f.StringVar(&n.Baseline, "baseline", "", "`file` of known failures, which then do not count")
	f.Var(Choice(&n.Dialect, Jenkins, CDash), "junit-dialect", "the form of junit.xml (default jenkins)")
}

// Soaking reports whether the run is to be repeated.
func (n *Nightly) Soaking() bool { return n.Rounds > 0 || n.For > 0 || n.UntilFailure }

// The two steps of pfstest durability, and the names under which they travel.
const (
	DurabilityStep   = "durability" // in Recorded, and the label of the specs that have such steps
	DurabilityWrite  = "write"
	DurabilityVerify = "verify"
)

// ChooseDurabilityStep makes this a run of one step of the durability specs.
// Call it after ReadEnvironment: only the command may choose a step.
func (s *Settings) ChooseDurabilityStep(step string) {
	s.Flags.String(DurabilityStep, step, "")
	s.LabelFilter = DurabilityStep
}

// Exploring is the settings of generated programs. The environment sets none of them, so that no volume is filled and no outage begun unasked.
type Exploring struct {
	Programs int // 0 is as many as there is time for
	Corpus   string
	MayFill  bool
	// ServerOutages and ClientOutages are the user's commands, and Outages bounds how often they run in all, unless it is 0.
	ServerOutages, ClientOutages Commands
	Outages                      int
}

// Disturbs reports whether the user has asked for outages.
func (e *Exploring) Disturbs() bool { return len(e.ServerOutages)+len(e.ClientOutages) > 0 }

// AddOutageFlags adds the flags that ask for them.
func (e *Exploring) AddOutageFlags(f *pflag.FlagSet) {
	f.Var(&e.ServerOutages, "server-outage", "shell command that takes a server down and ends when it is back; it is run again and again; may be repeated")
	f.Var(&e.ClientOutages, "client-outage", "the same for the client that $PFSTEST_OUTAGE_NODE and $PFSTEST_OUTAGE_DIR name")
	f.Var(Number(&e.Outages, 1, 1_000_000), "outages", "bring about no more than this many outages")
}

// ExploreFlags is those of the flags that explore takes, with what they mean there.
func (s *Settings) ExploreFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet("explore", pflag.ContinueOnError)
	f.SortFlags = false
	s.Lend(f, "for")
	f.Var(Number(&s.Programs, 1, 1_000_000_000), "programs", "stop after this many programs, which the seed then fixes whatever the load")
	f.StringVar(&s.Corpus, "corpus", s.Corpus, "`folder` that keeps findings and coverage from one run to the next")
	f.BoolVar(&s.MayFill, "may-fill", s.MayFill, "allow programs to fill the small volume or the quota that DIR is on")
	s.AddOutageFlags(f)
	s.Lend(f,
		"until-failure", "seed", "ranks", "fstype", "peer-dir", "expect", "max-bytes", "driver", "stall", "timeout", "time-scale", "failover-wait", "recover", "strict", "baseline",
		"hosts", "hostfile", "ranks-per-node", "launcher", "launcher-args", "launch-timeout", "interface", "ports", "min-nodes",
		"engine", "mpicc", "h5cc", "mpiexec", "mpi-io", "allow-stock", "transport", "wait", "junit-dialect", "out",
	)
	f.Lookup("for").Usage = "end the run within this time (default 10m, or no limit with --programs or --outages)"
	f.Lookup("ranks").Usage = "use no more than this many ranks in a program (default 64, or 20 with --engine mpi and 8 with hdf5 or pnetcdf)"
	f.Lookup("ranks").DefValue = "0"
	f.Lookup("until-failure").Usage = "stop after the first finding"
	f.Lookup("max-bytes").Usage = "hold no more than this on disk (default 512MiB, or 5GiB with --engine mpi)"
	f.Lookup("stall").Usage = "call a program hung after this long with no progress"
	return f
}
