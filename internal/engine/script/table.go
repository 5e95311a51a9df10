// Package script turns a dataset program into statements of C. A helper runs them one by one, and a
// reproducer is their text, so the two make exactly the same calls.
package script

import (
	_ "embed" // the C text
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
)

// Common is the C that the statements of all libraries use. Blank lines part it into pieces.
//
//go:embed c/common.c
var Common string

//go:embed c/interpreter.c
var interpreter string

// Table is all statements that a library's scripts can hold.
type Table struct {
	// Size is the C type of an array of lengths. Runtime is as Common, and must define CHECK by way of complain().
	Size, Runtime string
	forms         []*Form
}

// Form is C with holes: %d is an integer, %v an array of lengths, %w one of values, %s a string, and %{A|B} a choice.
type Form struct {
	table     *Table
	number    int64
	text      string
	condition string
	// call names the library's function that may take long or hang, if it has one.
	call string
}

// Form adds a statement that only prepares or checks. It must be called before main.
func (t *Table) Form(text string) *Form {
	t.forms = append(t.forms, &Form{table: t, number: int64(len(t.forms)), text: text})
	return t.forms[len(t.forms)-1]
}

var function = regexp.MustCompile(`\b(H5[A-Z][a-z]\w+|ncmpi_\w+|MPI_[A-Z][a-z]\w+)\(`)

// Call adds a statement that reports name by its first function.
func (t *Table) Call(text string) *Form {
	f := t.Form(text)
	f.call = function.FindStringSubmatch(text)[1]
	return f
}

// Named gives it another name than that.
func (f *Form) Named(function string) *Form {
	f.call = function
	return f
}

// If leaves the form out of a helper unless a condition of the preprocessor holds.
func (f *Form) If(condition string) *Form {
	f.condition = condition
	return f
}

var hole = regexp.MustCompile(`%([dvws]|\{[^}]*\})`)

// fill replaces each hole, which it gives by its number, its letter and its choices.
func (f *Form) fill(with func(i int, kind byte, choices []string) string) string {
	i := -1
	return hole.ReplaceAllStringFunc(f.text, func(h string) string {
		i++
		return with(i, h[1], strings.Split(strings.Trim(h[1:], "{}"), "|"))
	})
}

// Interpreter is the C that defines run_statements() for a helper.
func (t *Table) Interpreter() string {
	var cases strings.Builder
	for _, f := range t.forms {
		text := f.fill(func(i int, kind byte, choices []string) string {
			if kind != '{' {
				return fmt.Sprintf(map[byte]string{'d': "a[%d][0]", 'v': "(const " + t.Size + " *) a[%d]", 'w': "(const long long *) a[%d]", 's': "(const char *) a[%d]"}[kind], i)
			}
			var choice string
			for n, text := range choices[:len(choices)-1] {
				choice += fmt.Sprintf("a[%d][0] == %d ? %s : ", i, n, text)
			}
			return "(" + choice + choices[len(choices)-1] + ")"
		})
		if text = fmt.Sprintf("case %d: { %s } break;\n", f.number, text); f.condition != "" {
			text = "#if " + f.condition + "\n" + text + "#endif\n"
		}
		cases.WriteString(text)
	}
	return strings.NewReplacer("/* RUNTIME */", Common+"\n"+t.Runtime, "/* CASES */", cases.String()).Replace(interpreter)
}

// Statement is a form with its holes filled.
type Statement struct {
	form *Form
	args []any // int64, []int64 or string
	// Ranks has a bit for each rank that runs it. Call is the index of the plan's call that it belongs to.
	Ranks uint64
	Call  int
	// Checks says that it only compares, and Slot which buffer.
	Checks bool
	Slot   int
}

// C is the statement's text. Its strings are the model's, which need no escapes.
func (s Statement) C() string {
	return s.form.fill(func(i int, kind byte, choices []string) string {
		switch kind {
		case '{':
			return choices[s.args[i].(int64)]
		case 's':
			return `"` + s.args[i].(string) + `"`
		case 'd':
			return fmt.Sprint(s.args[i])
		}
		list := s.args[i].([]int64)
		if len(list) == 0 {
			return "NULL"
		}
		const perLine = 24
		var text strings.Builder
		for n, value := range list {
			if n > 0 {
				text.WriteString(map[bool]string{true: ",\n    ", false: ", "}[n%perLine == 0])
			}
			fmt.Fprint(&text, value)
		}
		return "(" + map[byte]string{'v': s.form.table.Size, 'w': "long long"}[kind] + "[]){" + text.String() + "}"
	})
}

// appendWords adds the form's number, the count of its arguments, and each of those after its length.
func (s Statement) appendWords(words []int64) []int64 {
	words = append(words, s.form.number, int64(len(s.args)))
	for _, arg := range s.args {
		var list []int64
		switch arg := arg.(type) {
		case int64:
			list = []int64{arg}
		case []int64:
			list = arg
		case string:
			list = make([]int64, len(arg)/8+1)
			_, _ = binary.Decode(append([]byte(arg), make([]byte, 8)...), binary.NativeEndian, list) // it is long enough
		}
		words = append(append(words, int64(len(list))), list...)
	}
	return words
}
