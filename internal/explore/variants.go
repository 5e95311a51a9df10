package explore

import (
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// kinOf finds the cause of which a new one, under a library, is only a variant. All that the report says of the two must be the same.
func (c *campaign[P]) kinOf(k *cause) *cause {
	i := slices.IndexFunc(c.causes, func(other *cause) bool {
		a, b := &other.result, &k.result
		if a.Generated == nil || !a.Generated.Shrunk || b.Generated == nil || a.Stock == nil || b.Stock == nil || k.accountsFor(other.symptom, other.traits) {
			return false
		}
		alike := a.AtFault == b.AtFault && a.Stock.Standing == b.Stock.Standing && a.Stock.FirstWithout == b.Stock.FirstWithout
		return alike && knownbugs.Related(*a.Generated, *b.Generated)
	})
	if i < 0 {
		return nil
	}
	return c.causes[i]
}

// addVariant keeps the variant's files too, since it may yet be a fault of its own.
func (c *campaign[P]) addVariant(kin, k *cause) {
	for i, file := range k.files {
		k.files[i].Name = filepath.Join(output.Variants, filepath.Base(file.Name))
	}
	kin.findings, kin.twins = kin.findings+1, append(kin.twins, k.signs()...)
	kin.result.Stock.LosesData = kin.result.Stock.LosesData || k.result.Stock.LosesData
	kin.result.Generated.Variants = append(kin.result.Generated.Variants, *k.result.Generated)
	kin.result.Add("variant", "%s: %s", filepath.Join(c.session.OutFolder(), k.files[0].Name), k.result.Summary)
	c.record(c.results(), k.files...)
	c.site.View.Line("it is a variant of %s", kin.name())
}
