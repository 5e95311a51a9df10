package report

// Absence is nodes that a run went on without.
type Absence struct {
	// Nodes lists their names.
	Nodes []string `json:"nodes"`
	// Why is the reason that they could not take part.
	Why string `json:"why"`
}
