package reference

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	bench "github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

var (
	verdictType = reflect.TypeFor[report.Verdict]()
	kindType    = reflect.TypeFor[report.Kind]()
	layerType   = reflect.TypeFor[blame.Layer]()
)

// storedTypes writes a section for each type that a stored file can hold.
type storedTypes struct {
	*page
	found []reflect.Type
	shown int
}

func resultsPage(p *page) {
	p.block("# Results")
	p.block(`Commands write ´results.json´ and ´junit.xml´ to ´--out´. Each file is replaced atomically as the run goes, so it is always whole.
´results.json´ holds one [Run](#run), in format %d. Most fields are left out when they are empty. The Go types are in package ´report´.

´´´sh
jq -r '.specs[] | select(.verdict != "pass") | "\(.id) \(.verdict) \(.summary)"' pfstest-out/results.json
´´´`, report.Format)
	p.exitCodes()
	p.verdicts()
	p.kinds()

	s := storedTypes{page: p}
	p.block("## The fields of results.json")
	s.sections(reflect.TypeFor[report.Run]())
	p.block("## The JSON of bench\n\n´pfstest bench --json´ prints one [Report](#report).")
	s.sections(reflect.TypeFor[bench.Report]())
}

func (p *page) exitCodes() {
	p.block("## Exit codes")
	p.table("Code", "Means")
	for _, c := range p.constantsIn("report") {
		if strings.HasPrefix(c.name, "Exit") {
			p.row(c.value, p.described(c.name, c.meaning))
		}
	}
	p.row("128 + N", "Signal N interrupted the run. The reports are written.")
	p.block("A run exits with the highest code among its results. A known failure does not count. [Some commands](commands.md) give the codes meanings of their own.")
}

func (p *page) verdicts() {
	p.block("## Verdicts")
	p.table("Verdict", "Means", "Exit code")
	for _, c := range p.constants(verdictType) {
		verdict := report.Verdict(c.value)
		exit := fmt.Sprint(verdict.ExitCode(false))
		if !verdict.Checked() {
			exit = ""
		} else if strict := verdict.ExitCode(true); strict != verdict.ExitCode(false) {
			exit += fmt.Sprintf(", or %d under `--strict`", strict)
		}
		p.row(code(verdict), p.described(c.name, c.meaning), exit)
	}
}

func (p *page) kinds() {
	p.block("## Kinds of finding\n\nThese say what a rank saw.")
	p.values("Kind", kindType)
	var others []string
	for _, c := range p.constantsIn("internal/verdict/*") {
		if c.typeName == kindType.String() {
			others = append(others, c.value)
		}
	}
	p.block("The other kinds are not about one call's answer: %s.", code(others...))
}

// sections writes that of a type, and then those of the types that it leads to.
func (s *storedTypes) sections(root reflect.Type) {
	for s.typeText(root); s.shown < len(s.found); s.shown++ {
		t := s.found[s.shown]
		s.block("### %s", t.Name())
		if t.Kind() != reflect.Struct {
			s.values("Value", t)
			continue
		}
		s.block("%s", prose(sentence(s.described(t.String(), s.comments(t)[""]))))
		s.table("Field", "Type", "Meaning")
		s.fields(t)
	}
}

func (s *storedTypes) fields(t reflect.Type) {
	comments := s.comments(t)
	for field := range t.Fields() {
		if field.Anonymous {
			s.fields(field.Type)
		} else if name := storedName(field); name != "" {
			if name == "at_fault" || name == "layer" { // The public type has them as plain text.
				field.Type = layerType
			}
			meaning := s.described(t.String()+"."+field.Name, comments[field.Name])
			s.row(code(name), s.typeText(field.Type), prose(sentence(withStoredNames(t, meaning))))
		}
	}
}

// storedName is "" for a field that JSON leaves out.
func storedName(field reflect.StructField) string {
	switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
	case !field.IsExported() || name == "-":
		return ""
	case name != "":
		return name
	}
	return field.Name
}

var capitalised = regexp.MustCompile(`\b[A-Z][a-z]+([A-Z][a-z]+)*\b`)

// withStoredNames calls a struct's fields by their names in JSON.
func withStoredNames(t reflect.Type, text string) string {
	return capitalised.ReplaceAllStringFunc(text, func(word string) string {
		if field, found := t.FieldByName(word); found && !field.Anonymous {
			return code(storedName(field))
		}
		return word
	})
}

// typeText words a type, and notes those that need a section.
func (s *storedTypes) typeText(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == verdictType:
		return "[verdict](#verdicts)"
	case t == kindType:
		return "[kind](#kinds-of-finding)"
	case t == reflect.TypeFor[time.Time]():
		return "RFC 3339 time"
	case kind == reflect.Struct || s.constants(t) != nil:
		if !slices.Contains(s.found, t) {
			s.found = append(s.found, t)
		}
		return "[" + t.Name() + "]" + link(t.Name())
	case kind == reflect.Pointer:
		return s.typeText(t.Elem())
	case kind == reflect.Slice:
		return "list of " + s.typeText(t.Elem())
	case kind == reflect.Map:
		return "map from " + s.typeText(t.Key()) + " to " + s.typeText(t.Elem())
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "boolean"
	}
	return "number"
}
