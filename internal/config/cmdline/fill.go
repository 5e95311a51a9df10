// Package cmdline reads a user's command line, and puts names into it so that none is ever split or run.
package cmdline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	plain = regexp.MustCompile(`^[\pL\pM\pN_./:,@%+=^-]*$`)
	// remoteShell matches the programs that join their arguments, and hand them to a shell.
	remoteShell = regexp.MustCompile(`^(ssh|rsh|mrsh|remsh|pdsh|dsh|xdsh|clush|pssh|parallel|qrsh|bsub|eval)$`)
	takesScript = regexp.MustCompile(`^(su|sg|runuser|flock|script|env|sbatch|fish|R|gdb)$`)
	// scriptOption matches the options of those programs, and of interpreters, that a script follows.
	scriptOption = regexp.MustCompile(`^(-[a-zA-Z]*[ceES]|-ex|--(command|eval|wrap|split-string))$`)
)

// Plain reports whether a text means only itself to a shell or an interpreter, inside quotes or outside.
func Plain(text string) bool { return plain.MatchString(text) }

// Shells counts how often a shell is known to read the word that follows these words.
func Shells(before []string) (n int) {
	hasScript := false
	for _, word := range before {
		if remoteShell.MatchString(path.Base(word)) {
			n++
		}
		hasScript = hasScript || IsInterpreter(word) || takesScript.MatchString(path.Base(word))
	}
	if hasScript && scriptOption.MatchString(before[len(before)-1]) {
		n++
	}
	return n
}

// InScript reports whether the fields of word i may be read as code. No quoting is right
// there, since neither the language nor the number of readers can be known.
func InScript(words []string, i int, field *regexp.Regexp) bool {
	option, _, hasValue := strings.Cut(words[i], "=")
	hasSyntax := strings.ContainsAny(field.ReplaceAllString(words[i], ""), " \t\n;|&<>()'\"`$")
	return hasSyntax || Shells(words[:i]) > 0 || hasValue && Shells(append(slices.Clone(words[:i]), option)) > 0
}

// Fill replaces each field by its value. If a value that is not Plain would be
// part of a script, Fill returns that field, and no words.
func Fill(words []string, field *regexp.Regexp, valueOf func(field string) string) (filled []string, refused string) {
	for i, word := range words {
		filled = append(filled, field.ReplaceAllStringFunc(word, func(match string) string {
			value := valueOf(match)
			if refused == "" && !Plain(value) && InScript(words, i, field) {
				refused = match
			}
			return value
		}))
	}
	if refused != "" {
		return nil, refused
	}
	return filled, ""
}
