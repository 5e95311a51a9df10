package task

import (
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/collective"
)

// Result is what one case came to.
type Result struct {
	Case
	// Ranks counts the ranks.
	Ranks int `json:"ranks"`
	// Size is the bytes that each rank moved.
	Size int64 `json:"size"`
	// WriteMiB is the median bandwidth of writes, over all ranks' data, in MiB a second.
	WriteMiB float64 `json:"write_mib_s"`
	// ReadMiB is the same for reads.
	ReadMiB float64 `json:"read_mib_s"`
	// Write details the writes.
	Write Figures `json:"write"`
	// Read details the reads.
	Read Figures `json:"read"`
	// Outcomes says what became of each hint.
	Outcomes []collective.Outcome `json:"hint_outcomes,omitempty"`
}

// Figures are the details of the writes or the reads of a case.
type Figures struct {
	// MiB is the bandwidth of each trial in MiB a second, in ascending order.
	MiB []float64 `json:"mib_s"`
	// Slowest is the rank that spent the most time in the filesystem in the median
	// trial. A collective call ends at the same moment for all.
	Slowest int `json:"slowest_rank"`
	Phases      // that rank's

	trials [][]sample // by rank
}

// Phases is where a rank's time went, in seconds.
type Phases struct {
	// Plan is the seconds that the rank spent on planning.
	Plan float64 `json:"plan_s"`
	// Exchange is the seconds that it spent on exchanging data with other ranks.
	Exchange float64 `json:"exchange_s"`
	// IO is the seconds that it spent in reads or writes.
	IO float64 `json:"io_s"`
	// Sync is the seconds that it spent on the sync.
	Sync float64 `json:"sync_s"`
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
