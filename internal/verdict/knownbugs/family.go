package knownbugs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/report"
)

// incidental matches the traits that only choose the way by which a program reaches a fault, or by which it sees it.
var incidental = regexp.MustCompile(`^(` + strings.Join(strings.Fields(`
	read write ranks reopen (cb|ds|ind)-.* collective-buffering
	view file-gaps memory-type etype nested many-pieces collective nonblocking outstanding nothing individual seek get-.* test waitall far
	dup struct vector h?indexed(-block)?
	chunked datasets type dimensions extend extendible unlimited independent fill-value fill-time flush
`), "|") + `)$`)

// broad are the traits that many faults have in common.
var broad = strings.Fields("filtered deflate format idle-rank record redef strided points combined")

// essence is the traits that say what is unusual in a program.
func essence(traits []string) []string {
	left := slices.DeleteFunc(slices.Clone(traits), incidental.MatchString)
	if len(left) == 0 && slices.Contains(traits, "collective") && slices.Contains(traits, "nonblocking") { // Libraries have other code for the two together.
		return []string{"nonblocking-collective"}
	}
	return left
}

// distinctive is essence, less a type's bounds if there is something else. Those then mostly serve only to keep it valid as a view.
func distinctive(traits []string) []string {
	if left := slices.DeleteFunc(essence(traits), func(trait string) bool { return trait == "resized" || trait == "lower-bound" }); len(left) > 0 {
		return left
	}
	return essence(traits)
}

// compatible reports two symptoms that one fault can give. One that misplaces data can give any, but a wrong count or a lost error is another matter.
func compatible(a, b string) bool {
	apart := []string{"wrong-count", "lost-error"}
	return a == b || !slices.Contains(apart, a) && !slices.Contains(apart, b)
}

// Related reports whether two programs, of which the first is shrunk, are likely to show one fault. With one symptom they must have
// something unusual in common, and with two they must be unusual in just the same way. If the second is not shrunk, it may have more.
func Related(a, b report.Generated) bool {
	ours, theirs := distinctive(a.Traits), distinctive(b.Traits)
	if !b.Shrunk && slices.ContainsFunc(ours, func(trait string) bool { return !slices.Contains(broad, trait) }) {
		theirs = slices.DeleteFunc(theirs, func(trait string) bool { return !slices.Contains(ours, trait) })
	}
	if len(ours) > 0 && slices.Equal(ours, theirs) {
		return compatible(a.Symptom, b.Symptom)
	}
	twin := strings.NewReplacer("wrong-read", "wrong-file").Replace
	return twin(a.Symptom) == twin(b.Symptom) && slices.ContainsFunc(ours, func(trait string) bool { return slices.Contains(theirs, trait) && !slices.Contains(broad, trait) })
}
