// Package explain describes the specs without running them.
package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/agnivade/levenshtein"

	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/report"
)

// Entry is one spec, as pfstest list --json prints it.
type Entry struct {
	ID      string       `json:"id"`
	Text    string       `json:"text"`
	Level   report.Level `json:"level"`
	Source  string       `json:"source"`
	Meaning string       `json:"meaning"`
	Needs   []string     `json:"needs,omitempty"`
	Labels  []string     `json:"labels"`
	// KnownAs is the names of like tests elsewhere.
	KnownAs []string `json:"known_as,omitempty"`
	// ExcusedBy is what turns a failure into a deviation, on a mount documented to have it.
	ExcusedBy []string `json:"excused_by,omitempty"`
	// Tolerates is the findings that the level or an excuse can make less than a fail.
	Tolerates []string `json:"tolerates,omitempty"`
}

// All returns every spec, in the order of a run.
func All() (entries []Entry) {
	for _, d := range catalogue.Preview() {
		e := Entry{ID: d.ID, Text: d.Text, Level: d.Level, Source: d.Source, Meaning: d.Meaning, Labels: d.Labels, KnownAs: d.Aliases}
		if d.MinRanks > 1 {
			e.Needs = append(e.Needs, fmt.Sprint(d.MinRanks, " ranks"))
		}
		for _, capability := range d.Capabilities {
			e.Needs = append(e.Needs, string(capability))
		}
		if d.Topic() == "H5" {
			e.Needs = append(e.Needs, "--engine hdf5")
		}
		if d.Big() {
			e.Needs = append(e.Needs, "--label-filter big")
		}
		for _, departure := range d.Excuses {
			e.ExcusedBy = append(e.ExcusedBy, string(departure))
		}
		if d.Tolerated != nil {
			e.Tolerates = d.Tolerated.Names()
		}
		entries = append(entries, e)
	}
	return entries
}

// Find takes an id as people type it: "coll-4" is COLL-04. It also takes the
// name of one of HDF5's tests, which several specs may stand for.
func Find(typed string) ([]Entry, error) {
	id := strings.ToUpper(strings.TrimSpace(typed))
	named := slices.DeleteFunc(All(), func(e Entry) bool {
		return !slices.ContainsFunc(e.KnownAs, func(name string) bool { return strings.EqualFold(name, id) || strings.EqualFold(name, "t_"+id) })
	})
	if len(named) > 0 {
		return named, nil
	}
	if topic, digits, ok := strings.Cut(id, "-"); ok {
		if number, err := strconv.Atoi(digits); err == nil {
			id = fmt.Sprintf("%s-%02d", topic, number)
		}
	}
	nearest := slices.MinFunc(All(), func(a, b Entry) int {
		return cmp.Compare(levenshtein.ComputeDistance(a.ID, id), levenshtein.ComputeDistance(b.ID, id))
	})
	if nearest.ID != id {
		return nil, fmt.Errorf("no spec has the id %q; the nearest is %s, and pfstest list shows them all", typed, nearest.ID)
	}
	return []Entry{nearest}, nil
}

var onFailure = map[report.Level]string{
	report.Must:        "required; breaking it is a fail",
	report.Should:      "relied on by HDF5 or MPI-IO; what it tolerates is a deviation",
	report.Informative: "recorded; only junk, an error or lost data is a fail",
}

// String is the text of pfstest explain.
func (e Entry) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s  %s\n\n", e.ID, e.Text)
	meaning := "if it fails"
	if e.Level == report.Informative {
		meaning = "why"
	}
	for _, row := range [][2]string{
		{"level", fmt.Sprintf("%s: %s", e.Level, onFailure[e.Level])},
		{"source", e.Source},
		{meaning, e.Meaning},
		{"needs", strings.Join(e.Needs, ", ")},
		{"excused by", strings.Join(e.ExcusedBy, ", ")},
		{"tolerates", strings.Join(e.Tolerates, "; ")},
		{"known as", strings.Join(e.KnownAs, ", ")},
		{"labels", strings.Join(e.Labels, ", ")},
	} {
		if row[1] != "" {
			fmt.Fprintf(&out, "  %-12s %s\n", row[0], row[1])
		}
	}
	return out.String()
}

// WriteList writes a line for each spec.
func WriteList(w io.Writer, entries []Entry) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, e := range entries {
		text := e.Text
		if len(e.Needs) > 0 {
			text += " [needs " + strings.Join(e.Needs, ", ") + "]"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", e.ID, e.Level, text)
	}
	return table.Flush()
}
