package report

// Health is what pfstest health found.
type Health struct {
	// BadNodes lists the nodes that the evidence singles out. Like the next two lists, it is there even if it is empty.
	BadNodes []string `json:"bad_nodes"`
	// BadTargets lists the storage targets that the evidence singles out.
	BadTargets []string `json:"bad_targets"`
	// BadPaths lists nodes and targets that fail only together. Neither is listed above for that.
	BadPaths []Path `json:"bad_paths"`
	// Undecided says that something went wrong, or went unchecked, that cannot be blamed on any node, target or path.
	Undecided bool `json:"undecided"`
	// Differences has a fact for each way in which the nodes differ.
	Differences []Fact `json:"differences,omitempty"`

	// Nodes says how each node fared.
	Nodes []NodeHealth `json:"nodes"`
	// Targets lists the names of the storage targets.
	Targets []string `json:"targets,omitempty"`
	// Files counts the trials that began, each of which writes and reads a file.
	Files int `json:"files"`
	// Bytes is how much they were to write.
	Bytes int64 `json:"bytes"`
}

// Path is one node's connection to one storage target.
type Path struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Target is the target's name.
	Target string `json:"target"`
}

// NodeHealth is how one node fared on each target, as ranges of indices into the list of targets: "0-3,8".
// A filesystem without targets has the one index 0. A failure here does not by itself blame the node or the target.
type NodeHealth struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Passed is the targets on which it passed.
	Passed string `json:"passed,omitempty"`
	// Failed is the targets on which it failed.
	Failed string `json:"failed,omitempty"`
}
