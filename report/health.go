package report

// Health is what pfstest health found.
type Health struct {
	// BadNodes and BadTargets are those that the evidence singles out.
	BadNodes   []string `json:"bad_nodes"`
	BadTargets []string `json:"bad_targets"`
	// BadPaths are nodes and targets that fail only together. Neither is listed above for that.
	BadPaths []Path `json:"bad_paths"`
	// Undecided says that something went wrong, or went unchecked, that cannot be blamed on any node, target or path.
	Undecided bool `json:"undecided"`
	// Differences has a fact for each way in which the nodes differ.
	Differences []Fact `json:"differences,omitempty"`

	Nodes   []NodeHealth `json:"nodes"`
	Targets []string     `json:"targets,omitempty"`
	// Files is how many were written and read, and Bytes is how much was written.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Path is one node's connection to one storage target.
type Path struct {
	Node   string `json:"node"`
	Target string `json:"target"`
}

// NodeHealth is how one node fared on each target, as ranges of indices into Health.Targets: "0-3,8".
// A filesystem without targets has the one index 0. A failure here does not by itself blame the node or the target.
type NodeHealth struct {
	Name   string `json:"name"`
	Passed string `json:"passed,omitempty"`
	Failed string `json:"failed,omitempty"`
}
