package report

import (
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/words"
)

// Safety is whether a program may rely on something, across clients.
type Safety string

// The answers.
const (
	Safe       Safety = "safe"        // all of the row's specs passed across clients, and the mount's documents name no departure
	Unsafe     Safety = "unsafe"      // the mount broke the row, or lacks the call, or its documents say that it does not hold
	NotChecked Safety = "not checked" // the run used one client, or one of the specs gave no answer
)

// Guarantee says whether a program may rely on one property of the mount, or use it for one purpose.
type Guarantee struct {
	// ID is the row's id.
	ID string `json:"id"`
	// Text is what holds, if it is safe.
	Text string `json:"text"`
	// Use says that the row is a purpose, such as parallel HDF5, which follows from the other rows.
	Use bool `json:"use,omitempty"`
	// Safety is the answer. A conditional row has "unsafe", since a program that does not wait is not safe.
	Safety Safety `json:"safety"`
	// Specs lists the specs that show the answer or, if it is not checked, those that are missing.
	Specs []string `json:"specs,omitempty"`
	// Reason says why it is unsafe, or not checked.
	Reason string `json:"reason,omitempty"`
	// Checked adds up what those specs observed, if it is safe.
	Checked *Checked `json:"checked,omitempty"`
	// Remedy is the mount option or setting that is documented to mend it.
	Remedy string `json:"remedy,omitempty"`
	// Library says, for a row that names a library, whether that library itself ran.
	Library string `json:"library,omitempty"`
	// Condition is set if it is unsafe only while a cache is stale.
	Condition *Condition `json:"condition,omitempty"`
}

// Condition is what a program can do to make a guarantee hold, as measured. Either the wait or any one of the cures is enough.
type Condition struct {
	// Wait is how many seconds to wait. It is absent if the staleness outlasted the watch.
	Wait float64 `json:"wait_s,omitempty"`
	// Cures lists the actions that end the staleness at once.
	Cures []string `json:"cures,omitempty"`
	// ReadOnly says that the wait is enough only for a reader that has not written the file.
	ReadOnly bool `json:"read_only,omitempty"`
	// AfterSync says that the writer must sync first.
	AfterSync bool `json:"after_sync,omitempty"`
}

// String reads as "after 3 s, or after opening again".
func (c Condition) String() string {
	var ways []string
	if c.Wait > 0 {
		ways = []string{"after " + words.Duration(time.Duration(c.Wait*float64(time.Second)))}
	}
	if c.Wait > 0 && c.ReadOnly {
		ways[0] += " if the reader has not written the file"
	}
	if c.Cures != nil {
		ways = append(ways, "after "+strings.Join(c.Cures, " or "))
	}
	if c.AfterSync {
		return strings.Join(ways, ", or ") + ", once the writer has synced"
	}
	return strings.Join(ways, ", or ")
}

// Conditional is the Label of a guarantee that has a Condition.
const Conditional = "conditional"

// Label is the answer in a word: Conditional, or else the Safety.
func (g Guarantee) Label() string {
	if g.Condition != nil {
		return Conditional
	}
	return string(g.Safety)
}

// Why gives the grounds of an answer that is not Safe, what mends it, and whether its library ran.
func (g Guarantee) Why() string {
	parts := []string{g.Reason, g.Remedy, g.Library}
	if g.Condition != nil {
		parts = slices.Insert(parts, 0, "safe "+g.Condition.String())
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// Departure is a way in which the mount is documented to depart from POSIX.
type Departure struct {
	// Name is the departure's name, as in a contract.
	Name string `json:"name"`
	// Text says what it is, and on whose word.
	Text string `json:"text"`
	// Remedy is the mount option or setting that ends it.
	Remedy string `json:"remedy,omitempty"`
	// Assumed says that it goes by the filesystem's defaults, since the mount does not show its settings.
	Assumed bool `json:"assumed,omitempty"`
	// Lasts is the most seconds that the documents let its staleness last.
	Lasts float64 `json:"lasts_s,omitempty"`
}
