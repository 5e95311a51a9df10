package report

import (
	"fmt"
	"slices"
	"strings"
)

// Generated describes the finding of a generated program under a library, in terms that other runs share.
type Generated struct {
	// Symptom is how the program went wrong.
	Symptom string `json:"symptom"`
	// Traits lists the features that the program uses.
	Traits []string `json:"traits,omitempty"`
	// Steps counts its steps.
	Steps int `json:"steps"`
	// Shrunk says that shrinking went to its end, so that the fault needs each trait.
	Shrunk bool `json:"shrunk,omitempty"`
	// Rare says that it was run again, and never went wrong again.
	Rare bool `json:"rare,omitempty"`
	// LosesData says that wrong data was stored or returned, with no error.
	LosesData bool `json:"loses_data,omitempty"`
	// Variants lists other findings that are likely to have the same cause.
	Variants []Generated `json:"variants,omitempty"`
}

// Standing is how a result under a library compares with what the stock release is known to do.
type Standing string

// The standings.
const (
	AsInStock   Standing = "stock"        // the stock release is known to have this fault
	NewInBuild  Standing = "new"          // controls put the fault in the library, and the record of the release would have it if the release did
	NotCompared Standing = "not compared" // the release has no record, or the result says too little
)

// Stock is how a result under a library compares with the stock release.
type Stock struct {
	// Standing is the answer.
	Standing Standing `json:"standing"`
	// Release is the release that it was compared with.
	Release string `json:"release,omitempty"`
	// Reason says why it was not compared.
	Reason string `json:"reason,omitempty"`
	// MayBeStock says of one that is not compared that a fault of the release could account for it.
	MayBeStock bool `json:"may_be_stock,omitempty"`
	// LosesData says that wrong data was stored or returned, with no error.
	LosesData bool `json:"loses_data,omitempty"`
	// FirstWithout is the next release that is known not to have the fault.
	FirstWithout string `json:"first_without,omitempty"`
	// Avoid lists settings of variables, of which any one keeps the fault away.
	Avoid []string `json:"avoid,omitempty"`
}

// Details words all but the standing, and may be "".
func (s Stock) Details() string {
	var parts []string
	if s.LosesData {
		parts = append(parts, "it loses data")
	}
	if s.FirstWithout != "" {
		parts = append(parts, "gone in "+s.FirstWithout)
	}
	if s.Avoid != nil {
		parts = append(parts, "avoided by "+strings.Join(s.Avoid, ", or by "))
	}
	return strings.Join(slices.DeleteFunc(append(parts, s.Reason), func(part string) bool { return part == "" }), "; ")
}

func (s Stock) String() string {
	head := map[Standing]string{
		AsInStock: "as in stock " + s.Release, NewInBuild: fmt.Sprintf("new: the record of stock %s does not have it", s.Release), NotCompared: "not compared with the stock release",
	}[s.Standing]
	return strings.TrimSuffix(head+"; "+s.Details(), "; ")
}

// WithStanding lists the results that have one.
func (r *Run) WithStanding(standing Standing) []Spec {
	return slices.DeleteFunc(slices.Clone(r.Specs), func(s Spec) bool { return s.Stock == nil || s.Stock.Standing != standing })
}
