package csource

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// check is the statement that tests a step's result, or "".
func (p *printer) check(index int, s program.Step) string {
	f := p.Finding
	if f == nil {
		return ""
	}
	if given, needed := f.Given[index]; needed {
		return fmt.Sprintf("%s |= !(%s);", p.variable("otherwise", "c"), condition(s, given, -1, true))
	}
	if index != f.Step {
		return ""
	}
	var alternatives []string
	for i, allowed := range f.Allowed {
		if text := condition(s, allowed, f.WrongAt[i], false); !slices.Contains(alternatives, text) {
			alternatives = append(alternatives, text)
		}
	}
	right := alternatives[0]
	if len(alternatives) > 1 {
		right = "(" + strings.Join(alternatives, ") ||\n       (") + ")"
	}
	if p.depends() {
		return fmt.Sprintf("%s |= !(%s);", p.variable("wrong", "c"), right)
	}
	return "EXPECT(" + right + ");"
}

// condition is true of the results that are allowed. Unless it must be whole,
// it leaves out the bytes of a long read that were right.
func condition(s program.Step, a model.Allowed, wrongAt int64, whole bool) string {
	var errnos, values []string
	for _, errno := range a.Errnos {
		errnos = append(errnos, "errno == "+unix.ErrnoName(errno))
	}
	failure := "n < 0 && " + anyOf(errnos)
	if a.Values == nil {
		return failure
	}
	for _, r := range a.Values {
		if r.Least == r.Most {
			values = append(values, "n == "+program.Number(r.Least))
		} else {
			values = append(values, fmt.Sprintf("(n >= %s && n <= %s)", program.Number(r.Least), program.Number(r.Most)))
		}
	}
	terms := []string{anyOf(values)}
	switch class := s.Call.Class(); {
	case class == program.Reads || s.Call == program.GetXattr:
		terms = append(terms, bytesAre(a, s.Bytes(), wrongAt, whole)...)
	case s.Call.GivesNames():
		terms = append(terms, namesAre(a))
	case class == program.Writes && s.Call != program.Fill && whole:
		terms = []string{"n == " + program.Number(s.Bytes())}
	case !s.Call.GivesValue():
		terms = []string{"n >= 0"}
	}
	success := strings.Join(terms, " &&\n       ")
	if errnos != nil {
		return "(" + failure + ") || (" + success + ")"
	}
	return success
}

func anyOf(terms []string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return "(" + strings.Join(terms, " || ") + ")"
}

func bytesAre(a model.Allowed, length, wrongAt int64, whole bool) (terms []string) {
	const fewExtents = 4
	extents := a.Content.Between(0, min(a.Values[0].Most, length))
	for _, e := range extents {
		if !whole && len(extents) > fewExtents && (wrongAt < e.From || wrongAt >= e.To) {
			continue
		}
		var sources []string
		for _, source := range e.Sources {
			switch position := "i + " + factor(source.Shift); {
			case source.Step == 0:
				sources = append(sources, "buf[i] == 0")
			case source.Shift < 0:
				position = "i - " + factor(-source.Shift)
				fallthrough
			default:
				sources = append(sources, fmt.Sprintf("buf[i] == byte(%d, %s)", source.Step, strings.TrimSuffix(position, " + 0")))
			}
		}
		terms = append(terms, fmt.Sprintf("EVERY(%s, %s, %s)", program.Number(e.From), program.Number(e.To), strings.Join(sources, " || ")))
	}
	return terms
}

func namesAre(a model.Allowed) string {
	terms, count := []string{}, fmt.Sprint("names == ", len(a.Must))
	for _, name := range a.Must {
		terms = append(terms, fmt.Sprintf("listed(%q) == 1", name))
	}
	for _, name := range a.May {
		count += fmt.Sprintf(" + listed(%q)", name)
	}
	return strings.Join(append(terms, count), " && ")
}
