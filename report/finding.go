package report

import "slices"

// Kind is what a rank saw go wrong, whichever spec it was running.
type Kind string

// The kinds of finding that accuse the filesystem or the library.
const (
	OlderData      Kind = "older data"                                            // the bytes of an earlier write to that place
	OtherData      Kind = "another writer's data"                                 // the bytes of another rank's write to that place
	ZerosForData   Kind = "zeros for data"                                        // zeros where something was written
	Junk           Kind = "junk"                                                  // bytes that nobody wrote at that offset, or a buffer that a read counted and did not fill
	ShortFile      Kind = "a short file"                                          // a size that is too small, or a read that ends too early
	LongFile       Kind = "a file that is too long"                               // a size that is too large, or a read that goes past the end
	SkippedData    Kind = "data skipped by SEEK_DATA"                             // a hole where there is data
	NotAtomic      Kind = "a result that no order of the calls explains"          // torn appends, or a lost update
	StaleName      Kind = "a stale name or listing"                               // a name as it was before another rank changed it
	StaleAttribute Kind = "a stale attribute"                                     // a mode or a time as it was before another rank changed it
	LockNotHeld    Kind = "a lock that does not exclude"                          // a lock that was granted while another rank held it
	LostName       Kind = "a name that is lost, or is back"                       // an outage undid a change to a name
	DoneTwice      Kind = "a call that took effect twice"                         // an outage repeated a call
	WrongLayout    Kind = "a layout or hint that is not as asked"                 // other stripes, OSTs or hints than those requested
	Refusal        Kind = "a refusal"                                             // an error from a call, or a count that no read or write may return
	ShortTransfer  Kind = "a transfer that stops early, and has to be carried on" // a short read, or EINTR from an asynchronous one, where going on gives the right data
	Unclassified   Kind = "a failed assertion"                                    // anything else
)

// Finding is the observation that decided a fail or a deviation.
type Finding struct {
	// Kind is what went wrong.
	Kind Kind `json:"kind"`
	// Call is the call that was refused, such as "open".
	Call string `json:"call,omitempty"`
	// Errno is the error that it gave, such as "ESTALE".
	Errno string `json:"errno,omitempty"`
	// Subject is what was being checked, for a kind that does not say so itself. It holds no rank, offset or size.
	Subject string `json:"subject,omitempty"`
	// Crossed is the synchronisation between the change and the observation, such as "after close and open".
	Crossed string `json:"crossed,omitempty"`
	// OtherClient says that the change was made on another client than the observation.
	OtherClient bool `json:"other_client,omitempty"`
	// Stale says that it is put down to a cache, and not to a lasting fault.
	Stale bool `json:"stale,omitempty"`
	// Allow names a departure that makes it a deviation, if the contract allows that.
	Allow string `json:"allow,omitempty"`
}

// String reads as "a short file after close and open, on another client".
func (f Finding) String() string {
	text := string(f.Kind)
	if f.Errno != "" {
		text = f.Errno
	}
	if f.Call != "" {
		text += " from " + f.Call
	}
	if f.Crossed != "" {
		text += " " + f.Crossed
	}
	if f.OtherClient {
		text += ", on another client"
	}
	if f.Subject != "" {
		text += ": " + f.Subject
	}
	return text
}

// Signature is the same for findings of one cause. It leaves out what varies with the rank that happens to look first.
func (f Finding) Signature() string {
	switch f.OtherClient = false; {
	case f.AboutAName():
		return string(StaleName)
	case f.Kind == Junk, f.Kind == ShortTransfer:
		return string(f.Kind)
	}
	return f.String()
}

// AboutAName reports that a client went by a name that was out of date, whichever call showed it.
func (f Finding) AboutAName() bool {
	byName := slices.Contains([]string{"open", "stat", "lstat", "mkdir", "unlink", "rename", "link"}, f.Call)
	return f.Kind == StaleName || f.Kind == Refusal && byName && (f.Errno == "ENOENT" || f.Errno == "ESTALE")
}

// AboutData reports that the bytes or the size of a file were wrong.
func (f Finding) AboutData() bool {
	return slices.Contains([]Kind{OlderData, OtherData, ZerosForData, Junk, ShortFile, LongFile}, f.Kind)
}

// Fault is one way in which a result went wrong.
type Fault struct {
	// Verdict is the verdict that it would have had alone.
	Verdict Verdict `json:"verdict"`
	// Signature is how it went wrong. It is empty in a result of an earlier release that did not record enough for one.
	Signature string `json:"signature,omitempty"`
	// Finding is what was observed.
	Finding *Finding `json:"finding,omitempty"`
	// Summary is one line about it.
	Summary string `json:"summary,omitempty"`
}

// Like reports that two faults are the same, as far as both say.
func (f Fault) Like(other Fault) bool {
	return f.Verdict == other.Verdict && (f.Signature == other.Signature || f.Signature == "" || other.Signature == "")
}

// Faults lists each way in which the result went wrong, the one that decided first.
func (s *Spec) Faults() (faults []Fault) {
	all := append([]Fault{{s.Verdict, s.Signature, s.Finding, s.Summary}}, s.AlsoSeen...)
	if s.Soak != nil {
		for i := range s.Soak.Groups {
			all = append(all, s.Soak.Groups[i].First.Faults()...)
		}
	}
	for _, f := range all {
		if f.Verdict.ExitCode(true) != ExitOK && !slices.ContainsFunc(faults, f.Like) {
			faults = append(faults, f)
		}
	}
	return faults
}
