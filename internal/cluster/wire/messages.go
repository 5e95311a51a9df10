package wire

import (
	"encoding/gob"
	"net/netip"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/report"
)

func init() {
	for _, message := range []any{
		Start{}, Idle{}, Inspect{}, Audit{}, End{}, Round{}, Input(nil), Peers{}, BeatDirectly{},
		Hello{}, Beat{}, Alive{}, Locate{}, Done{}, Streamed{}, Inspected{}, Audited{}, Ended{},
		Assignment{}, StackRequest{}, Stack(""), Outcome{},
	} {
		gob.Register(message)
	}
}

// JobID numbers the jobs of a run. A job is one set of fresh ranks running one task.
type JobID uint64

// Task is a function that every rank of a job runs, and its packed input.
type Task struct {
	Name  string
	Title string // shown in ps
	Load  int    // busy threads to keep on each node from now on
	Input []byte
}

// Layout is a transport.Config as it travels.
type Layout struct {
	NodeOf    Table
	Kind      transport.Kind
	Wait      transport.WaitMethod
	Elsewhere int
}

// Config unpacks the layout.
func (l Layout) Config() transport.Config {
	return transport.Config{NodeOf: l.NodeOf.Values(), Kind: l.Kind, Wait: l.Wait, Elsewhere: l.Elsewhere}
}

// Peer is a node, as the others know it.
type Peer struct {
	Name      string
	Addresses []netip.AddrPort // the likeliest first
}

// PeersPerAnswer is how many nodes an agent learns of at once, so that one which talks to all asks few times.
const PeersPerAnswer = 64

// From the coordinator to an agent.
type (
	// Start starts the node's ranks of a job.
	Start struct {
		Job    JobID
		Node   int
		Layout Layout
		Task   Task
		// NewSpec drops the journals of ended jobs. A spec's later phases still need them.
		NewSpec bool
		// Env is added to the ranks' environment, since a launcher may pass none on.
		Env []string
		// Device is the number of the device under test on this node, if known.
		Device uint64
	}
	// Idle says whether the recorders of the whole job have gone still. Only then
	// is /proc worth its cost: in a large job most nodes are waiting at any time.
	Idle struct {
		Job JobID
		On  bool
	}
	// Inspect asks for the evidence about each rank.
	Inspect struct{ Job JobID }
	// Audit asks what the ranks' journals hold about one byte.
	Audit struct {
		Job   JobID
		Query journal.Query
	}
	// Round gives more work, by rank, to ranks that have paused.
	Round struct {
		Job    JobID
		Inputs map[int]Input
	}
	// End kills what remains of a job.
	End struct {
		Job JobID
		// MountSilent says that ranks are expected to outlive SIGKILL, so they are not waited for long.
		MountSilent bool
	}
	// Peers answers Locate, by node.
	Peers map[int]Peer
	// BeatDirectly tells a node, and its parent, that its beats no longer go through that parent.
	BeatDirectly struct{ Node int }
)

// From an agent to the coordinator.
type (
	// Hello is an agent's first message.
	Hello struct {
		Hostname, Kernel string
		PID              int
	}
	// Beat is the heartbeat, sent every BeatInterval, with or without jobs. It speaks for the nodes whose beats the sender relays too.
	Beat struct {
		Pulses      []Pulse
		BadLinks    []string // links that are broken or silent, as sentences
		LinkOverdue bool     // a link is overdue, so it is too early to blame a rank
		Silent      []int    // nodes whose beats have stopped, so it is too early as well
	}
	// Alive keeps the connection in use while an agent's beats go through its parent. The coordinator
	// sends it too, for the node's kernel to acknowledge. Neither end acts on it.
	Alive struct{}
	// Locate asks for the PeersPerAnswer nodes from First on.
	Locate struct{ First int }
	// Done says that a rank has finished, given up or died.
	Done struct {
		Job     JobID
		Rank    int
		Outcome Outcome
	}
	// Streamed is the next bytes that a rank has written to its stream. They come before its Done.
	Streamed struct {
		Job  JobID
		Rank int
		Data []byte
	}
	// Inspected answers Inspect.
	Inspected struct {
		Job   JobID
		Ranks RankStates
	}
	// Audited answers Audit.
	Audited struct {
		Job     JobID
		Answers []journal.Answer
	}
	// Ended answers End.
	Ended struct {
		Job       JobID
		Abandoned []int // processes that outlived SIGKILL
		Output    []report.Output
	}
)

// BeatInterval is how often an agent reports.
const BeatInterval = 100 * time.Millisecond

// StaleBeat is the age after which an agent's word on progress is too old to judge by.
const StaleBeat = 5 * BeatInterval

// Pulse is one job's sign of life on one node.
type Pulse struct {
	Job JobID
	// Recorded changes when a rank gets something done, and Moved when the kernel moves data for one.
	Recorded, Moved uint64
	// Starved says that a rank may only be waiting for a core, so it is too early to judge.
	Starved bool
}

// Between an agent and its rank.
type (
	// Assignment is a rank's first message.
	Assignment struct {
		Rank   int
		Layout Layout
		Task   Task
	}
	// Input is a paused rank's next work, packed.
	Input []byte
	// Call is the Input of a rank that serves calls. The rank answers with a Reply, as the output of a pause.
	Call struct {
		ID   int
		Task Task
		// Thread names the thread that runs the task, for whoever finds it blocked.
		Thread string
	}
	// Reply holds the packed output of a Call's task.
	Reply struct {
		ID     int
		Output []byte
	}
	// StackRequest asks for a Stack.
	StackRequest struct{}
	// Stack is a rank's Go stacks, without what differs between like ranks.
	Stack string
)

// Ending is how a rank's task ended.
type Ending int

// The endings.
const (
	Finished   Ending = iota
	Stopped           // the task ended the job early; its output says why
	Mismatched        // the ranks' collectives did not match
	Panicked          // pfstest or the spec went wrong
	Dying             // the rank is about to kill itself, as its spec asks
	Died              // the process ended unasked
	Paused            // the rank has an output, and waits for a Round
)

// Outcome is how a rank ended, as it reported or, if it died, as its agent saw.
type Outcome struct {
	Ending Ending
	Text   string
	Output []byte // the task's packed output
	// Limit is the errno of a limit of the environment that kept the rank from starting, or ended it.
	Limit syscall.Errno
	// EIO lists the calls that gave that error, whatever the task made of it.
	EIO []string
}

// EndsJob reports whether the other ranks cannot be expected to finish.
func (o Outcome) EndsJob() bool {
	return o.Ending != Finished && o.Ending != Dying && o.Ending != Paused
}
