package collective

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/planted"
)

// Hints tune how a file is laid out and accessed, under the names that the MPI
// standard, ROMIO and OMPIO use. They never change its bytes. A value that makes no
// sense fails Open, and so do ranks that differ on a hint that concerns them all.
type Hints map[string]string

// Status says what became of a hint.
type Status string

// What can become of a hint.
const (
	Applied     Status = "applied"          // it is in effect; a layout hint was read back from the filesystem
	Adjusted    Status = "adjusted"         // another value is in effect, as for cb_nodes=9 with 3 ranks
	NotApplied  Status = "not applied"      // it could have had an effect and had none, as for striping_unit on a file that exists
	Unsupported Status = "unsupported here" // this filesystem or this library has no such setting, as for striping_factor on ext4
	Unknown     Status = "unknown"          // there is no such hint, and the reason names the nearest
)

// An Outcome says what became of one hint.
type Outcome struct {
	// Key is the hint's name, as it was given.
	Key string `json:"key"`
	// Asked is the value that was given.
	Asked string `json:"asked"`
	// Status is what became of it.
	Status Status `json:"status"`
	// Value is the value in effect. For a layout, it is as the filesystem reads it back.
	Value string `json:"value,omitempty"`
	// Reason says why, unless it was applied.
	Reason string `json:"reason,omitempty"`
	// Ignored marks a layout request that was not applied although the filesystem accepted it, in a way that the filesystem does not
	// document.
	Ignored bool `json:"ignored,omitempty"`
}

func (o Outcome) String() string {
	text := fmt.Sprintf("%s=%s: %s", o.Key, o.Asked, o.Status)
	if o.Status == Adjusted {
		text += " to " + o.Value
	}
	if o.Reason != "" {
		text += ": " + o.Reason
	}
	return text
}

func layoutOutcomes(answers []drivers.Outcome) (outcomes []Outcome) {
	statuses := map[drivers.Status]Status{drivers.Applied: Applied, drivers.Adjusted: Adjusted, drivers.Unsupported: Unsupported}
	for _, a := range answers {
		outcomes = append(outcomes, Outcome{
			Key: string(a.Field), Status: cmp.Or(statuses[a.Status], NotApplied),
			Value: a.Got, Reason: a.Reason, Ignored: a.Status == drivers.Ignored,
		})
	}
	return outcomes
}

// Hints returns the hints in effect on this rank, defaults included, with the
// layout as it was read back. Open takes them as they are.
func (f *File) Hints() Hints {
	h, p := f.access.Hints, f.aggregation.Plan
	if planted.Bug("hints-not-reported") {
		return Hints{}
	}
	all := Hints{
		"romio_cb_read":     string(h.CollectiveRead),
		"romio_cb_write":    string(h.CollectiveWrite),
		"romio_ds_read":     string(h.SieveRead),
		"romio_ds_write":    string(h.SieveWrite),
		"romio_no_indep_rw": strconv.FormatBool(h.DeferOpen),
		"direct_read":       strconv.FormatBool(h.DirectRead),
		"direct_write":      strconv.FormatBool(h.DirectWrite),
	}
	for name, n := range map[string]int64{
		"cb_nodes": int64(len(p.Aggregators)), "cb_buffer_size": p.Buffer, "cb_block_size": p.BlockSize(),
		"ind_rd_buffer_size": h.ReadSieve, "ind_wr_buffer_size": h.WriteSieve, "romio_min_fdomain_size": h.MinDomain,
	} {
		if n != 0 {
			all[name] = strconv.FormatInt(n, 10)
		}
	}
	for name, value := range hints.OfLayout(f.creation.Layout) {
		if name != "gpfs_replicas" && value != "false" { // Open would refuse the count of a Lustre file's mirrors
			all[name] = value
		}
	}
	return all
}

// Outcomes says what became of each hint that this rank gave, in the order of
// their keys.
func (f *File) Outcomes() (outcomes []Outcome) {
	inEffect := f.Hints()
	for _, h := range f.access.Hints.Given {
		o := f.outcome(h, inEffect)
		o.Key, o.Asked = h.Key, h.Asked
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func (f *File) outcome(h hints.Hint, inEffect Hints) Outcome {
	switch {
	case h.Name == "" && !planted.Bug("unknown-hint-applied"):
		return Outcome{Status: Unknown, Reason: hints.WhyUnknown(h.Key)}
	case h.Unused != "":
		return Outcome{Status: Unsupported, Reason: h.Unused}
	case h.Field != "":
		return f.layoutOutcome(h, inEffect[h.Name])
	}
	if reason := f.obstacle(h); reason != "" {
		return Outcome{Status: NotApplied, Value: inEffect[h.Name], Reason: reason}
	}
	o := Outcome{Status: Applied, Value: cmp.Or(inEffect[h.Name], h.Value)}
	if o.Value != h.Value {
		o.Status, o.Reason = Adjusted, map[string]string{
			"cb_nodes":      f.aggregation.Plan.Limit,
			"cb_block_size": "a domain is a whole number of blocks",
			"direct_read":   "the file was opened with O_DIRECT",
			"direct_write":  "the file was opened with O_DIRECT",
		}[h.Name]
	}
	return o
}

func (f *File) layoutOutcome(h hints.Hint, inEffect string) Outcome {
	answers := f.creation.Outcomes
	if i := slices.IndexFunc(answers, func(o Outcome) bool { return o.Key == string(h.Field) }); i >= 0 {
		return answers[i]
	}
	if f.creation.Created {
		return Outcome{Status: NotApplied, Value: inEffect, Reason: "this value leaves the choice to the filesystem"}
	}
	return Outcome{Status: NotApplied, Value: inEffect, Reason: "the file exists, and a layout is fixed when a file is made"}
}

// obstacle says why a hint that could have an effect has none, or returns "".
func (f *File) obstacle(h hints.Hint) string {
	s, striped := f.access.Hints, f.aggregation.Plan.Striped()
	switch h.Name {
	case "romio_ds_write":
		if f.noLocks != nil && h.Value == string(hints.Enable) {
			return "sieving needs byte-range locks: " + f.noLocks.Error()
		}
	case "direct_read", "direct_write":
		if f.noDirect != nil && h.Value == "true" {
			return f.noDirect.Error()
		}
	case "cb_block_size", "romio_min_fdomain_size":
		if striped {
			return "domains follow the file's stripes"
		}
	case "romio_lustre_co_ratio":
		if !striped {
			return "the file is not striped"
		}
	case "cb_config_list":
		if s.PerNode == 0 {
			return "aggregators are not chosen by host name; use *:COUNT"
		}
	case "collective_buffering":
		if s.CollectiveRead != s.Buffering || s.CollectiveWrite != s.Buffering {
			return "romio_cb_read or romio_cb_write overrides it"
		}
	case "file_perm":
		if !f.creation.Created {
			return "the file exists"
		}
	case "romio_synchronized_flush":
		if h.Value == string(hints.Disable) {
			return "Sync always waits for all ranks"
		}
	}
	return ""
}
