package report

// Blame is one answer of pfstest triage.
type Blame struct {
	// Layer is "filesystem", "library", "together", "hdf5", "program", "environment", "pfstest", "undecided" or "none".
	Layer string `json:"layer"`
	// Text names the layer, and the part of it if that is known.
	Text   string   `json:"text"`
	Reason string   `json:"reason"`
	Specs  []string `json:"specs,omitempty"` // the ids of those that it is about
	// Kind is set if the program's calls were seen: "race", "not-promised" or "promise-broken". The last two have a Guarantee. Facts name the two calls.
	Kind      string `json:"kind,omitempty"`
	Guarantee string `json:"guarantee,omitempty"`
	Facts     []Fact `json:"facts,omitempty"`
	// Certainty, with the chance of a coincidence, is set for a user's command.
	Certainty string `json:"certainty,omitempty"`
	// Settings are scripts for a shell. Any one of them avoids the fault.
	Settings []string `json:"settings,omitempty"`
}
