package reference

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/guarantee"
	"github.com/pfstest/pfstest/report"
)

const sampleContract = `format: 1
model: posix
allow:
  racy-append: our jobs append to one file from one node only
stale: 1s                    # or {data: 1s, size: 1s, name: 3s, attribute: 3s}
require: [flock, checkpoint]
least: {write: 500MiB/s, create: 2000/s}
folder: 1000000`

func contractsPage(p *page) {
	p.block("# Contracts")
	p.block(`A contract says what a mount must give. Each filesystem that pfstest knows has one [built in](#built-in-contracts), and any other is held to POSIX.
´--expect´ replaces it with another built-in contract, or with a file of your own.
No contract excuses junk, ´EIO´, or synced data that is still missing when its bound has passed.`)
	p.contractFile()
	p.departures()
	p.guarantees()
	p.block("## Built-in contracts")
	for _, name := range contract.BuiltinNames() {
		p.builtin(name)
	}
}

func (p *page) contractFile() {
	_, err := contract.Parse("the sample", []byte(sampleContract), guarantee.IDs())
	e2e.Must(p, err)
	p.block("## The file\n\n´´´yaml\n%s\n´´´", sampleContract)
	keys := func(keys []contract.Key) {
		p.table("Key", "Meaning")
		for _, key := range keys {
			p.row(code(key.Name), p.described(key.Name, key.Meaning))
		}
	}
	keys(contract.Keys)
	p.block(`Only ´accept´ checks all of ´require´, ´least´, ´folder´, ´clients´ and ´pause´, and it does not accept a mount if it could not check one.
The other commands go by ´model´, ´allow´, ´stale´ and ´lease´, and all but ´health´ warn of the keys that they leave out.

Keys and words may be in any letter case. An unknown one is refused with its line, and so is a time or a bandwidth without a unit.
A time may come from the mount's options: ´[acregmax, actimeo, 1s]´ is the seconds in the first of those options that the mount has, or else 1 s.

In place of its reason, a departure under ´allow´ may have these keys:`)
	keys(contract.AllowanceKeys)
}

func (p *page) departures() {
	p.block(`## Departures

A departure covers only what it can cause. A spec that it explains is a ´deviation´, and the result gives the reason.
One that covers staleness does so for any time, unless ´stale´ bounds it.`)
	meanings := map[string]string{}
	for _, c := range p.constants(reflect.TypeFor[contract.Departure]()) {
		meanings[c.value] = c.meaning
	}
	p.table("Departure", "Covers", "Also these errors", "Applies", "Guarantees that it takes away")
	for _, d := range contract.Departures() {
		effects, where := d.Effects(), "between clients"
		if effects.OnOneClient {
			where = "on one client too"
		}
		var errnos []string
		for _, errno := range effects.Errnos {
			errnos = append(errnos, unix.ErrnoName(errno))
		}
		p.row(code(d), p.described(string(d), meanings[string(d)]), code(errnos...), where, code(effects.Breaks...))
	}
}

func (p *page) guarantees() {
	p.block(`## Guarantees

A run on two clients or more says whether a program may rely on each of these rows, and a contract can ´require´ them.
A row is no safer than those that it is built on. A row that names a library speaks of the mount, and not of the site's build of that library.`)
	p.table("Id", "What holds, if it is safe", "Specs", "Built on")
	for _, id := range guarantee.IDs() {
		specs, builtOn := guarantee.Basis(id)
		p.row(code(id), guarantee.Text(id), strings.Join(specs, ", "), code(builtOn...))
	}
	p.values("Answer", reflect.TypeFor[report.Safety]())
	p.row(code(report.Conditional), "Staleness explains all that broke the row, and it holds after a wait or a cure that was measured. It is stored as `unsafe`, with a `condition`.")
}

// builtin shows a contract's file, since the parsed form has its terms only for one mount's options.
func (p *page) builtin(name string) {
	text, err := os.ReadFile(filepath.Join(e2e.Root(p), "internal/verdict/contract/builtin", name+".yaml"))
	e2e.Must(p, err)
	var file struct {
		Model, Source, Caveat      string
		Types, Allow, Stale, Lease yaml.Node
		HidesOptions               bool `yaml:"hides-options"`
	}
	e2e.Must(p, yaml.Unmarshal(text, &file))

	var sentences []string
	say := func(before, value, after string) {
		if value != "" {
			sentences = append(sentences, before+value+after)
		}
	}
	say("It is for mounts of type ", code(scalars(&file.Types)...), ".")
	say("It starts from ", code(file.Model), ".")
	say("Its bound on staleness is ", code(flow(&file.Stale)), ".")
	say("Its lease is ", code(flow(&file.Lease)), ".")
	say("Its source is: ", file.Source, ".")
	if file.HidesOptions {
		sentences = append(sentences, "It assumes the default settings, since the mount does not show its own.")
	}
	say("**It ", file.Caveat, ".**")
	p.block("### %s\n\n%s", name, cmp.Or(strings.Join(sentences, " "), "It is for no type of mount, and is chosen with `--expect`."))

	for i := 0; i < len(file.Allow.Content); i += 2 {
		if i == 0 {
			p.table("Allows", "With the option", "Why", "Source", "Remedy")
		}
		var entry struct {
			Why, Source, Remedy string
			When, Unless        yaml.Node
		}
		if value := file.Allow.Content[i+1]; value.Kind == yaml.ScalarNode {
			entry.Why = value.Value
		} else {
			e2e.Must(p, value.Decode(&entry))
		}
		options := strings.ReplaceAll(code(scalars(&entry.When)...), ", ", " or ")
		if unless := scalars(&entry.Unless); unless != nil {
			options = strings.TrimPrefix(options+"; not with "+code(unless...), "; ")
		}
		p.row(code(file.Allow.Content[i].Value), cmp.Or(options, "any"), entry.Why, entry.Source, entry.Remedy)
	}
}

// scalars are the words of a value that is one word, or a list.
func scalars(node *yaml.Node) (words []string) {
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	for _, item := range node.Content {
		words = append(words, scalars(item)...)
	}
	return words
}

// flow writes a value on one line, with no anchors or comments.
func flow(node *yaml.Node) string {
	var items []string
	switch node = cmp.Or(node.Alias, node); node.Kind {
	case yaml.SequenceNode:
		return "[" + strings.Join(scalars(node), ", ") + "]"
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			items = append(items, node.Content[i].Value+": "+flow(node.Content[i+1]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return node.Value
}
