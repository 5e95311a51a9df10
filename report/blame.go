package report

// Blame is one answer of pfstest triage.
type Blame struct {
	// Layer is the layer at fault.
	Layer string `json:"layer"`
	// Text names the layer, and the part of it if that is known.
	Text string `json:"text"`
	// Reason gives the evidence, in a sentence.
	Reason string `json:"reason"`
	// Specs lists the ids of the results that it is about.
	Specs []string `json:"specs,omitempty"`
	// Kind is set if the program's calls were seen: "race" if nothing orders two calls, "not-promised" if they need a guarantee that neither
	// the mount nor its contract gives, and "promise-broken" if only the contract gives it.
	Kind string `json:"kind,omitempty"`
	// Guarantee is the id of that guarantee.
	Guarantee string `json:"guarantee,omitempty"`
	// Facts names the two calls.
	Facts []Fact `json:"facts,omitempty"`
	// Certainty says how sure the answer is, with the chance of a coincidence. It is set for a user's command.
	Certainty string `json:"certainty,omitempty"`
	// Settings lists scripts for a shell. Any one of them avoids the fault.
	Settings []string `json:"settings,omitempty"`
}
