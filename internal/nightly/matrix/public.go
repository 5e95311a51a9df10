package matrix

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/config/yamlfile"
)

// readPublic takes the names of the variables whose values reports may show.
func (d *decoder) readPublic(pair yamlfile.Pair) error {
	for _, item := range yamlfile.List(pair.Value) {
		if item.Kind != yaml.ScalarNode || strings.Contains(item.Value, "=") {
			return yamlfile.Errorf(item, "public takes the names of variables, such as [MY_TUNABLE]; their values go under env")
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(item.Value, ",", " ")) {
			d.public[strings.TrimPrefix(name, runconfig.Env)] = item
		}
	}
	return nil
}

// keyFor turns the key of a variable that may not be published into its private form.
func (d *decoder) keyFor(key string) string {
	if name, ok := strings.CutPrefix(key, runconfig.Env); ok && d.public[name] == nil && !provenance.Allowed(name) {
		return runconfig.Private + name
	}
	return key
}

func (d *decoder) warnOfUnsetPublic() {
	for _, name := range slices.Sorted(maps.Keys(d.public)) {
		if !d.variables[name] {
			d.warn(d.public[name], "public lists %s, which the file does not set", name)
		}
	}
}

func (d *decoder) warnOfPrivateAxis(axis *yaml.Node, values []runconfig.Config) {
	for _, value := range values {
		for _, key := range value.Keys() {
			if name, ok := strings.CutPrefix(key, runconfig.Private); ok {
				d.warn(axis, "cells are named by a fingerprint of %s; to show its value, add \"public: [%[1]s]\"", name)
				return
			}
		}
	}
}
