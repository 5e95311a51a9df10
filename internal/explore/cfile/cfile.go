// Package cfile is what the C files of all languages have in common: their first
// comment, their data, and the quoting that keeps a mount's or a user's text from being code.
package cfile

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pfstest/pfstest/internal/history/pattern"
)

// Sequence defines the function of pattern.Sequence.
var Sequence = fmt.Sprintf(`/* All data is cut from the sequence 1, 2 ... %d, 1, 2 ... */
static unsigned char sequence(long i) { return 1 + i %% %[1]d; }`, pattern.Period)

// Head is a file's first comment, which ends with how to run it.
func Head(comment, usage []string) string {
	breaks := strings.NewReplacer("*/", "* /", "/*", "/ *", "??", "? ?")
	head := "/*\n"
	for _, lines := range [][]string{comment, usage} {
		for _, line := range lines {
			plain := strings.Map(func(r rune) rune {
				if r == '\\' || !unicode.IsPrint(r) {
					return ' '
				}
				return r
			}, line)
			head += strings.TrimRight(" * "+breaks.Replace(breaks.Replace(plain)), " ") + "\n"
		}
	}
	return head + " */\n#define _GNU_SOURCE\n"
}

// Quote makes a string literal. Octal escapes end after three digits, and "?" could begin a trigraph.
func Quote(text string) string {
	quoted := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\?`, b) >= 0 {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}
