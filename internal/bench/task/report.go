package task

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Report is a whole benchmark, as --json prints it.
type Report struct {
	// Format is the version of this layout.
	Format int `json:"format"`
	// Sync says that a sync was timed with each write.
	Sync bool `json:"sync_timed"`
	// Results has one entry for each case.
	Results []Result `json:"results"`
	// Best is the fastest hints as a ROMIO_HINTS file, if several sets of hints were tried.
	Best string `json:"best_hints,omitempty"`
}

// NewReport sums up the results of a run.
func NewReport(config Config, results []Result) Report {
	return Report{Format: 1, Sync: config.Sync, Results: results, Best: best(results)}
}

// best picks the hints with the highest geometric mean over all writes and reads.
func best(results []Result) string {
	scores, first := map[string]float64{}, map[string]Result{}
	for _, r := range slices.Backward(results) {
		set := hints.Format(r.Hints)
		scores[set], first[set] = scores[set]+math.Log(r.WriteMiB*r.ReadMiB), r
	}
	if len(scores) < 2 {
		return ""
	}
	winner := hints.Format(results[0].Hints)
	for set, score := range scores {
		if score > scores[winner] {
			winner = set
		}
	}
	effective := map[string]string{}
	for _, o := range first[winner].Outcomes {
		if o.Status == collective.Applied || o.Status == collective.Adjusted {
			effective[hints.Name(o.Key)] = o.Value
		}
	}
	if effective["cb_nodes"] != "" && effective["cb_config_list"] == "" {
		effective["cb_config_list"] = "*:*" // or ROMIO keeps to one aggregator on each node
	}
	return "# the fastest of those tried, without any that had no effect\n" + hints.Format(effective)
}

// Trials counts those whose data was read back and compared.
func (r Report) Trials() (n int) {
	for _, one := range r.Results {
		n += len(one.Write.MiB)
	}
	return n
}

// Specs is the results as a run's. An id stays the same from night to night.
func (r Report) Specs() (specs []report.Spec) {
	for _, one := range r.Results {
		id, text := "BENCH-"+one.Kind, fmt.Sprintf("bandwidth of %s I/O, %v", one.Mode, one.Pattern)
		if one.Piece > 0 {
			id += "-" + strings.ReplaceAll(words.Bytes(one.Piece), " ", "")
		}
		if one.Mode == Independent {
			id += "-independent"
		}
		if r.Best != "" { // Hints were swept.
			id += " " + oneLine(one.Hints)
		}
		result := judge.Result(id, text, judge.Observed, fmt.Sprintf("write %.0f MiB/s, read %.0f MiB/s", one.WriteMiB, one.ReadMiB))
		result.Level, result.Bandwidth = report.Informative, &report.Bandwidth{Write: one.WriteMiB, Read: one.ReadMiB}
		specs = append(specs, result)
	}
	return specs
}

func oneLine(set map[string]string) string {
	return strings.NewReplacer(" ", "=", "\n", " ").Replace(strings.TrimSpace(hints.Format(set)))
}

// Print writes the report as a table.
func (r Report) Print(out io.Writer) error {
	first, sync := r.Results[0], "Sync was not timed, so writes may end in the cache"
	if r.Sync {
		sync = "Each write was timed with its sync"
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Ranks: %d. Trials: %d, all verified. %s; reads follow at once.\n\n", first.Ranks, len(first.Write.MiB), sync)
	fmt.Fprintln(w, "PATTERN\tMODE\tPER RANK\t\tMiB/s\tRANGE\tPLAN\tEXCHANGE\tI/O\tSYNC\tSLOWEST\tHINTS")
	notes := map[string]bool{}
	for _, one := range r.Results {
		fmt.Fprintf(w, "%v\t%s\t%s\twrite\t%s\t%s\n", one.Pattern, one.Mode, words.Bytes(one.Size), one.Write.cells(), oneLine(one.Hints))
		fmt.Fprintf(w, "\t\t\tread\t%s\t\n", one.Read.cells())
		for _, o := range one.Outcomes {
			if o.Status != collective.Applied {
				notes["hint "+o.String()] = true
			}
		}
	}
	fmt.Fprintln(w, "\nMiB/s is the median. Phases are in ms, on the rank that was longest in I/O.")
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintln(w, note)
	}
	if r.Best != "" {
		fmt.Fprint(w, "\nAs a ROMIO_HINTS file:\n\n", r.Best)
	}
	return w.Flush()
}

func (f Figures) cells() string {
	return fmt.Sprintf("%.0f\t%.0f-%.0f\t%.1f\t%.1f\t%.1f\t%.1f\trank %d",
		Median(f.MiB), f.MiB[0], f.MiB[len(f.MiB)-1], 1e3*f.Plan, 1e3*f.Exchange, 1e3*f.IO, 1e3*f.Sync, f.Slowest)
}
