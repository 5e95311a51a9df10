package reference

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

var update = flag.Bool("update", false, "rewrite docs/reference")

const updateCommand = "go test ./internal/testing/reference -update"

var pages = map[string]func(*page){
	"commands.md": commandsPage, "specs.md": specsPage, "faults.md": faultsPage,
	"contracts.md": contractsPage, "hints.md": hintsPage, "results.md": resultsPage,
}

func TestPagesAreCurrent(t *testing.T) {
	for name, generate := range pages {
		t.Run(name, func(t *testing.T) {
			p := &page{T: t}
			fmt.Fprintf(&p.out, "<!-- Generated from the code: %s -->\n", updateCommand)
			generate(p)
			path := filepath.Join(e2e.Root(t), "docs", "reference", name)
			if *update {
				e2e.Must(t, os.WriteFile(path, []byte(p.out.String()), 0o644))
			}
			stored, err := os.ReadFile(path)
			e2e.Must(t, err)
			if diff := cmp.Diff(string(stored), p.out.String()); diff != "" {
				t.Errorf("it is out of date, so run %s\n%s", updateCommand, diff)
			}
		})
	}
}

// page is Markdown in the making. Its test fails where the code lacks a description.
type page struct {
	*testing.T
	out strings.Builder
}

// block writes a heading or a paragraph. An acute accent in the format stands for a backquote, which a raw string cannot hold.
func (p *page) block(format string, args ...any) {
	fmt.Fprintf(&p.out, "\n"+strings.ReplaceAll(format, "´", "`")+"\n", args...)
}

func (p *page) table(columns ...string) {
	p.out.WriteString("\n")
	p.row(columns...)
	p.out.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	p.out.WriteString("|\n")
}

// described returns a description, which must not be empty.
func (p *page) described(what, description string) string {
	if description == "" {
		p.Errorf("%s has no description", what)
	}
	return description
}

// code lists words in backquotes.
func code[T ~string](words ...T) string {
	var quoted []string
	for _, word := range words {
		if word != "" {
			quoted = append(quoted, "`"+string(word)+"`")
		}
	}
	return strings.Join(quoted, ", ")
}

var literal = regexp.MustCompile(`\B(--[a-z][a-z0-9-]*|\$[A-Z_]+|\{[a-z]+\}|'[^' ]*\*'|\^[A-Z]+-)`)

// prose makes Markdown of plain text, with flags, variables and patterns as code.
func prose(text string) string { return literal.ReplaceAllString(text, "`$1`") }

// sentence gives a text a capital and a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	} else if !strings.HasPrefix(text, "pfstest") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func link(title string) string {
	return "(#" + strings.ToLower(strings.NewReplacer(" ", "-", ",", "").Replace(title)) + ")"
}
