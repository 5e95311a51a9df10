package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/words"
)

// Aspect is a part of a filesystem's state that a client may cache.
type Aspect string

// The aspects.
const (
	Data      Aspect = "data"      // a file's bytes
	Size      Aspect = "size"      // a file's size
	Name      Aspect = "name"      // which names exist, and which file each stands for
	Attribute Aspect = "attribute" // a file's mode and times
)

// Aspects lists them all, in the order in which reports show them.
var Aspects = []Aspect{Data, Size, Name, Attribute}

// Plural reads as "sizes".
func (a Aspect) Plural() string {
	if a == Data {
		return string(a)
	}
	return string(a) + "s"
}

// Staleness says how long another client saw the old state after a change was synced. An aspect that was not measured is left out.
type Staleness map[Aspect]Stale

// Stale is the staleness of one aspect.
type Stale struct {
	// Longest is the most seconds for which the old state was seen. It is 0 if the first look always saw the change.
	Longest float64 `json:"longest_s"`
	// AtLeast says that the old state outlasted the watch.
	AtLeast bool `json:"at_least,omitempty"`
	// LongerForWriter says that it outlasted the watch for a reader that had written the file itself. Longest leaves that out.
	LongerForWriter bool `json:"longer_for_writer,omitempty"`
	// Change is the one that took the longest to show, such as "a file that grew".
	Change string `json:"change,omitempty"`
	// Changes has the most seconds after each change that was tried.
	Changes map[string]float64 `json:"changes_s,omitempty"`
	// Cures lists the actions that each ended the staleness at once, in every trial.
	Cures []string `json:"cures,omitempty"`
	// Trials counts the trials.
	Trials int `json:"trials"`
}

// Reopening is the cure that close-to-open consistency promises.
const Reopening = "opening again"

// Time is Longest as a duration.
func (s Stale) Time() time.Duration { return time.Duration(s.Longest * float64(time.Second)) }

// Length reads as "none", "0.52 s" or "over 5 s".
func (s Stale) Length() string {
	switch {
	case s.Longest == 0:
		return "none"
	case s.AtLeast:
		return "over " + words.Duration(s.Time())
	}
	return words.Duration(s.Time())
}

// String reads as "3 s; cured by opening again or a lock".
func (s Stale) String() string {
	text := s.Length()
	if s.LongerForWriter {
		text += ", or longer if the reader wrote the file"
	}
	if len(s.Cures) == 0 {
		return text
	}
	return fmt.Sprintf("%s; cured by %s", text, strings.Join(s.Cures, " or "))
}
