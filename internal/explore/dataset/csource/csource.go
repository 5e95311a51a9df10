// Package csource prints a dataset program as one C file that needs only its library.
package csource

import (
	_ "embed" // the C text
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/explore/cfile"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

//go:embed c/reproducer.c.tmpl
var frame string

// Reproducer is what goes into the file.
type Reproducer struct {
	*script.Script
	// Wrong is the one value that the file checks, so that no other fault makes it fail. An error, a hang or a crash has none.
	Wrong *dataset.WrongValue
	// Header is the library's, and Command builds the file.
	Header, Command string
	Comment         []string
	// Environment has the variables that chose the library's behaviour, as NAME=VALUE.
	Environment []string
	// Prefix goes before the file's name, as "ufs:" does.
	Prefix string
	Tries  int
}

// String is the file.
func (r Reproducer) String() string {
	body := r.body()
	page := struct {
		Reproducer
		Body, Runtime, Signals, Variables string
		Seconds                           int64
	}{r, body, needed(script.Common+"\n"+r.Table.Runtime, body), cfile.Signals, cfile.Variables(r.Environment), 20 + r.Work>>14}
	var text strings.Builder
	if err := template.Must(template.New("").Parse(frame)).Execute(&text, page); err != nil {
		panic(err) // the template is a constant
	}
	usage := []string{"", fmt.Sprintf("    %s && mpiexec -n %d ./a.out DIR", r.Command, r.Ranks), "", "It exits with 1 if it sees the fault, and with 0 if it does not."}
	return cfile.Head(r.Comment, usage) + text.String()
}

var defined = regexp.MustCompile(`(?m)^static [^(=]*\b(\w+)\(`)

// needed leaves out the pieces of a runtime that define a function which nothing calls.
func needed(runtime, body string) string {
	pieces := strings.Split(strings.TrimSpace(runtime), "\n\n")
	for i, piece := range slices.Backward(pieces) {
		if name := defined.FindStringSubmatch(piece); name == nil || strings.Contains(piece, "#define CHECK") || regexp.MustCompile(`\b`+name[1]+`\(`).MatchString(body) {
			body += piece
		} else {
			pieces = slices.Delete(pieces, i, i+1)
		}
	}
	return strings.Join(pieces, "\n\n")
}

// kept drops the other checks, and the reads of the closed file that serve only those.
func (r Reproducer) kept() (kept []script.Statement) {
	w := r.Wrong
	for _, s := range r.Statements {
		c := r.Calls[s.Call]
		switch {
		case w != nil && s.Call == w.Call && (!s.Checks || s.Ranks>>w.Rank&1 == 1 && (s.Slot == w.Slot || c.Moves == nil)):
			kept = append(kept, s.Around(w.Index))
		case w != nil && c.Final && !slices.Contains([]dataset.Op{dataset.Open, dataset.OpenDataset, dataset.Release, dataset.Close}, c.Op):
		case !s.Checks || s.Slot < 0 && w == nil: // Those call the library, which may be what fails.
			kept = append(kept, s)
		}
	}
	return kept
}

func (r Reproducer) body() string {
	var text strings.Builder
	statements, all := r.kept(), uint64(1)<<r.Ranks-1
	for i, s := range statements {
		opens, closes := i == 0 || statements[i-1].Ranks != s.Ranks, i == len(statements)-1 || statements[i+1].Ranks != s.Ranks
		indent := map[bool]string{true: "    ", false: "        "}[s.Ranks == all]
		if i > 0 && statements[i-1].Call != s.Call && !slices.Contains([]dataset.Op{dataset.Close, dataset.Release}, r.Calls[s.Call].Op) {
			text.WriteString("\n")
		}
		if opens && s.Ranks != all {
			fmt.Fprintf(&text, "    if (%s) {\n", condition(s.Ranks))
		}
		text.WriteString(indent + strings.ReplaceAll(s.C(), "\n", "\n"+indent) + "\n")
		if closes && s.Ranks != all {
			text.WriteString("    }\n")
		}
	}
	return text.String()
}

func condition(ranks uint64) string {
	if ranks > 1 && ranks&(ranks+1) == 0 {
		return fmt.Sprint("rank < ", bits.Len64(ranks))
	}
	var each []string
	for ; ranks != 0; ranks &= ranks - 1 {
		each = append(each, fmt.Sprint("rank == ", bits.TrailingZeros64(ranks)))
	}
	return strings.Join(each, " || ")
}
