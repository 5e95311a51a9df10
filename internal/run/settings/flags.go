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
	f.StringVar(&o.Hosts, "hosts", "", "use this `list` of nodes, such as n[01-04,07], or a:4,b:4 with the ranks for each (default the Slurm allocation)")
	f.StringVar(&o.Hostfile, "hostfile", "", "read the list of nodes from this `file`, in which # starts a comment")
	f.Var(Number(&o.RanksPerNode, 1, transport.MaxRanksPerNode), "ranks-per-node", "run this many processes on each node (default the count in the list of nodes, or else an equal share, and at least 2)")
	f.StringVar(&o.Launcher, "launcher", "", "start the nodes with this `program`: srun, ssh, mpiexec, mpirun, flux, qrsh, pbs_tmrsh, blaunch or local; "+
		"or with a template that has {command}, and {host} to run once for each node, or {hosts} and {nodes} to run once (default srun inside Slurm, or else ssh)")
	f.StringVar(&o.LauncherArgs, "launcher-args", "", "give the launcher these `arguments` too, quoted as for a shell")
	f.Var(Duration(&o.Timeout, time.Second/2), "launch-timeout", "give up when no further node has called in for this long; raise it for a slow prolog or a queue")
	f.StringVar(&o.Interface, "interface", "", "connect nodes by the network with this `name` or subnet, such as ib0, 'ib*' or 192.0.2.0/24 (default one that works)")
	f.Var(&o.Ports, "ports", "listen only on these TCP ports, such as 50000-50100, for a firewall between nodes; a run needs two on a node")
}

// StayLocal is for commands that use one node, whatever the environment or an allocation offers.
func (s *Settings) StayLocal() { s.Nodes = launch.Options{Launcher: launch.Local} }

func (s *Settings) addEngineFlags(f *pflag.FlagSet) {
	f.Var(Choice(&s.EngineName, known.Names()...), "engine", "who does collective I/O: pfstest itself, or the site's MPI library, HDF5 or PnetCDF (default pfstest)")
	f.StringVar(&s.MPI.Compiler, "mpicc", "", "the MPI library's compiler `command`, for MPI 3.0 or later, with any -I and -L that PnetCDF 1.8 or later needs (default mpicc)")
	f.StringVar(&s.H5CC, "h5cc", "", "the compiler `command` of a parallel HDF5, 1.10.2 or later, or the MPI compiler with HDF5's -I, -L and -l (default h5pcc)")
	f.StringVar(&s.MPI.Launcher, "mpiexec", "", "the MPI library's launcher `command`: an mpiexec, srun or flux, to which pfstest adds the count and the hosts (default the mpiexec beside mpicc)")
	f.Bool("allow-stock", false, "do not count the faults that the library's stock release has too")
	f.Var(Choice(&s.MPI.Component, engine.AnyComponent, engine.OMPIO, engine.ROMIO, engine.ROMIOGeneric, engine.NoMPIIO), "mpi-io", "the MPI library's I/O component, which the build must have; romio-ufs forces ROMIO's generic driver, and none runs HDF5 or PnetCDF without MPI-IO (default auto, the library's choice)")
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
	f.Var(Number(&n.Rounds, 1, 1_000_000), "repeat", "run this many rounds, each with the next seed, and report each spec's failure rate")
	f.Var(Duration(&n.For, time.Second), "for", "keep starting rounds for this long")
	f.BoolVar(&n.UntilFailure, "until-failure", false, "keep starting rounds until one goes wrong")
	f.Var(Number(&n.Load, 0, 4096), "load", "keep this many busy threads on each node")
	f.Var(durationBetween(&n.Jitter, 0, maxJitter), "jitter", "pause ranks at seeded places, for up to this long each time")
	f.StringVar(&n.Baseline, "baseline", "", "do not count the known failures that this `file` lists; pfstest baseline writes one")
	f.Var(Choice(&n.Dialect, Jenkins, CDash), "junit-dialect", "write junit.xml for this reader (default jenkins)")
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
	f.Var(&e.ServerOutages, "server-outage", "run this shell command again and again; it must take a server down, and exit with 0 when that is back; may be repeated")
	f.Var(&e.ClientOutages, "client-outage", "like --server-outage, for the client that $PFSTEST_OUTAGE_NODE and $PFSTEST_OUTAGE_DIR name")
	f.Var(Number(&e.Outages, 1, 1_000_000), "outages", "bring about no more than this many outages")
}

// ExploreFlags is those of the flags that explore takes, with what they mean there.
func (s *Settings) ExploreFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet("explore", pflag.ContinueOnError)
	f.SortFlags = false
	s.Lend(f, "for")
	f.Var(Number(&s.Programs, 1, 1_000_000_000), "programs", "stop after this many programs, which the seed then fixes whatever the load")
	f.StringVar(&s.Corpus, "corpus", s.Corpus, "keep findings and coverage in this `folder` from one run to the next")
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
	f.Lookup("max-bytes").Usage = "hold no more than this on disk, and never over a quarter of the free space (default 512MiB, or 5GiB with --engine mpi)"
	f.Lookup("stall").Usage = "call a program hung after this long with no progress"
	return f
}
