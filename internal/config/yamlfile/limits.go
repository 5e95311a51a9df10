package yamlfile

import "go.yaml.in/yaml/v3"

// Limits on a file, with each alias counted as a copy of what it names.
const (
	maxSize  = 16 << 20
	nodeSize = 16 // what a value counts for, beside its text
	maxDepth = 100
)

// checker refuses repeated keys, and aliases that loop or explode. The library
// can do so too, but takes minutes over a mapping of 100,000 keys.
type checker struct{ size int }

func (c *checker) check(node *yaml.Node, depth int) error {
	node = follow(node)
	switch c.size += nodeSize + len(node.Value); {
	case c.size > maxSize:
		return Errorf(node, "with its aliases written out, the file is larger than the limit of %d MiB", maxSize>>20)
	case depth > maxDepth:
		return Errorf(node, "values are nested more than %d deep, or an alias contains itself", maxDepth)
	}
	var firstAt map[string]int
	if node.Kind == yaml.MappingNode {
		firstAt = map[string]int{}
	}
	for i, child := range node.Content {
		if key := follow(child); firstAt != nil && i%2 == 0 {
			if key.Kind != yaml.ScalarNode {
				return Errorf(child, "a key must be a word; quote a value that starts with a brace")
			}
			if line, twice := firstAt[key.Value]; twice {
				return Errorf(child, "%q is given twice: first on line %d", key.Value, line)
			}
			firstAt[key.Value] = child.Line
		}
		if err := c.check(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
