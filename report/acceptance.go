package report

import "github.com/pfstest/pfstest/internal/words"

// Answer is whether a mount meets its contract.
type Answer string

// The answers.
const (
	Accept    Answer = "accept"    // every spec that the mount can run has run, all that the contract demands was checked, and nothing broke it
	Reject    Answer = "reject"    // the filesystem broke the contract
	Undecided Answer = "undecided" // nothing is known against the filesystem, but the evidence is not whole
)

// Acceptance is the conclusion of pfstest accept.
type Acceptance struct {
	// Answer is whether the mount meets its contract.
	Answer Answer `json:"answer"`
	// Reason says why, in a sentence.
	Reason string `json:"reason"`
	// Causes lists the ways in which the mount broke the contract, the worst first.
	Causes []Breach `json:"causes,omitempty"`
	// Allowed has a line for each departure that was seen, and that is no breach.
	Allowed []string `json:"allowed,omitempty"`
	// NotChecked has a line for each gap in the evidence.
	NotChecked []string `json:"not_checked,omitempty"`
	// Kept is the text of the strongest contract that the mount kept. It is set only if the user gave none.
	Kept string `json:"kept_contract,omitempty"`
}

// Breach is one way in which a mount broke its contract.
type Breach struct {
	// Title names the cause, as "Locks do not exclude".
	Title string `json:"title"`
	// Summary is one instance of it, from the first of Specs.
	Summary string `json:"summary"`
	// Specs lists the ids of the results that show it.
	Specs []string `json:"specs"`
	// Signatures lists their signatures.
	Signatures []string `json:"signatures,omitempty"`
	// Confirmed says that the reproducer's C file showed the fault on the mount.
	Confirmed bool `json:"confirmed"`
	// Confirmation says that in words, or why it did not.
	Confirmation string `json:"confirmation"`
	// Reproducer holds the C file and the saved program.
	Reproducer *Reproducer `json:"reproducer,omitempty"`
	// Folder is the folder with all that a ticket needs, relative to the output folder.
	Folder string `json:"folder"`
}

// Contract is what a run held the mount to.
type Contract struct {
	// Name is the name of a built-in contract, or the path of a file.
	Name string `json:"name"`
	// Terms has a line for each thing that it allows or demands.
	Terms []string `json:"terms,omitempty"`
}

// Rate is something of which a contract can demand a least amount each second.
type Rate string

// The rates. The first two count bytes, and the others count names.
const (
	WriteRate  Rate = "write"  // bytes that were written and synced
	ReadRate   Rate = "read"   // bytes that were read, with the page cache dropped
	CreateRate Rate = "create" // files that were made in one folder
	StatRate   Rate = "stat"   // calls of stat on those files
	ListRate   Rate = "list"   // names that were listed
)

// Rates lists them all, in the order in which reports show them.
var Rates = []Rate{WriteRate, ReadRate, CreateRate, StatRate, ListRate}

// OfBytes reports whether the rate counts bytes.
func (r Rate) OfBytes() bool { return r == WriteRate || r == ReadRate }

// Text words an amount of the rate, as "120 MiB/s" or "800/s".
func (r Rate) Text(perSecond float64) string {
	if r.OfBytes() {
		return words.Figure(perSecond/(1<<20)) + " MiB/s"
	}
	return words.Figure(perSecond) + "/s"
}
