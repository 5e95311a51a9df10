package words

import (
	"strings"
	"text/tabwriter"
	"unicode"
)

// Indent puts two spaces before each line, and ends each with a newline.
func Indent(text string) string { return prefixLines("  ", text) }

// Table lines up rows in columns, two spaces apart.
func Table(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = table.Write([]byte(strings.Join(row, "\t") + "\n")) // A Builder cannot fail.
	}
	_ = table.Flush()
	return prefixLines("", out.String())
}

// prefixLines also removes the spaces at the end of each line.
func prefixLines(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight(prefix+line, " \n") + "\n")
	}
	return out.String()
}

// Printable replaces control characters, so that a rank's output or a folder's name cannot drive a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
