package diff

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	// A spread is taken from at least fewestNights, and at most mostNights.
	fewestNights, mostNights = 3, 14
	// leastDrop keeps a very steady figure from being reported for a trifle.
	leastDrop = 0.05
)

// level is the recent values of one figure.
type level struct {
	usual []float64
	// low holds the drops since the last usual night. They must not widen the spread, and hide the next.
	low []float64
}

// floor is the least value that the usual ones account for. With few of them it allows for
// a poor estimate, much as Student's t would. Noise scales with the figure, so it works on logarithms.
func (l *level) floor() float64 {
	n := float64(len(l.usual))
	if n < fewestNights {
		return slices.Min(l.usual) / timeFactor
	}
	var mean, squares float64
	for _, value := range l.usual {
		mean += math.Log(value) / n
	}
	for _, value := range l.usual {
		squares += math.Pow(math.Log(value)-mean, 2)
	}
	deviations := 3 + 8/(n-1)
	return min(math.Exp(mean-deviations*math.Sqrt(squares/(n-1))), math.Exp(mean)*(1-leastDrop), slices.Min(l.usual))
}

// add takes the next night's value, and describes it if it is a drop. A drop that lasts becomes the usual.
func (l *level) add(value float64) (drop string) {
	if len(l.usual) == 0 || value >= l.floor() {
		l.usual, l.low = append(l.usual[max(len(l.usual)+1-mostNights, 0):], value), nil
		return ""
	}
	earlier := fmt.Sprintf("%.0f", slices.Min(l.usual))
	if len(l.usual) > 1 {
		earlier += fmt.Sprintf("-%.0f in %s", slices.Max(l.usual), words.Count(len(l.usual), "run"))
	}
	if l.low = append(l.low, value); len(l.low) == fewestNights {
		l.usual, l.low = l.low, nil
	}
	return fmt.Sprintf("%s → %.0f MiB/s", earlier, value)
}

// levels follows each figure, by its cell, its id and its direction.
type levels map[[3]string]*level

// add takes a night's cells, and returns their drops.
func (all levels) add(cells []*report.Run) (drops []SpecChange) {
	for _, cell := range cells {
		for _, r := range Results(cell) {
			if r.Bandwidth == nil {
				continue
			}
			var texts []string
			for i, value := range []float64{r.Bandwidth.Write, r.Bandwidth.Read} {
				key := [3]string{runconfig.CellKey(cell.Cell), r.ID, []string{"write", "read"}[i]}
				if all[key] == nil {
					all[key] = &level{}
				}
				if value <= 0 {
					continue
				}
				if drop := all[key].add(value); drop != "" {
					texts = append(texts, key[2]+" "+drop)
				}
			}
			if texts != nil {
				drops = append(drops, SpecChange{Kind: Dropped, Cell: cell.Cell, ID: r.ID, Before: r, After: r, Drop: strings.Join(texts, "; ")})
			}
		}
	}
	return drops
}

// addDrops puts them in their place among the changes.
func (d *Diff) addDrops(drops []SpecChange) {
	d.Specs = slices.Insert(d.Specs, d.Count(Broke)+d.Count(Lost), drops...)
}
