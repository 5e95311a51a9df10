package redact

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

// shortest keeps a value such as "1" from being replaced wherever it happens to stand.
const shortest = 6

// Variables replaces the values of variables, also as a shell would quote them, by their names.
func Variables(byName map[string]string) *strings.Replacer {
	marks := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		addValue(marks, byName[name], "${"+name+"}")
	}
	return replacer(marks)
}

func addValue(marks map[string]string, secret, mark string) {
	if len(secret) < shortest && (len(secret) < 3 || shellquote.Join(secret) == secret) {
		return
	}
	for _, spelling := range []string{secret, shellquote.Join(secret), strings.ReplaceAll(secret, "'", `'\''`)} {
		marks[spelling] = cmp.Or(marks[spelling], mark)
	}
}

func replacer(marks map[string]string) *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(marks), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, secret, marks[secret])
	}
	return strings.NewReplacer(pairs...)
}

// learned is the secrets of this process's variables and arguments, and of the commands that it has seen.
var learned struct {
	sync.Mutex
	marks    map[string]string
	replacer *strings.Replacer
}

func known() *strings.Replacer {
	learned.Lock()
	defer learned.Unlock()
	if learned.marks == nil {
		learned.marks = map[string]string{}
		for _, entry := range os.Environ() {
			if name, value, _ := strings.Cut(entry, "="); IsSecretName(name) && !mayBeCommon(name, value) {
				addValue(learned.marks, value, "${"+name+"}")
			}
		}
		learn(slices.Concat(os.Environ(), os.Args))
	}
	if learned.replacer == nil {
		learned.replacer = replacer(learned.marks)
	}
	return learned.replacer
}

var plainKey = regexp.MustCompile(`(?i:(?:^|[\W_])key)[ =]*=(?:[a-z_]+|\d+)$`)

// mayBeCommon reports a "key" that is a plain word or a number, as in --key temperature. It is hidden only where its name stands.
func mayBeCommon(name, value string) bool { return plainKey.MatchString(name + "=" + value) }

// Learn notes the secrets in a command line, since the command may print them in any form.
func Learn(words []string) {
	known()
	learned.Lock()
	defer learned.Unlock()
	learn(words)
}

func learn(words []string) {
	found := func(name, secret string) {
		if learned.marks[secret] == "" && !mayBeCommon(name, secret) && !reference.MatchString(secret) {
			addValue(learned.marks, secret, Mark)
			learned.replacer = nil
		}
	}
	for i, word := range words {
		// A whole word shows where a secret with spaces or quotes ends, which a text does not.
		if name, value, ok := strings.Cut(word, "="); ok && IsSecretName(name) {
			found(name, value)
		} else if strings.HasPrefix(word, "-") && IsSecretName(word) && i+1 < len(words) {
			found(word, words[i+1])
		} else {
			replaceForms(word, found)
		}
	}
	replaceForms(shellquote.Join(words...), found)
}
