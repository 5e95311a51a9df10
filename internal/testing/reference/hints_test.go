package reference

import (
	"reflect"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/hints"
)

func hintsPage(p *page) {
	p.block("# Hints")
	p.block(`Hints change speed and layout, never bytes. pfstest takes them under the names of the MPI standard, ROMIO and OMPIO, from
´--hint KEY=VALUE´ and from the file that ´$ROMIO_HINTS´ names. The flag wins. A Go program passes them to ´collective.Open´.
The effects below are those in pfstest's own layer.

Letter case does not matter, and a size may be written ´4194304´, ´4m´ or ´4MiB´. A value that makes no sense is refused before any I/O.
All ranks must give the same hints, or they all get an error from ´Open´. Only on the keys marked † may they differ.
ROMIO takes no notice of the keys marked ‡.`)

	p.block("## Outcomes")
	p.block("A result says what became of each hint.")
	p.values("Outcome", reflect.TypeFor[collective.Status]())

	for _, section := range []struct {
		title, introduction string
		holds               func(hints.Description) bool
	}{
		{"Layout", "These count only when the file is created.", func(h hints.Description) bool { return h.Layout }},
		{"Access", "These choose how data is moved.", func(h hints.Description) bool { return !h.Layout && h.Unused == "" }},
		{"Unsupported", "These are checked, and reported as unsupported.", func(h hints.Description) bool { return h.Unused != "" }},
	} {
		p.block("## %s\n\n%s", section.title, section.introduction)
		p.table("Key", "Value", "Effect")
		for _, h := range hints.Describe() {
			if !section.holds(h) {
				continue
			}
			key, effect := code(h.Name), h.Effect
			if h.PerRank {
				key += " †"
			}
			if h.NotROMIO {
				key += " ‡"
			}
			if len(h.Aliases) > 0 {
				effect += " It is also called " + code(h.Aliases...) + "."
			}
			if h.Unused != "" {
				effect = "None: " + h.Unused + "."
			}
			p.described(h.Name, h.Effect+h.Unused)
			p.row(key, strings.ReplaceAll(h.Values, "*", `\*`), effect)
		}
	}
}
