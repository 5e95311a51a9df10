package csource

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// printer writes the body of steps().
type printer struct {
	File
	strings.Builder
	depth int
}

func (p *printer) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		p.depth--
	}
	if indent := strings.Repeat("\t", p.depth+1); text != "" {
		p.WriteString(indent + strings.ReplaceAll(text, "\n", "\n"+indent))
	}
	if p.WriteString("\n"); strings.HasSuffix(text, "{") {
		p.depth++
	}
}

// within puts lines in a block, if it is needed.
func (p *printer) within(needed bool, head string, lines func()) {
	if !needed {
		lines()
		return
	}
	p.line("%s {", head)
	lines()
	p.line("}")
}

func (p *printer) manyFolders() bool { return p.Program.Copies > 1 }

// depends says that the result is wrong only if earlier ones, which may vary, are as they were.
func (p *printer) depends() bool { return p.Finding != nil && len(p.Finding.Given) > 0 }

// variable is a variable that each folder has for itself, as it is used or declared.
func (p *printer) variable(name, index string) string {
	if p.manyFolders() {
		return name + "[" + index + "]"
	}
	return name
}

// Body is the statements of steps().
func (f File) Body() string {
	p := &printer{File: f}
	p.declare()
	for i, phase := range f.Program.Phases() {
		if phase.IsRace() {
			p.within(p.manyFolders(), "IN_EACH_FOLDER", func() { p.race(phase) })
			continue
		}
		if i > 0 {
			p.line("barrier();")
		}
		p.within(f.ranks() > 1, fmt.Sprintf("if (rank == %d)", phase.Steps[0].Rank), func() {
			for j, s := range phase.Steps {
				p.within(p.manyFolders() && s.Call != program.Pause, "IN_EACH_FOLDER", func() { p.step(phase.First+j, s) })
			}
		})
	}
	p.conclude()
	return p.Builder.String()
}

func (p *printer) declare() {
	var variables []string
	for _, s := range p.Program.Steps {
		if s.Call == program.Open && p.manyFolders() {
			variables = append(variables, fmt.Sprintf("fd%d[FOLDERS] = {[0 ... FOLDERS - 1] = -1}", s.FD))
		} else if s.Call == program.Open {
			variables = append(variables, fmt.Sprintf("fd%d = -1", s.FD))
		}
	}
	if p.depends() {
		variables = append(variables, p.variable("otherwise", "FOLDERS")+" = {0}", p.variable("wrong", "FOLDERS")+" = {0}")
	}
	if variables != nil {
		p.line("int %s;", strings.ReplaceAll(strings.Join(variables, ", "), "wise = {0}, wrong = {0}", "wise = 0, wrong = 0"))
		p.line("")
	}
	if p.manyFolders() {
		p.line("for (int c = 0; c < FOLDERS%s; c++) {", map[bool]string{true: " && rank == 0"}[p.Processes()])
		p.line("char name[16];\nsprintf(name, \"%%d\", c);\nOK(mkdir(name, 0700));")
		p.line("}")
		if p.Processes() {
			p.line("barrier();")
		}
	}
}

// conclude weighs a result that depends on others, and closes what is still open.
func (p *printer) conclude() {
	var open []string
	for _, s := range p.Program.Steps {
		if s.Call == program.Open && !slices.ContainsFunc(p.Program.Steps, func(c program.Step) bool { return c.Call == program.Close && c.FD == s.FD }) {
			open = append(open, "close("+p.variable(fmt.Sprint("fd", s.FD), "c")+")")
		}
	}
	if p.ranks() > 1 && open != nil {
		p.line("barrier();")
	}
	p.within(p.manyFolders() && (open != nil || p.depends()), "IN_EACH_FOLDER", func() {
		if p.depends() {
			p.line("/* Step %d is wrong only if the steps before it, which may vary, went as above. */", p.Finding.Step+1)
			p.line("EXPECT(any_rank(%s) || !%s);", p.variable("otherwise", "c"), p.variable("wrong", "c"))
		}
		if open != nil {
			p.line("%s;", strings.Join(open, ", "))
		}
	})
}

func (p *printer) race(phase program.Phase) {
	p.line("barrier(); /* these ranks go at the same time */")
	var watchers []string
	for _, rank := range program.Ranks(phase.Steps) {
		p.line("if (rank == %d) {", rank)
		first := true
		for j, s := range phase.Steps {
			switch {
			case s.Rank != rank:
				continue
			case s.Watch:
				watchers = append(watchers, fmt.Sprint("rank != ", rank))
				p.line("arrive();")
				p.line("do {")
				p.step(phase.First+j, s)
				p.line("} while (!all_arrived());")
			case first:
				p.line("stagger();")
				fallthrough
			default:
				p.step(phase.First+j, s)
			}
			first = false
		}
		p.line("}")
	}
	if watchers != nil {
		p.line("if (%s)\n\tbarrier();", strings.Join(watchers, " && "))
	}
}

// factor is a number that can stand in a product.
func factor(n int64) string {
	if text := program.Number(n); !strings.ContainsAny(text, "+-") {
		return text
	}
	return "(" + program.Number(n) + ")"
}

// call is the step, or with looped one piece k of it, as an expression.
func (p *printer) call(number int, s program.Step, looped bool) string {
	from, length := "0", program.Number(s.Bytes())
	words := map[string]string{"fd": p.variable(fmt.Sprint("fd", s.FD), "c"), "from_fd": p.variable(fmt.Sprint("fd", s.FromFD), "c"), "buffer": "buffer(" + length + ")"}
	if looped {
		from, length, words["buffer"] = "k * "+factor(s.Length), program.Number(s.Length), "buf + n"
		words["offset"] = strings.TrimPrefix(program.Number(s.Offset)+" + k * "+factor(s.Stride), "0 + ")
	}
	if words["data"] = fmt.Sprintf("data(%d, %s, %s)", number, from, length); s.Zeros {
		words["data"] = "zeros(" + length + ")"
	}
	call := s.Expand(words)
	switch resumed := p.Finding != nil && p.Finding.Resumed; {
	case resumed && s.Call == program.Pwrite:
		return "resume" + strings.TrimPrefix(call, "pwrite")
	case resumed && (s.Call == program.Write || s.Call == program.Append):
		return "resume" + strings.TrimSuffix(strings.TrimPrefix(call, "write"), ")") + ", -1)"
	}
	return call
}

func (p *printer) step(index int, s program.Step) {
	looped, writes := s.Count > 1 && s.Call.Way() != program.Async, s.Call.Class() == program.Writes
	call, check := p.call(index+1, s, looped), p.check(index, s)
	switch {
	case check == "" && !p.MayFail[index] && !looped && writes:
		p.line("WROTE(%s);", call)
	case check == "" && !p.MayFail[index] && !looped:
		p.line("OK(%s);", call)
	case check == "" && !p.MayFail[index] && writes:
		p.line("for (long k = 0; k < %d; k++)\n\tWROTE(%s);", s.Count, call)
	case looped:
		if !writes {
			p.line("buffer(%s);", program.Number(s.Bytes()))
		}
		p.line("for (long k = n = 0; k < %d && n == k * %s; k++)\n\tn = sum(n, %s);", s.Count, factor(s.Length), call)
	default:
		p.line("n = %s;", call)
	}
	if check != "" {
		p.line("%s", check)
	}
}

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
		terms = append(terms, bytesAre(a, wrongAt, whole)...)
	case s.Call == program.List || s.Call == program.Depopulate:
		terms = append(terms, namesAre(a))
	case !s.Call.Observes() && class != program.Copies && s.Call != program.Getlk:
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

func bytesAre(a model.Allowed, wrongAt int64, whole bool) (terms []string) {
	const fewExtents = 4
	extents := a.Content.Between(0, a.Values[0].Most)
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
	var terms []string
	for _, name := range "abcde?" {
		if strings.ContainsRune(a.Must, name) {
			terms = append(terms, fmt.Sprintf("listed['%c'] == 1", name))
		} else if !strings.ContainsRune(a.May, name) {
			terms = append(terms, fmt.Sprintf("!listed['%c']", name))
		}
	}
	return strings.Join(terms, " && ")
}
