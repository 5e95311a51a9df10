// Package yamlfile reads the YAML files that users type, so that every
// error names a line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/words"
)

// Parse parses a file of one document, and hands its root to decode. An empty
// file has a null root. Errors start with "path:line: ".
func Parse[T any](path string, text []byte, decode func(root *yaml.Node) (T, error)) (value T, err error) {
	root, err := parse(text)
	if err == nil {
		value, err = decode(root)
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return value, fmt.Errorf("%s:%d: %s", path, at.line, at.text)
	} else if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func parse(text []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, new(checker).check(root, 0)
		case err != nil:
			return nil, explain(err, text)
		case IsNull(document.Content[0]):
		case !IsNull(root):
			return nil, Errorf(&document, "a second document starts here; the file takes one")
		default:
			root = document.Content[0]
		}
	}
}

// explain adds the likely cause of a syntax error, if the file shows signs of text pasted from a web page.
func explain(err error, text []byte) error {
	at := regexp.MustCompile("(?m)^ *\t|^```|\u00a0").FindIndex(text)
	if at == nil {
		return err
	}
	return fmt.Errorf("%w (line %d has a tab for indentation, a no-break space or a ``` fence)", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
}

// messageLimit keeps an error that quotes a huge value to one screen.
const messageLimit = 1500

type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.text) }

// Errorf is an error at a node's line.
func Errorf(at *yaml.Node, format string, args ...any) error {
	return &lineError{at.Line, words.Cut(fmt.Sprintf(format, args...), messageLimit)}
}

// Unknown refuses a word, and offers the nearest that is known.
func Unknown(at *yaml.Node, what string, known []string) error {
	typed, _, _ := strings.Cut(words.Cut(at.Value, 80), "=") // what follows may be a private value
	distance := func(word string) int { return levenshtein.ComputeDistance(strings.ToLower(typed), word) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if typed != words.Cut(at.Value, 80) {
		return Errorf(at, "unknown %s %q; write \"key: value\"", what, typed+"=…")
	}
	if distance(nearest) <= max(2, len(typed)/3) {
		return Errorf(at, "unknown %s %q; did you mean %q?", what, typed, nearest)
	}
	return Errorf(at, "unknown %s %q; use one of: %s", what, typed, strings.Join(known, ", "))
}

// IsNull reports whether a value was left out.
func IsNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// Pair is one entry of a mapping, with aliases followed.
type Pair struct{ Key, Value *yaml.Node }

// Name is the key in lower case, with hyphens for underscores.
func (p Pair) Name() string { return strings.ReplaceAll(strings.ToLower(p.Key.Value), "_", "-") }

// Pairs lists a mapping, after merging any "<<" keys. The argument what names it in an error.
func Pairs(node *yaml.Node, what string) ([]Pair, error) {
	if IsNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, Errorf(node, "%s must be lines of \"key: value\"", what)
	}
	var own, merged []Pair
	for i := 0; i < len(node.Content); i += 2 {
		pair := Pair{follow(node.Content[i]), follow(node.Content[i+1])}
		if pair.Key.ShortTag() != "!!merge" {
			own = append(own, pair)
			continue
		}
		for _, source := range List(pair.Value) {
			pairs, err := Pairs(source, what)
			if err != nil {
				return nil, err
			}
			merged = append(merged, pairs...)
		}
	}
	given := map[string]bool{}
	own = slices.DeleteFunc(append(own, merged...), func(pair Pair) bool {
		earlier := given[pair.Key.Value]
		given[pair.Key.Value] = true
		return earlier
	})
	return own, nil
}

// List returns a sequence's items. Any other value is a list of one, or of none if null.
func List(node *yaml.Node) []*yaml.Node {
	if IsNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = follow(item)
	}
	return items
}

// Text returns the pair's one value, as it was typed.
func (p Pair) Text() (string, error) {
	switch {
	case IsNull(p.Value):
		return "", Errorf(p.Key, "%s has no value", p.Key.Value)
	case p.Value.Kind != yaml.ScalarNode:
		return "", Errorf(p.Value, "%s takes one value here", p.Key.Value)
	}
	return strings.TrimSpace(p.Value.Value), nil
}

// Bool takes true, yes and on, and their opposites.
func (p Pair) Bool() (bool, error) {
	var value bool
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(p.Value.Value)}
	if IsNull(p.Value) || p.Value.Kind != yaml.ScalarNode || plain.Decode(&value) != nil {
		return false, Errorf(p.Key, "%s must be true or false", p.Key.Value)
	}
	return value, nil
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
