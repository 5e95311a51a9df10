package report

// Kind is what a rank saw go wrong, whichever spec it was running.
type Kind string

// The kinds of finding that accuse the filesystem or the library.
const (
	OlderData      Kind = "older data"
	OtherData      Kind = "another writer's data"
	ZerosForData   Kind = "zeros for data"
	Junk           Kind = "junk" // bytes that nobody wrote at that offset
	ShortFile      Kind = "a short file"
	LongFile       Kind = "a file that is too long"
	SkippedData    Kind = "data skipped by SEEK_DATA"
	NotAtomic      Kind = "a result that no order of the calls explains"
	StaleName      Kind = "a stale name or listing"
	StaleAttribute Kind = "a stale attribute"
	LockNotHeld    Kind = "a lock that does not exclude"
	WrongLayout    Kind = "a layout or hint that is not as asked"
	Refusal        Kind = "a refusal"
	Unclassified   Kind = "a failed assertion"
)

// Finding is the observation that decided a fail or a deviation. Results with
// equal findings are likely to have one cause.
type Finding struct {
	Kind Kind `json:"kind"`
	// Call and Errno describe a Refusal, such as "open" and "ESTALE".
	Call  string `json:"call,omitempty"`
	Errno string `json:"errno,omitempty"`
	// Crossed is the synchronisation between the change and the observation, such as "after close and open".
	Crossed string `json:"crossed,omitempty"`
	// OtherClient says that the change was made on another client than the observation.
	OtherClient bool `json:"other_client,omitempty"`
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
	return text
}
