package explore

import (
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/report"
)

// kinOf finds the cause of which another, under a library, is only a variant. The report must say the same of both.
func (c *campaign[P]) kinOf(k *cause) *cause {
	i := slices.IndexFunc(c.causes, func(other *cause) bool {
		a, b := &other.result, &k.result
		if other == k || a.Generated == nil || !a.Generated.Shrunk || b.Generated == nil || a.Stock == nil || b.Stock == nil || k.accountsFor(other.symptom, other.traits) {
			return false
		}
		// A release without one of them may simply not have been tried with the other.
		goneAlike := a.Stock.FirstWithout == b.Stock.FirstWithout || (a.Stock.FirstWithout == "" || b.Stock.FirstWithout == "") && !reported(a) && !reported(b)
		alike := a.AtFault == b.AtFault && a.Stock.Standing == b.Stock.Standing && a.Stock.MayBeStock == b.Stock.MayBeStock && goneAlike
		return (alike || b.Stock.MayBeStock && a.Stock.Standing == report.AsInStock) && knownbugs.Related(*a.Generated, *b.Generated)
	})
	if i < 0 {
		return nil
	}
	return c.causes[i]
}

func reported(result *report.Spec) bool {
	return slices.ContainsFunc(result.Facts, func(f report.Fact) bool { return f.Label == "upstream" })
}

// foldUnshrunk makes variants of the earlier findings that could not be shrunk, and that a later cause may account for.
func (c *campaign[P]) foldUnshrunk() {
	for _, k := range slices.Clone(c.causes) {
		if kin := c.kinOf(k); kin != nil && !k.earlier && !k.result.Generated.Shrunk {
			c.causes = slices.DeleteFunc(c.causes, func(other *cause) bool { return other == k })
			c.session.Discard(k.files...)
			c.addVariant(kin, k)
		}
	}
}

// addVariant keeps the variant's files too, since it may yet be a fault of its own.
func (c *campaign[P]) addVariant(kin, k *cause) {
	for i, file := range k.files {
		k.files[i].Name = filepath.Join(output.Variants, filepath.Base(file.Name))
	}
	kin.findings, kin.twins = kin.findings+k.findings, append(kin.twins, k.signs()...)
	kin.result.Stock.LosesData = kin.result.Stock.LosesData || k.result.Stock.LosesData
	kin.result.Generated.Variants = append(kin.result.Generated.Variants, *k.result.Generated)
	kin.result.Add("variant", "%s: %s", filepath.Join(c.session.OutFolder(), k.files[0].Name), k.result.Summary)
	c.record(c.results(), k.files...)
	c.site.View.Line("it is a variant of %s", kin.name())
}
