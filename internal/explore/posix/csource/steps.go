package csource

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
)

// printer writes the body of steps().
type printer struct {
	File
	strings.Builder
	depth int
	// functions holds the steps of threads and children, which are printed ahead of steps().
	functions *strings.Builder
	// returned lists the steps that a child finished though it was being killed.
	returned []int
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
func (p *printer) depends() bool { return p.Finding != nil && len(p.Finding.Given)+len(p.returned) > 0 }

// delegates says that threads or children make steps, so that variables cannot be local.
func (p *printer) delegates() bool {
	return p.has(func(s program.Step) bool { return !s.Caller().IsRank() })
}

// variable is a variable that each folder has for itself, as it is used or declared.
func (p *printer) variable(name, index string) string {
	if p.manyFolders() {
		return name + "[" + index + "]"
	} else if p.delegates() && (name == "otherwise" || name == "wrong") {
		return "noted->" + name
	}
	return name
}

// Steps is the function steps(), and what it calls.
func (f File) Steps() string {
	p := &printer{File: f, functions: new(strings.Builder)}
	for _, e := range history.Plan(f.Program.Steps, 0, f.ClientOf) {
		if e.Unreturned && f.Finding != nil && e.Number-1 < f.Finding.Step && !slices.Contains(f.Finding.Unreturned, e.Number-1) {
			p.returned = append(p.returned, e.Number-1)
		}
	}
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
				if s.Child > 0 {
					p.line("ask(%d, %s), await(%[1]d);", s.Child, p.function(program.Phase{First: phase.First + j, Steps: phase.Steps[j : j+1]}, s.Caller()))
					continue
				}
				p.within(p.manyFolders() && s.Call != program.Pause, "IN_EACH_FOLDER", func() { p.step(phase.First+j, s) })
			}
		})
	}
	p.conclude()
	return p.functions.String() + "static void steps(void)\n{\n" + p.Builder.String() + "}"
}

// function prints one thread's steps of a phase as a function, and returns its name.
func (p *printer) function(phase program.Phase, caller program.Caller) string {
	inner := &printer{File: p.File, returned: p.returned}
	inner.callerSteps(phase, caller)
	name := fmt.Sprint("step_", phase.First+1+slices.IndexFunc(phase.Steps, func(s program.Step) bool { return s.Caller() == caller }))
	fmt.Fprintf(p.functions, "static void %s(void) /* by %v */\n{\n%s}\n\n", name, caller, inner.Builder.String())
	return name
}

func (p *printer) declare() {
	var variables []string
	for _, s := range p.Program.Steps {
		if s.Call.Uses(program.NewFD) && p.manyFolders() {
			variables = append(variables, s.Variable()+"[FOLDERS] = {[0 ... FOLDERS - 1] = -1}")
		} else if s.Call.Uses(program.NewFD) {
			variables = append(variables, s.Variable()+" = -1")
		}
	}
	switch {
	case p.depends() && p.delegates():
		p.line("noted = mmap(NULL, sizeof *noted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);")
	case p.depends() && p.manyFolders():
		variables = append(variables, "otherwise[FOLDERS] = {0}, wrong[FOLDERS] = {0}")
	case p.depends():
		variables = append(variables, "otherwise = 0, wrong = 0")
	}
	if variables != nil && p.delegates() {
		fmt.Fprintf(p.functions, "static int %s;\n\n", strings.Join(variables, ", "))
	} else if variables != nil {
		p.line("int %s;", strings.Join(variables, ", "))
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

// leftovers lists the calls that end the ranks' descriptors, mappings and children, where no step does.
func (p *printer) leftovers() (calls []string) {
	for _, s := range p.Program.Steps {
		closed := p.has(func(c program.Step) bool {
			return c.Process() == s.Process() && (c.Call.Class() == program.Closes && c.FD == s.FD || s.Call == program.Fork && c.Call.EndsChild() && c.Value == s.Value)
		})
		switch {
		case closed || s.Child > 0:
		case s.Call == program.Fork:
			calls = append(calls, fmt.Sprintf("end_child(%d, 0)", s.Value))
		case s.Call == program.Mmap:
			calls = append(calls, "unmap("+p.variable(s.Variable(), "c")+")")
		case s.Call.Uses(program.NewFD):
			calls = append(calls, "close("+p.variable(s.Variable(), "c")+")")
		}
	}
	return calls
}

// conclude weighs a result that depends on others, and closes what is still open.
func (p *printer) conclude() {
	open := p.leftovers()
	if p.ranks() > 1 && open != nil {
		p.line("barrier();")
	}
	p.within(p.manyFolders() && (open != nil || p.depends()), "IN_EACH_FOLDER", func() {
		otherwise := p.variable("otherwise", "c")
		if p.returned != nil && p.Processes() {
			otherwise = fmt.Sprintf("any_rank(%s) || any_rank(noted->returned) != %d", otherwise, len(p.returned))
		} else if p.Processes() {
			otherwise = "any_rank(" + otherwise + ")"
		}
		if p.depends() {
			p.line("/* Step %d is wrong only if the steps before it, which may vary, went as above. */", p.Finding.Step+1)
			p.line("EXPECT(%s || !%s);", otherwise, p.variable("wrong", "c"))
		}
		for calls := range slices.Chunk(open, 8) {
			p.line("%s;", strings.Join(calls, ", "))
		}
	})
}

func (p *printer) race(phase program.Phase) {
	p.line("barrier(); /* these go at the same time */")
	var watchers []string
	for _, rank := range program.Ranks(phase.Steps) {
		p.line("if (rank == %d) {", rank)
		var joins []string
		for _, caller := range program.Callers(phase.Steps) {
			if caller.Rank == rank && caller.Child > 0 {
				p.line("ask(%d, %s);", caller.Child, p.function(phase, caller))
				joins = append(joins, fmt.Sprintf("await(%d);", caller.Child))
			} else if caller.Rank == rank && caller.Thread > 0 {
				p.line("start_thread(%d, %s);", caller.Thread, p.function(phase, caller))
				joins = append(joins, fmt.Sprintf("pthread_join(threads[%d], NULL);", caller.Thread))
			}
		}
		if p.callerSteps(phase, program.Caller{Process: program.Process{Rank: rank}}) {
			watchers = append(watchers, fmt.Sprint("rank != ", rank))
		}
		for _, join := range joins {
			p.line("%s", join)
		}
		p.line("}")
	}
	if watchers != nil {
		p.line("if (%s)\n\tbarrier();", strings.Join(watchers, " && "))
	}
}

// callerSteps prints one thread's steps of a phase, and reports whether it watches.
func (p *printer) callerSteps(phase program.Phase, caller program.Caller) (watches bool) {
	first := phase.IsRace()
	for j, s := range phase.Steps {
		switch {
		case s.Caller() != caller:
			continue
		case s.Watch:
			watches = true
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
		if first = false; slices.Contains(p.returned, phase.First+j) {
			p.line("noted->returned++;")
		}
	}
	return watches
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
	words := map[string]string{"step": fmt.Sprint(number), "fd": p.variable(s.Variable(), "c"), "from_fd": p.variable(fmt.Sprint("fd", s.FromFD), "c"), "buffer": "buffer(" + length + ")"}
	if looped {
		from, length, words["buffer"] = "k * "+factor(s.Length), program.Number(s.Length), "buf + n"
		words["offset"] = strings.TrimPrefix(program.Number(s.Offset)+" + k * "+factor(s.Stride), "0 + ")
	}
	if words["data"] = fmt.Sprintf("data(%d, %s, %s)", number, from, length); s.Zeros {
		words["data"] = "zeros(" + length + ")"
	}
	call := s.Expand(words)
	switch resumed := p.Finding != nil && p.Finding.Resumed || p.Program.Makes(program.Fill); {
	case resumed && s.Call == program.Pwrite:
		return "resume" + strings.TrimPrefix(call, "pwrite")
	case resumed && (s.Call == program.Write || s.Call == program.Append || s.Call == program.WriteNext):
		return "resume" + strings.TrimSuffix(strings.TrimPrefix(call, "write"), ")") + ", -1)"
	}
	return call
}

func (p *printer) step(index int, s program.Step) {
	looped, writes := s.Loops(), s.Call.Class() == program.Writes && s.Call != program.Fill
	call, check := p.call(index+1, s, looped), p.check(index, s)
	if f := p.Finding; check == "" && !p.MayFail[index] && f != nil && unix.ErrnoName(f.SeenErrno) != "" && f.Step < len(p.Program.Steps) && p.Program.Steps[f.Step].Call == s.Call {
		check = fmt.Sprintf("EXPECT(n >= 0 || errno != %s); /* the same fault, on another step */\nOK(n);", unix.ErrnoName(f.SeenErrno))
	}
	switch {
	case check == "" && !p.MayFail[index] && !looped && writes:
		p.line("WROTE(%s);", call)
	case check == "" && !p.MayFail[index] && !looped:
		p.line("OK(%s);", call)
	case check == "" && !p.MayFail[index] && writes:
		p.line("for (long k = 0; k < %d; k++)\n\tWROTE(%s);", s.Count, call)
	case looped && !writes && !s.Call.Observes():
		p.line("for (long k = n = 0; k < %d && n >= 0; k++)\n\tn = %s;", s.Count, call)
		if check == "" && !p.MayFail[index] {
			p.line("OK(n);")
		}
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
