package task

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/explore/dataset/generate"
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Datasets is one rank's part in a spec that runs generated programs through HDF5 or PnetCDF.
type Datasets struct {
	Part
	*script.Session
	Step func(format string, args ...any)
}

// Run is collective. It runs so many programs that use only the given options and that are wanted, and ends the spec at the first finding.
func (x *Datasets) Run(count int, options []dataset.Option, wanted func(*dataset.Plan) bool) {
	const mostRanks = 8
	g := &generate.Generator{Abilities: x.Player.Abilities(), Dice: random.New(x.Key), Disk: catalogue.DefaultDisk / 2, Density: 0.2}
	for _, s := range dataset.Settings {
		if !slices.Contains(options, s.Option) {
			g.Lacks = append(slices.Clip(g.Lacks), s.Option)
		}
	}
	for n, tries := 0, 0; n < count; tries++ {
		if tries > 1000*count {
			x.Skip("this build of %s lacks what the programs need", g.Library)
		}
		if plan := g.Program(generate.Transfers, min(x.World.Size(), mostRanks)); plan != nil && wanted(plan) && !hinted(plan) {
			n++
			x.Step("generated program %d", n)
			x.play(synced(plan), filepath.Join(x.Folder, fmt.Sprint("generated-", n)))
		}
	}
}

// hinted reports a program that would take the MPI library through more than its usual ways.
func hinted(plan *dataset.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(s dataset.Step) bool { return len(s.Hints) > 0 })
}

// synced puts a sync after each write, since OMPIO can store a collective write after the same rank's next call.
func synced(plan *dataset.Plan) *dataset.Plan {
	var p dataset.Program
	for _, s := range plan.Steps {
		if s.Op != dataset.Sync {
			p.Steps = append(p.Steps, s)
		}
		if s.Op == dataset.Write {
			p.Steps = append(p.Steps, dataset.Step{Op: dataset.Sync})
		}
	}
	return p.Repaired(plan.Library)
}

func (x *Datasets) play(plan *dataset.Plan, path string) {
	s, rank := x.Player.Script(plan), x.World.Rank()
	played := s.Share(rank, path, x.Program.FileName(path)).Play(x.Process)
	if fault := s.Judge(map[int]script.Played{rank: played}); fault != nil {
		finding := script.Finding(fault)
		if played.Errno != 0 {
			finding = judge.OfError(played.Errno)
		}
		x.Found(catalogue.Observation{Finding: finding, Facts: []report.Fact{{Label: "steps", Text: strings.Join(plan.Text(), "\n")}}})
	}
	must(0, x.World.Barrier())
	x.Checked()
}
