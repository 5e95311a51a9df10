package matrix

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// reference matches ${{ dir }} and ${{ matrix.dir }}.
var reference = regexp.MustCompile(`\$\{\{\s*(?:matrix\.)?([\w.-]+)\s*\}\}`)

// layers are settings, of which the later win. Cells share them, since a copy
// of a large environment for each of thousands would not fit in memory.
type layers []runconfig.Config

func (l layers) lookup(key string) (string, bool) {
	for _, layer := range slices.Backward(l) {
		if value, ok := layer[key]; ok {
			return value, true
		}
	}
	return "", false
}

func (l layers) get(key string) string {
	value, _ := l.lookup(key)
	return value
}

// Cell is one run of a matrix.
type Cell struct {
	// Name is made of the varied values only, in the order of their keys. It
	// stays the same when the file is reordered or a fixed setting changes.
	Name     string
	Baseline string // a path, or ""

	varied runconfig.Config
	layers layers // the first is the variables of the top level
}

func (d *decoder) cell(fixed layers, c combination) (Cell, error) {
	all := slices.Concat(fixed, layers{c.identity}, c.added)
	cell := Cell{Name: redact.ByForm(cmp.Or(all.get(nameKey), c.identity.String(), "default")), Baseline: all.get(baselineKey), varied: c.identity, layers: all}
	if cell.subcommand() == runconfig.Bench {
		patterns, err := checkBench(cell)
		if err != nil {
			return cell, err
		}
		cell.layers = append(all, runconfig.Config{runconfig.Bench: patterns})
	}
	if _, ok := all.lookup(outKey); ok {
		return cell, errors.New("out cannot vary: a matrix has one output folder")
	}
	if i := slices.IndexFunc(c.identity.Keys(), isPrivateSecret); i >= 0 && all.get(nameKey) == "" {
		return cell, fmt.Errorf("%s looks like a secret, and would be in a cell's name: set it at the top level", runconfig.PublicKey(c.identity.Keys()[i]))
	}
	for _, key := range []string{runconfig.Command, runconfig.Wrapper} {
		for _, name := range d.referencesIn(all.get(key)) {
			if _, ok := all.lookup(d.keyFor(name)); !ok || isPrivateSecret(d.keyFor(name)) {
				return cell, fmt.Errorf("%s refers to %s, which this cell does not set, or which looks like a secret", key, name)
			}
		}
		if err := d.checkValues(cell, key); err != nil {
			return cell, err
		}
	}
	return cell, nil
}

// checkValues refuses a value that a script in the command or the wrapper could split or run.
func (d *decoder) checkValues(cell Cell, key string) error {
	valueOf := func(name string) string { return cell.layers.get(d.keyFor(name)) }
	if !slices.ContainsFunc(d.referencesIn(cell.layers.get(key)), func(name string) bool { return !cmdline.Plain(valueOf(name)) }) {
		return nil
	}
	words, _ := shellquote.Split(cell.layers.get(key))
	if _, refused := cmdline.Fill(words, reference, func(match string) string { return valueOf(reference.FindStringSubmatch(match)[1]) }); refused != "" {
		return fmt.Errorf(`%s has %s inside a script, which could split or run its value: pass it as an argument, as in sh -c 'app "$1"' sh %[2]s`, key, refused)
	}
	return nil
}

func isPrivateSecret(key string) bool {
	return strings.HasPrefix(key, runconfig.Private) && runconfig.IsSecret(runconfig.PublicKey(key))
}

func (d *decoder) referencesIn(line string) []string {
	names, seen := d.references[line]
	if !seen {
		words, _ := shellquote.Split(line)
		for _, match := range reference.FindAllStringSubmatch(strings.Join(words, "\x00"), -1) {
			names = append(names, match[1])
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		d.references[line] = names
	}
	return names
}

// Config is all that shapes the cell's run.
func (c Cell) Config() runconfig.Config { return c.config(c.layers) }

// OwnConfig is Config without the variables of the top level.
func (c Cell) OwnConfig() runconfig.Config { return c.config(c.layers[1:]) }

// Has reports whether the cell sets any of these keys.
func (c Cell) Has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return c.layers.get(key) != "" })
}

func (c Cell) config(from layers) runconfig.Config {
	config := runconfig.Config{}
	for _, layer := range from {
		maps.Copy(config, layer)
	}
	for _, key := range []string{runconfig.Command, runconfig.Wrapper} {
		if config[key] != "" {
			config[key] = c.fillReferences(config[key])
		}
	}
	subcommand := c.subcommand()
	maps.DeleteFunc(config, func(key, _ string) bool { return !appliesTo(subcommand, key) })
	return config
}

func (c Cell) subcommand() string {
	programs := runconfig.Config{}
	for _, key := range runconfig.Programs {
		programs[key] = c.layers.get(key)
	}
	return programs.Subcommand()
}

// appliesTo reports whether a cell's child gets a key. One file may hold settings for cells of several kinds.
func appliesTo(subcommand, key string) bool {
	switch name, member, _ := strings.Cut(key, "."); {
	case name == nameKey || name == baselineKey || name == dialectKey:
		return false
	case name == "pattern" || name == "for" && subcommand == runconfig.Explore: // The keys bench and explore stand for these.
		return false
	case name == runconfig.Explore || name == runconfig.Bench:
		return name == subcommand
	case name == hintKey:
		return member != "" && slices.Contains(takenBy()[name], subcommand)
	case name == envKey || runconfig.IsVariable(key):
		return member != ""
	}
	return slices.Contains(takenBy()[key], subcommand) || slices.Contains(ownKeys, key)
}

// fillReferences works word by word, so that a value is never split or run. A reference
// to a private variable stays, and is filled only as the cell starts.
func (c Cell) fillReferences(line string) string {
	words, _ := shellquote.Split(line)
	for i, word := range words {
		words[i] = reference.ReplaceAllStringFunc(word, func(match string) string {
			key := reference.FindStringSubmatch(match)[1]
			if value, ok := c.layers.lookup(key); ok {
				return value
			}
			return "${{" + key + "}}"
		})
	}
	return shellquote.Join(words...)
}

// Folder is where the cell's own results go, under the output folder.
func (c Cell) Folder() string {
	plain := strings.Trim(regexp.MustCompile(`[^\w.=-]+`).ReplaceAllString(c.Name, "_"), "_.")
	return "cells/" + plain[:min(len(plain), 80)] + "-" + digest(c.Name)[:8]
}

// digest changes with any setting but a secret, which may be a new one each day.
func (c Cell) digest() string {
	config := c.Config().Revealed()
	maps.DeleteFunc(config, func(key, _ string) bool { return runconfig.IsSecret(key) })
	return digest(config.Shell())
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
