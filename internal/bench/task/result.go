package task

import (
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/collective"
)

// Result is what one case came to. Its JSON form is public.
type Result struct {
	Case
	Ranks    int                  `json:"ranks"`
	Size     int64                `json:"size"` // bytes that each rank moved
	WriteMiB float64              `json:"write_mib_s"`
	ReadMiB  float64              `json:"read_mib_s"`
	Write    Figures              `json:"write"`
	Read     Figures              `json:"read"`
	Outcomes []collective.Outcome `json:"hint_outcomes,omitempty"`
}

// Figures detail the writes or the reads of a case.
type Figures struct {
	MiB []float64 `json:"mib_s"` // of each trial, in ascending order
	// Slowest is the rank that spent the most time in the filesystem in the median
	// trial. A collective call ends at the same moment for all.
	Slowest int `json:"slowest_rank"`
	Phases      // that rank's

	trials [][]sample // by rank
}

// Phases is where a rank's time went, in seconds.
type Phases struct {
	Plan     float64 `json:"plan_s"`
	Exchange float64 `json:"exchange_s"`
	IO       float64 `json:"io_s"`
	Sync     float64 `json:"sync_s"`
}

type sample struct {
	Took float64
	Phases
}

func longest(byRank []sample) (took float64) {
	for _, s := range byRank {
		took = max(took, s.Took)
	}
	return took
}

func (r *Result) summarise() {
	total := float64(r.Size) * float64(r.Ranks) / (1 << 20)
	r.WriteMiB, r.ReadMiB = r.Write.summarise(total), r.Read.summarise(total)
}

func (f *Figures) summarise(totalMiB float64) (median float64) {
	slices.SortFunc(f.trials, func(a, b []sample) int { return cmp.Compare(longest(b), longest(a)) })
	for _, trial := range f.trials {
		f.MiB = append(f.MiB, totalMiB/longest(trial))
	}
	for rank, s := range f.trials[(len(f.trials)-1)/2] {
		if rank == 0 || s.IO > f.IO {
			f.Slowest, f.Phases = rank, s.Phases
		}
	}
	return Median(f.MiB)
}

// Median returns the middle of some values, of which there must be one.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
