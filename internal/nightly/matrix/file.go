// Package matrix runs every combination of the settings that a file lists.
package matrix

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/config/yamlfile"
	"github.com/pfstest/pfstest/internal/run/settings"
)

const (
	// maxCells keeps a typing mistake from asking for years of runs. It is also
	// the most entries of include, and of exclude.
	maxCells = 4096
	// maxNameBytes is for the names of all cells together, which every report repeats.
	maxNameBytes = 8 << 20
)

// Matrix is a matrix file, expanded.
type Matrix struct {
	Cells    []Cell
	Shared   runconfig.Config // the variables of the top level
	Out      string           // "" unless the file names one
	CDash    bool             // the file asks for that dialect
	Warnings []string
}

// combination is one choice of a value on each axis, or an entry of include. It becomes a cell.
type combination struct {
	identity runconfig.Config // what its name is made of
	added    layers           // by include
	at       *yaml.Node
}

// Parse reads the text of a matrix file.
func Parse(path string, text []byte) (*Matrix, error) {
	d := decoder{path: path, public: map[string]*yaml.Node{}, variables: map[string]bool{}, references: map[string][]string{}}
	return yamlfile.Parse(path, text, d.matrix)
}

// OutOf finds the output folder in a file that Parse may refuse, or returns "".
func OutOf(text []byte) string {
	for _, part := range append([][]byte{text}, bytes.Split(text, []byte("\n"))...) {
		var document yaml.Node
		if !bytes.Contains(bytes.ToLower(part), []byte(outKey)) || yaml.Unmarshal(part, &document) != nil || len(document.Content) == 0 {
			continue
		}
		for root, i := document.Content[0], 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
			if strings.EqualFold(root.Content[i].Value, outKey) {
				return strings.TrimSpace(root.Content[i+1].Value)
			}
		}
	}
	return ""
}

func (d *decoder) matrix(root *yaml.Node) (*Matrix, error) {
	pairs, err := yamlfile.Pairs(root, "a matrix file")
	if err != nil {
		return nil, err
	}
	if len(pairs) == 0 {
		return nil, yamlfile.Errorf(root, "the file has no settings and no \"matrix:\"")
	}
	// The public names are read first, so that not even an error message shows a private value.
	if i := slices.IndexFunc(pairs, func(p yamlfile.Pair) bool { return p.Name() == publicKey }); i >= 0 {
		if err := d.readPublic(pairs[i]); err != nil {
			return nil, err
		}
		pairs = slices.Delete(pairs, i, i+1)
	}
	combinations := []combination{{at: root}}
	if i := slices.IndexFunc(pairs, func(p yamlfile.Pair) bool { return p.Name() == "matrix" }); i >= 0 {
		if combinations, err = d.expand(pairs[i]); err != nil {
			return nil, err
		}
		pairs = slices.Delete(pairs, i, i+1)
	}
	fixed, err := d.mapping(pairs)
	if err != nil {
		return nil, err
	}
	m := &Matrix{Out: fixed[outKey], CDash: strings.EqualFold(fixed[dialectKey], string(settings.CDash))}
	delete(fixed, outKey)
	delete(fixed, nameKey) // a title for the file's readers
	m.Shared = fixed.With(nil)
	maps.DeleteFunc(m.Shared, func(key, _ string) bool { return !runconfig.IsVariable(key) })
	maps.DeleteFunc(fixed, func(key, _ string) bool { return runconfig.IsVariable(key) })
	d.warnOfUnsetPublic()
	taken := map[string]bool{}
	for _, c := range combinations {
		cell, err := d.cell(layers{m.Shared, fixed}, c)
		if err != nil {
			return nil, yamlfile.Errorf(c.at, "%v", err)
		}
		if taken[cell.Name] {
			return nil, yamlfile.Errorf(c.at, "two cells are both named %q", cell.Name)
		}
		taken[cell.Name], m.Cells = true, append(m.Cells, cell)
	}
	m.Warnings = d.warnings
	return m, nil
}

// expand multiplies the axes, then excludes, then includes, as GitHub Actions does.
func (d *decoder) expand(section yamlfile.Pair) ([]combination, error) {
	pairs, err := yamlfile.Pairs(section.Value, "matrix")
	if err != nil {
		return nil, err
	}
	var product []combination
	var includes, excludes []*yaml.Node
	for _, pair := range pairs {
		switch pair.Name() {
		case "include":
			includes = append(includes, yamlfile.List(pair.Value)...)
		case "exclude":
			excludes = append(excludes, yamlfile.List(pair.Value)...)
		default:
			if product, err = d.multiply(product, pair); err != nil {
				return nil, err
			}
		}
	}
	if len(includes) > maxCells || len(excludes) > maxCells {
		return nil, yamlfile.Errorf(section.Key, "include and exclude may each have up to %d entries", maxCells)
	}
	axes := runconfig.Config{}
	for _, c := range product {
		maps.Copy(axes, c.identity)
	}
	if product, err = d.exclude(product, excludes, axes); err != nil {
		return nil, err
	}
	if product, err = d.include(product, includes, axes); err != nil {
		return nil, err
	}
	if len(product) == 0 {
		return nil, yamlfile.Errorf(section.Key, "the matrix has no cells")
	}
	return product, nil
}

func (d *decoder) multiply(product []combination, axis yamlfile.Pair) ([]combination, error) {
	if product == nil {
		product = []combination{{}}
	}
	items := yamlfile.List(axis.Value)
	if len(items) == 0 {
		return nil, yamlfile.Errorf(axis.Key, "%s has no values", axis.Key.Value)
	}
	if cells := len(product) * len(items); cells > maxCells {
		return nil, yamlfile.Errorf(axis.Key, "this makes %d cells, and the limit is %d", cells, maxCells)
	}
	values, listed, added := make([]runconfig.Config, len(items)), map[string]bool{}, 0
	for i, item := range items {
		var err error
		if values[i], err = d.value(yamlfile.Pair{Key: axis.Key, Value: item}); err != nil {
			return nil, err
		}
		name := values[i].String()
		if listed[name] {
			return nil, yamlfile.Errorf(item, "%s is listed twice", name)
		}
		listed[name], added = true, added+len(name)+1
	}
	if d.nameBytes = d.nameBytes*len(items) + added*len(product); d.nameBytes > maxNameBytes {
		return nil, yamlfile.Errorf(axis.Key, "the cells' names would take over %d MiB; set what is long at the top level, or in include", maxNameBytes>>20)
	}
	d.warnOfPrivateAxis(axis.Key, values)
	var grown []combination
	for _, c := range product {
		for _, value := range values {
			both := c.identity.With(value)
			if len(both) < len(c.identity)+len(value) {
				return nil, yamlfile.Errorf(axis.Key, "%s sets something that an earlier axis sets", value)
			}
			grown = append(grown, combination{identity: both, at: axis.Key})
		}
	}
	return grown, nil
}

func (d *decoder) entry(node *yaml.Node, what string) (runconfig.Config, error) {
	pairs, err := yamlfile.Pairs(node, "an entry of "+what)
	if err == nil && len(pairs) == 0 {
		err = yamlfile.Errorf(node, "an entry of %s is empty", what)
	}
	if err != nil {
		return nil, err
	}
	return d.mapping(pairs)
}

func (d *decoder) exclude(product []combination, entries []*yaml.Node, axes runconfig.Config) ([]combination, error) {
	kept := slices.Clone(product)
	for _, node := range entries {
		entry, err := d.entry(node, "exclude")
		if err != nil {
			return nil, err
		}
		for _, key := range entry.Keys() {
			if _, varied := axes[key]; !varied {
				return nil, yamlfile.Errorf(node, "exclude names %s, which no axis varies", runconfig.PublicKey(key))
			}
		}
		matches := func(c combination) bool { return c.identity.Has(entry) }
		if !slices.ContainsFunc(product, matches) {
			d.warn(node, "no cell has %s, so this excludes nothing", entry)
		}
		kept = slices.DeleteFunc(kept, matches)
	}
	return kept, nil
}

// include adds an entry's other keys to every cell that agrees with it on the
// axes. If there is none, the entry is a new cell.
func (d *decoder) include(product []combination, entries []*yaml.Node, axes runconfig.Config) ([]combination, error) {
	var extra []combination
	for _, node := range entries {
		entry, err := d.entry(node, "include")
		if err != nil {
			return nil, err
		}
		onAxes := entry.With(nil)
		maps.DeleteFunc(onAxes, func(key, _ string) bool { _, varied := axes[key]; return !varied })
		// Added to other cells, a name or a command would replace theirs.
		standsAlone := entry[nameKey] != "" || slices.ContainsFunc([]string{runconfig.Command, runconfig.Explore, runconfig.Bench}, func(key string) bool {
			return entry[key] != "" && onAxes[key] == ""
		})
		extended := false
		for i, c := range product {
			if !standsAlone && c.identity.Has(onAxes) {
				product[i].added, product[i].at, extended = append(c.added, entry), node, true
			}
		}
		if !extended {
			extra = append(extra, combination{identity: entry, at: node})
		}
	}
	return append(product, extra...), nil
}
