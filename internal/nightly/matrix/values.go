package matrix

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/bench"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/config/yamlfile"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/watch"
)

// Keys that the matrix itself acts on.
const (
	hintKey     = "hint"
	envKey      = "env"
	nameKey     = "name"
	outKey      = "out"
	publicKey   = "public"
	baselineKey = "baseline"
	dialectKey  = "junit-dialect"
	// none is the value of hintKey or envKey where they are empty, so that such
	// a cell has a name and can be excluded.
	none = "none"
)

// ownKeys are the keys that are not flags.
var ownKeys = append([]string{runconfig.Dir, envKey, nameKey}, runconfig.Programs...)

// flagsOf makes the flags of a subcommand that a cell can run.
func flagsOf(subcommand string) *pflag.FlagSet {
	switch subcommand {
	case "watch":
		return watch.Command().Flags()
	case "explore":
		return settings.New().ExploreFlags()
	case "bench":
		flags, _ := bench.Flags(settings.New())
		return flags
	}
	return settings.New().Flags
}

// takenBy lists, for each flag, the subcommands that take it. The first says what values are valid.
var takenBy = sync.OnceValue(func() map[string][]string {
	takers := map[string][]string{}
	for _, subcommand := range []string{"run", "watch", "explore", "bench"} {
		flagsOf(subcommand).VisitAll(func(flag *pflag.Flag) { takers[flag.Name] = append(takers[flag.Name], subcommand) })
	}
	return takers
})

func knownKeys() []string {
	keys := slices.Concat(ownKeys, []string{"matrix", "include", "exclude", publicKey})
	return slices.Sorted(slices.Values(slices.AppendSeq(keys, maps.Keys(takenBy()))))
}

// decoder turns the values of a matrix file into flat keys, and checks each as
// the command that will take it would.
type decoder struct {
	public     map[string]*yaml.Node // the variables listed under "public:", and where
	variables  map[string]bool       // that the file sets
	references map[string][]string   // by the command that has them
	nameBytes  int                   // of the cells so far
	path       string
	warnings   []string
}

// keyOf is the pair's name. What follows a dot keeps its case.
func keyOf(pair yamlfile.Pair) (key, member string) {
	key, _, _ = strings.Cut(strings.TrimPrefix(pair.Name(), "--"), ".")
	_, member, _ = strings.Cut(pair.Key.Value, ".")
	switch key {
	case "hints":
		key = hintKey
	case "environment":
		key = envKey
	}
	return key, member
}

// mapping decodes lines of "key: value".
func (d *decoder) mapping(pairs []yamlfile.Pair) (runconfig.Config, error) {
	all := runconfig.Config{}
	for _, pair := range pairs {
		values, err := d.value(pair)
		if err != nil {
			return nil, err
		}
		for key, value := range values {
			if _, twice := all[key]; twice {
				return nil, yamlfile.Errorf(pair.Key, "%s is given twice", runconfig.PublicKey(key))
			}
			all[key] = value
		}
	}
	return all, nil
}

func (d *decoder) value(pair yamlfile.Pair) (runconfig.Config, error) {
	key, member := keyOf(pair)
	var text string
	var err error
	switch {
	case key == hintKey || key == envKey:
		return d.group(key, member, pair)
	case key == "include" || key == "exclude":
		err = yamlfile.Errorf(pair.Key, "%s belongs under \"matrix:\"", key)
	case key == publicKey:
		err = yamlfile.Errorf(pair.Key, "public belongs at the top level")
	case member != "" || takenBy()[key] == nil && !slices.Contains(ownKeys, key):
		err = yamlfile.Unknown(pair.Key, "key", knownKeys())
	case key == runconfig.Command || key == runconfig.Wrapper:
		text, err = commandLine(pair)
	case pair.Value.Kind == yaml.SequenceNode:
		err = yamlfile.Errorf(pair.Key, "%s takes one value here; a list of values to vary goes under \"matrix:\"", key)
	case key == runconfig.Explore:
		text, err = flagValue("for", pair)
	case key == runconfig.Bench:
		text, err = benchPatterns(pair)
	case takenBy()[key] != nil:
		text, err = flagValue(key, pair)
	default:
		text, err = pair.Text()
	}
	return runconfig.Config{key: text}, err
}

func flagValue(name string, pair yamlfile.Pair) (string, error) {
	flag := flagsOf(takenBy()[name][0]).Lookup(name) // a new one, since some flags add up their values
	if flag.Value.Type() == "bool" {
		value, err := pair.Bool()
		return strconv.FormatBool(value), err
	}
	text, err := pair.Text()
	if err != nil {
		return "", err
	}
	if err := flag.Value.Set(text); err != nil {
		return "", yamlfile.Errorf(pair.Value, "%s: %q: %v", flag.Name, text, err)
	}
	return text, nil
}

// commandLine takes a string in the shell's quoting, or a list of words.
func commandLine(pair yamlfile.Pair) (string, error) {
	if pair.Value.Kind == yaml.SequenceNode {
		var words []string
		if err := pair.Value.Decode(&words); err != nil {
			return "", yamlfile.Errorf(pair.Value, "%s takes a string, or a list of words", pair.Key.Value)
		}
		return shellquote.Join(words...), nil
	}
	text, err := pair.Text()
	if err != nil {
		return "", err
	}
	// Without their spaces, references stay in one word.
	text = reference.ReplaceAllString(text, "$${{$1}}")
	words, err := shellquote.Split(text)
	if err != nil {
		return "", yamlfile.Errorf(pair.Value, "%s: %v", pair.Key.Value, err)
	}
	for _, operator := range []string{"|", "||", "&&", ";", ">", ">>", "<", "2>&1"} {
		if slices.Contains(words, operator) {
			return "", yamlfile.Errorf(pair.Value, "%s is not run by a shell, so %q means nothing; use sh -c '...'", pair.Key.Value, operator)
		}
	}
	return text, nil
}

// group decodes hints or variables: a mapping, "key=value", or a list of those.
func (d *decoder) group(key, member string, pair yamlfile.Pair) (runconfig.Config, error) {
	items := yamlfile.List(pair.Value)
	if member != "" {
		name := &yaml.Node{Kind: yaml.ScalarNode, Value: member, Line: pair.Key.Line}
		items = []*yaml.Node{{Kind: yaml.MappingNode, Content: []*yaml.Node{name, pair.Value}, Line: pair.Value.Line}}
	}
	all := runconfig.Config{}
	for _, item := range items {
		members, err := membersOf(key, item)
		if err != nil {
			return nil, err
		}
		for name, value := range members {
			if err := d.checkMember(key, name, value, item); err != nil {
				return nil, yamlfile.Errorf(item, "%v", err)
			}
			if _, twice := all[d.keyFor(key+"."+name)]; twice {
				return nil, yamlfile.Errorf(item, "%s is given twice; a list of values to vary goes under \"matrix:\"", name)
			}
			all[d.keyFor(key+"."+name)] = value
		}
	}
	if len(all) == 0 {
		all[key] = none
	}
	return all, nil
}

func membersOf(key string, item *yaml.Node) (map[string]string, error) {
	members := settings.Hints{}
	if item.Kind == yaml.ScalarNode {
		name, value, ok := strings.Cut(item.Value, "=")
		switch {
		case item.Value == "" || item.Value == none || yamlfile.IsNull(item):
		case !ok && key == envKey: // It may be a value, so it is not shown.
			return nil, yamlfile.Errorf(item, "env: want NAME=value, or a mapping")
		case !ok:
			return nil, yamlfile.Errorf(item, "%s: %q: want key=value", key, item.Value)
		case key == envKey:
			members[name] = value
		default:
			if err := members.Set(item.Value); err != nil {
				return nil, yamlfile.Errorf(item, "%v", err)
			}
		}
		return members, nil
	}
	pairs, err := yamlfile.Pairs(item, key)
	for _, pair := range pairs {
		if key == envKey && strings.ContainsAny(pair.Key.Value, "= \t") {
			return nil, yamlfile.Errorf(pair.Key, "env: a name has a space or an \"=\" in it; write NAME: value")
		}
		if members[pair.Key.Value], err = pair.Text(); err != nil {
			break
		}
	}
	return members, err
}

func (d *decoder) checkMember(key, name, value string, at *yaml.Node) error {
	if key == envKey {
		if name == "" || strings.ContainsAny(name, "= \t") {
			return fmt.Errorf("%q is not a variable's name", name)
		}
		d.variables[name] = true
		return nil
	}
	if hints.Name(name) == "" {
		d.warn(at, "hint %s: %s", name, hints.WhyUnknown(name))
	}
	return hints.Validate(name, value)
}

func (d *decoder) warn(at *yaml.Node, format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf("%s:%d: %s", d.path, at.Line, fmt.Sprintf(format, args...)))
}
