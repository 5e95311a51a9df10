// Package csource prints an MPI-IO program as one C file that needs only mpicc.
package csource

import (
	_ "embed" // the C text
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/pfstest/pfstest/internal/engine/trap"
	"github.com/pfstest/pfstest/internal/explore/cfile"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/history/pattern"
)

//go:embed c/reproducer.c.tmpl
var frame string

// Reproducer is what goes into the file.
type Reproducer struct {
	*mpiprog.Plan
	// Fault is the one result that the file checks, so that no other fault makes it fail. A hang or a crash has none.
	Fault   *mpiprog.Fault
	Name    string
	Comment []string
	// Environment has the variables that chose the library's behaviour, as NAME=VALUE.
	Environment []string
	// Prefix goes before the file's name, as "ufs:" does.
	Prefix string
	Tries  int
}

type page struct {
	Reproducer
	Body, Trap, Sequence   string
	Signals, Variables     string
	Slots, Seconds, Poison int
}

// Uses reports whether the program calls any of these, so that the file holds only what it needs.
func (p page) Uses(calls ...string) bool {
	return slices.ContainsFunc(calls, func(call string) bool { return regexp.MustCompile(`\b` + call + `\(`).MatchString(p.Body) })
}

// String is the file.
func (r Reproducer) String() string {
	w := &writer{Reproducer: r, types: map[[2]int]string{}}
	p := page{Reproducer: r, Body: w.body(), Slots: w.slots, Seconds: 20 + int(max(r.Memory, r.Span)>>24), Sequence: cfile.Sequence, Poison: pattern.Poison}
	libraries := ""
	if w.planted {
		p.Trap, libraries = strings.TrimSpace(trap.Source), " -ldl"
	}
	p.Signals, p.Variables = cfile.Signals, cfile.Variables(r.Environment)
	var text strings.Builder
	if err := template.Must(template.New("").Parse(frame)).Execute(&text, p); err != nil {
		panic(err) // the template is a constant
	}
	usage := []string{
		"", fmt.Sprintf("    mpicc %s.c%s && mpiexec -n %d ./a.out DIR", r.Name, libraries, r.Ranks),
		"", "It exits with 1 if it sees the fault, and with 0 if it does not.",
	}
	return cfile.Head(r.Comment, usage) + strings.TrimLeft(text.String(), "\n")
}
