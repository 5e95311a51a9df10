package fsprobe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pfstest/pfstest/internal/words"
)

// mostTargetRows keeps a large site's table on a screen: past it, only targets in trouble get a row.
const mostTargetRows = 16

// Table returns the result as text for a terminal.
func (r *Result) Table() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }

	row("filesystem", fmt.Sprintf("%s, %s on %s", r.Type, r.Source, r.MountPoint))
	row("options", strings.Join(r.Options, ","))
	row("driver", r.Driver)
	row("space", words.Size(r.FreeBytes)+" free of "+words.Size(r.TotalBytes))
	row("block size", words.Size(r.BlockSize))
	row("new files", r.Layout.String())
	row("consistency", fmt.Sprintf("%s (%s)", r.Model, r.ModelSource))
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		row(name, r.Settings[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Pools)) {
		row("pool "+name, fmt.Sprint("OSTs ", r.Pools[name]))
	}
	r.targetRows(row)

	row()
	row("CAPABILITY", "HAS", "EVIDENCE")
	for _, f := range r.Capabilities {
		has := "no"
		if f.Present {
			has = "yes"
		}
		row(string(f.Capability), has, f.Evidence)
	}
	if len(r.Deviations)+len(r.Warnings) > 0 {
		row()
	}
	for _, d := range r.Deviations {
		row("deviation", fmt.Sprintf("%s (%s)", d.Text, d.Source))
	}
	for _, warning := range r.Warnings {
		row("warning", warning)
	}
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

func (r *Result) targetRows(row func(cells ...string)) {
	if len(r.Targets) == 0 {
		return
	}
	row()
	row("TARGET", "FREE", "SIZE", "STATE")
	var rest struct{ count, free, total int64 }
	for _, t := range r.Targets {
		name := fmt.Sprintf("%s %d", t.Kind, t.Index)
		switch {
		case t.Trouble != "":
			row(name, words.Size(t.FreeBytes), words.Size(t.TotalBytes), strings.TrimPrefix(t.Trouble, "is "))
		case len(r.Targets) <= mostTargetRows || t.Kind != "OST":
			row(name, words.Size(t.FreeBytes), words.Size(t.TotalBytes), "healthy")
		default:
			rest.count, rest.free, rest.total = rest.count+1, rest.free+t.FreeBytes, rest.total+t.TotalBytes
		}
	}
	if rest.count > 0 {
		row(fmt.Sprintf("%d OSTs", rest.count), words.Size(rest.free), words.Size(rest.total), "healthy")
	}
}
