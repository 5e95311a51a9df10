package reference

import (
	"cmp"
	"strings"

	"github.com/pfstest/pfstest/internal/specs/explain"
	"github.com/pfstest/pfstest/internal/testing/proof"
	_ "github.com/pfstest/pfstest/suites"
)

func specsPage(p *page) {
	entries := explain.All()
	p.block("# Specs")
	p.block(`pfstest has %d specs, and their ids are permanent. ´pfstest explain ID´ also says what a spec tolerates, and what its failure
means for users of HDF5 and MPI-IO. A spec's [level](results.md#level) says how binding it is. A [departure](contracts.md#departures) that excuses it
turns its failure into a deviation, on a mount whose contract allows that departure.`, len(entries))
	topic := ""
	for _, e := range entries {
		if next, _, _ := strings.Cut(e.ID, "-"); next != topic {
			topic = next
			p.block("## %s", topic)
			p.table("Id", "Level", "Requirement", "Source", "Needs", "Excused by", "Known elsewhere as")
		}
		p.described("a failure of "+e.ID, e.Meaning)
		p.row(e.ID, string(e.Level), e.Text, p.described("the source of "+e.ID, e.Source), strings.Join(e.Needs, ", "), strings.Join(e.ExcusedBy, ", "), code(e.KnownAs...))
	}
}

func faultsPage(p *page) {
	faults := proof.Faults()
	p.block("# Planted faults")
	p.block(`Each of these %d rows is a fault that the tests plant, with the [specs](specs.md) that must catch it. Most faults break other specs too.
Every MUST and SHOULD spec is in some row. A model of a reported bug that no fixed spec catches is left to ´pfstest explore´.
The rows are in ´internal/testing/proof´, whose tests run them.`, len(faults))
	for _, place := range proof.Places {
		p.block("## %s", place)
		p.table("Fault", "What goes wrong", "Caught by")
		for _, f := range faults {
			if f.Place != place {
				continue
			}
			story := p.described(f.Name, f.Story)
			if f.Source != "" {
				story += " (" + f.Source + ")"
			}
			p.row(code(f.Name), story, cmp.Or(strings.Join(f.CaughtBy, ", "), "no fixed spec"))
		}
	}
}
