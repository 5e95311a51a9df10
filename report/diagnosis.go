package report

// Cause is why a spec stopped moving.
type Cause string

// The causes.
const (
	CauseFilesystem Cause = "filesystem" // ranks are in a filesystem call that has not returned
	CauseLock       Cause = "lock"       // ranks wait for a lock: in a cycle, behind a holder that waits in a collective, or though no rank holds it
	CauseMismatch   Cause = "mismatch"   // ranks call different collectives, roots or files, which says nothing of the filesystem
	CauseLibrary    Cause = "library"    // ranks are inside a call of the library, and none is in a filesystem call
	CauseStopped    Cause = "stopped"    // a signal or a debugger has stopped a rank
	CauseSpinning   Cause = "spinning"   // a rank uses CPU time in no call, or keeps repeating one
	CauseNode       Cause = "node"       // a node is lost or silent
	CauseLink       Cause = "link"       // a link between nodes carries nothing
	CauseMessages   Cause = "messages"   // all ranks wait for messages, and no link was seen to be bad: the network or pfstest may have lost one
	CauseUnknown    Cause = "unknown"    // ranks are asleep outside any recorded call; their stack shows where
)

// Certainty is how sure a diagnosis of somebody else's program is.
type Certainty string

// The certainties.
const (
	Sure   Certainty = "sure"   // the kernel shows a process that cannot run, and no other works
	Likely Certainty = "likely" // nothing works, but something outside the job may yet end the wait
	Unsure Certainty = "unsure" // some process may be working
)

// Diagnosis is the evidence for a hang or a timeout. Sets of ranks and of
// nodes are written as ranges: "1-5,9", "n[01-02]".
type Diagnosis struct {
	// Cause is why it stopped moving.
	Cause Cause `json:"cause"`
	// Culprits is the ranks that hold up the others.
	Culprits string `json:"culprits"`
	// Certainty is set only by pfstest watch, which has to judge from outside.
	Certainty Certainty `json:"certainty,omitempty"`
	// Signature is the same for hangs that are alike: it has no rank, offset or time in it.
	Signature string `json:"signature"`
	// Groups sorts the ranks by where they are, with the culprits first.
	Groups []RankGroup `json:"groups"`
	// Timelines has the last operations of the culprits, and of the first ranks of each other group.
	Timelines []Timeline `json:"timelines,omitempty"`
}

// RankGroup is ranks that are in the same call, with the same stacks.
type RankGroup struct {
	// Ranks is the group's ranks.
	Ranks string `json:"ranks"`
	// Nodes is the nodes that they are on.
	Nodes string `json:"nodes"`
	// Culprit says that they hold up the others.
	Culprit bool `json:"culprit,omitempty"`
	// In is the call that they are in.
	In string `json:"in"`
	// WaitsFor is the ranks that they wait for.
	WaitsFor string `json:"waits_for,omitempty"`
	// State is the kernel's letter for their state, such as "D".
	State string `json:"state,omitempty"`
	// WaitChannel is the kernel function in which they sleep.
	WaitChannel string `json:"wait_channel,omitempty"`
	// Stack is their stack in user space.
	Stack string `json:"stack,omitempty"`
	// KernelStack is their stack in the kernel, which only root can read.
	KernelStack string `json:"kernel_stack,omitempty"`
}

// Timeline is one rank's last operations, oldest first.
type Timeline struct {
	// Rank is the rank's number.
	Rank int `json:"rank"`
	// Node is the node that it is on.
	Node string `json:"node"`
	// PID is its process id.
	PID int `json:"pid"`
	// Step is the step of the spec that it had reached.
	Step string `json:"step,omitempty"`
	// Operations lists its last operations.
	Operations []Operation `json:"operations,omitempty"`
}

// Operation is a call on a file, or a collective.
type Operation struct {
	// Call is the name of the call.
	Call string `json:"call"`
	// File is the file that it was on.
	File string `json:"file,omitempty"`
	// Offset is where in the file it began.
	Offset int64 `json:"offset,omitempty"`
	// Length is how many bytes it was for.
	Length int64 `json:"length,omitempty"`
	// Collective is its number if it is a collective, and otherwise that of the last one before it.
	Collective uint64 `json:"collective,omitempty"`
	// IsCollective says that it is a collective.
	IsCollective bool `json:"is_collective,omitempty"`
	// Phase is the phase of collective I/O that it belongs to.
	Phase string `json:"phase,omitempty"`
	// Ago is how many seconds before the evidence was taken it began.
	Ago float64 `json:"started_seconds_ago"`
	// Seconds is how long it took, or has taken so far.
	Seconds float64 `json:"seconds"`
	// Running says that it had not returned.
	Running bool `json:"running,omitempty"`
	// Error is the error that it gave.
	Error string `json:"error,omitempty"`
}
