package csource

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/cfile"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/history/pattern"
)

// writer writes the function that makes the program's calls.
type writer struct {
	Reproducer
	slots, usedTypes int
	types            map[[2]int]string // of the buffers, by rank and slot
	planted          bool
}

const shareTold = "MPI_Allreduce(MPI_IN_PLACE, &told, 1, MPI_INT, MPI_MAX, comm);"

func (w *writer) body() string {
	var code []string
	for i, l := range w.Lines {
		checked := w.Fault != nil && w.Fault.Line == i
		if !checked && (l.Op == mpiprog.Compare || l.Op == mpiprog.Count || l.Op == mpiprog.Inspect) {
			continue
		}
		w.planted = w.planted || l.Failure != nil
		byRank, used := map[int]string{}, w.usedTypes
		for _, c := range l.Calls {
			s := &statements{writer: w, CSource: datatype.CSource{Large: w.LargeTypes, Used: w.usedTypes}}
			// In a race any rank may be the one to see the fault.
			s.call(l, c, checked && (c.Rank == w.Fault.Rank || len(c.Contents) > 1))
			if len(s.Statements) > 0 {
				byRank[c.Rank], used = strings.Join(s.Statements, "\n"), max(used, s.Used)
			}
		}
		w.usedTypes, code = used, append(code, forRanks(byRank, w.Ranks)...)
	}
	if w.usedTypes > 0 {
		loop := fmt.Sprintf("for (int i = 0; i < %d; i++)\n", w.usedTypes)
		code = slices.Concat([]string{loop + "    t[i] = MPI_DATATYPE_NULL;"}, code, []string{loop + "    if (t[i] != MPI_DATATYPE_NULL)\n        MPI_Type_free(&t[i]);"})
	}
	if w.planted {
		code = append(code, "trapped_file = NULL;\n"+shareTold, "if (told) /* MPI promises nothing after an error */\n    *problem = 0;")
	}
	text := strings.Join(code, "\n")
	return wrap(indent(w.declarations(text)+"\n"+text)) + "\n"
}

// declarations declares the variables that the code uses.
func (w *writer) declarations(code string) (text string) {
	for _, variable := range [][2]string{
		{"file", "MPI_File file;"}, {"info", "MPI_Info info;"}, {"t", fmt.Sprintf("MPI_Datatype t[%d];", w.usedTypes)},
		{"etype", "MPI_Datatype etype, filetype;\nchar representation[MPI_MAX_DATAREP_STRING];"},
		{"status", fmt.Sprintf("MPI_Status status[%d];", w.slots)}, {"request", fmt.Sprintf("MPI_Request request[%d];", w.slots)},
		{"data", fmt.Sprintf("unsigned char *data[%d] = { NULL };", w.slots)}, {"address", "MPI_Aint address;"}, {"offset", "MPI_Offset offset;"},
		{"count", "int count;"}, {"large", "MPI_Count large;"}, {"about", "struct stat about;"}, {"told", "int told = 0;"},
		{"name", "char name[sizeof path + 8];\nsnprintf(name, sizeof name, \"%s%s\", " + cfile.Quote(w.Prefix) + ", path);"},
	} {
		if regexp.MustCompile(`[&( ]` + variable[0] + `[\[,)]|\b` + variable[0] + ` \|?=`).MatchString(code) {
			text += variable[1] + "\n"
		}
	}
	return text
}

// statements is one rank's code for one line.
type statements struct {
	*writer
	datatype.CSource
}

func (s *statements) add(format string, args ...any) {
	s.Statements = append(s.Statements, fmt.Sprintf(format, args...))
}

// mpi adds a call. Once a failure is planted, an error is an answer like any other.
func (s *statements) mpi(function string, args ...any) {
	call := fmt.Sprintf("%s("+strings.TrimSuffix(strings.Repeat("%v, ", len(args)), ", ")+")", append([]any{function}, args...)...)
	if s.planted {
		s.add("told |= %s != MPI_SUCCESS;", call)
	} else {
		s.add("CHECK(%s);", call)
	}
}

func (s *statements) call(l mpiprog.Line, c mpiprog.Call, checked bool) {
	function := l.Function(c)
	whence := map[mpiprog.Whence]string{mpiprog.FromStart: "MPI_SEEK_SET", mpiprog.FromCurrent: "MPI_SEEK_CUR", mpiprog.FromEnd: "MPI_SEEK_END"}[l.Whence]
	answer := "offset"
	switch l.Op {
	case mpiprog.Create:
		s.add("create_file(%d, %d);", c.Buffer.Offset, c.Buffer.Length)
	case mpiprog.Barrier:
		s.add("MPI_Barrier(comm);")
	case mpiprog.Open, mpiprog.SetInfo, mpiprog.SetView:
		s.withHints(l, c)
	case mpiprog.Read, mpiprog.Write:
		s.transfer(l, c)
	case mpiprog.Wait:
		s.wait(l, c)
	case mpiprog.End:
		s.mpi(function, "file", s.address(c), fmt.Sprintf("&status[%d]", c.Slot))
	case mpiprog.Seek, mpiprog.SeekShared:
		s.mpi(function, "file", c.Offset, whence)
	case mpiprog.SetSize, mpiprog.Preallocate, mpiprog.SetAtomicity:
		s.mpi(function, "file", l.Value)
	case mpiprog.Sync:
		s.mpi(function, "file")
	case mpiprog.Close:
		if s.planted {
			s.add(shareTold)
		}
		s.mpi(function, "&file")
	case mpiprog.GetByteOffset:
		s.mpi(function, "file", c.Offset, "&offset")
	case mpiprog.GetView:
		s.mpi(function, "file", "&offset", "&etype", "&filetype", "representation")
	case mpiprog.GetPosition, mpiprog.GetPositionShared, mpiprog.GetSize:
		s.mpi(function, "file", "&offset")
	case mpiprog.Count:
		if answer = "large"; !c.Short && s.LargeCalls {
			function += "_c"
		} else if !c.Short {
			answer = "count"
		}
		if checked {
			s.mpi(function, fmt.Sprintf("&status[%d]", c.Slot), s.types[[2]int{c.Rank, c.Slot}], "&"+answer)
		}
	case mpiprog.Inspect:
		function, answer = "stat", "stat(path, &about) ? -1 : about.st_size"
	}
	switch {
	case !checked, s.Fault.Symptom == mpiprog.Refusal, c.Refused:
	case s.Fault.Result.Wrong != nil:
		s.expectContents(l, c)
	default:
		s.add("expect_number(\"the answer of %s\", %s, %d);", function, answer, c.Want)
	}
}

func (s *statements) withHints(l mpiprog.Line, c mpiprog.Call) {
	info := "MPI_INFO_NULL"
	if len(l.Hints) > 0 || l.Op == mpiprog.SetInfo {
		info = "info"
		s.add("MPI_Info_create(&info);")
		for _, key := range slices.Sorted(maps.Keys(l.Hints)) {
			s.add("MPI_Info_set(info, %s, %s);", cfile.Quote(key), cfile.Quote(l.Hints[key]))
		}
		defer s.add("MPI_Info_free(&info);")
	}
	name := map[bool]string{true: "path", false: "name"}[s.Prefix == ""]
	switch {
	case l.Op == mpiprog.SetInfo:
		s.mpi(l.Function(c), "file", info)
	case l.Op == mpiprog.SetView:
		etype, filetype := s.commit(s.Build(l.Etype)), s.commit(s.Build(c.Type))
		displacement := map[bool]any{false: c.Offset, true: "MPI_DISPLACEMENT_CURRENT"}[c.Current]
		s.mpi(l.Function(c), "file", displacement, etype, filetype, map[bool]string{false: `"native"`, true: `"external32"`}[s.External32], info)
		s.release(etype)
		s.release(filetype)
	case c.Refused:
		s.add("expect_number(\"the success of this open\", MPI_File_open(comm, %s, %v, %s, &file) == MPI_SUCCESS, 0);", name, l.Mode, info)
	default:
		s.mpi(l.Function(c), "comm", name, l.Mode, info, "&file")
	}
}

func derived(expression string) bool { return !strings.HasPrefix(expression, "MPI_") }

func (s *statements) commit(t string) string {
	if derived(t) {
		s.add("CHECK(MPI_Type_commit(&%s));", t)
	}
	return t
}

func (s *statements) release(t string) {
	if derived(t) && s.FreeEarly {
		s.add("MPI_Type_free(&%s);", t)
	}
}

func (s *statements) address(c mpiprog.Call) string {
	if c.Bottom {
		return "MPI_BOTTOM"
	}
	return fmt.Sprintf("data[%d]", c.Slot)
}

func (s *statements) transfer(l mpiprog.Line, c mpiprog.Call) {
	s.slots = max(s.slots, c.Slot+1)
	s.add("data[%d] = buffer(%[1]d, %d, %d, %d);", c.Slot, c.Buffer.Offset, c.Buffer.Length, c.Buffer.From)
	t := s.Build(c.Type)
	if c.Bottom {
		s.add("MPI_Get_address(data[%d], &address);", c.Slot)
		s.add("CHECK(MPI_Type_create_hindexed(1, (int[]){1}, &address, %s, &t[%d]));", t, s.Used)
		t, s.Used = fmt.Sprintf("t[%d]", s.Used), s.Used+1
	}
	s.types[[2]int{c.Rank, c.Slot}] = s.commit(t)
	if s.Fault != nil && s.Lines[s.Fault.Line].Op == mpiprog.Count {
		s.add("memset(&status[%d], 0x55, sizeof *status); /* in case the library does not set it */", c.Slot)
	}
	if l.Failure != nil && l.Failure.Rank == c.Rank {
		s.add("trapped_file = path, calls_to_pass = %d, trap_sprung = 0;", l.Failure.After)
	}
	function, args := l.Function(c), []any{"file", c.Offset, s.address(c), c.Count, t}
	if s.LargeCalls {
		function += "_c"
	}
	if l.Pointer != mpiprog.Explicit {
		args = slices.Delete(args, 1, 2)
	}
	switch l.Timing {
	case mpiprog.Blocking:
		args = append(args, fmt.Sprintf("&status[%d]", c.Slot))
	case mpiprog.Nonblocking:
		if args = append(args, fmt.Sprintf("&request[%d]", c.Slot)); s.planted {
			s.add("request[%d] = MPI_REQUEST_NULL;", c.Slot)
		}
	}
	s.mpi(function, args...)
	s.release(t)
}

func (s *statements) wait(l mpiprog.Line, c mpiprog.Call) {
	if l.Completion == mpiprog.WaitAll {
		var requests []string
		for _, slot := range c.Requests {
			requests = append(requests, fmt.Sprintf("request[%d]", slot))
		}
		s.add("{\n    MPI_Status all[%d];\n    memset(all, 0x55, sizeof all);", len(requests))
		s.mpi(l.Function(c), len(requests), "(MPI_Request[]){"+strings.Join(requests, ", ")+"}", "all")
		s.Statements[len(s.Statements)-1] = indent(s.Statements[len(s.Statements)-1])
		for i, slot := range c.Requests {
			s.add("    memcpy(&status[%d], &all[%d], sizeof *all);", slot, i)
		}
		s.add("}")
		return
	}
	for _, slot := range c.Requests {
		request, status := fmt.Sprintf("&request[%d]", slot), fmt.Sprintf("&status[%d]", slot)
		if l.Completion == mpiprog.WaitEach {
			s.mpi(l.Function(c), request, status)
			continue
		}
		s.add("for (int done = 0; !done%s;)", map[bool]string{true: " && !told"}[s.planted])
		s.mpi(l.Function(c), request, "&done", status)
		s.Statements[len(s.Statements)-1] = indent(s.Statements[len(s.Statements)-1])
	}
}

// mostChecks bounds the lines for one content. Those nearest to the wrong byte are kept.
const mostChecks = 40

func (s *statements) expectContents(l mpiprog.Line, c mpiprog.Call) {
	wrong, function := s.Fault.Result.Wrong, "expect_file("
	if l.Op == mpiprog.Compare {
		function = fmt.Sprintf("expect_buffer(data[%d], ", c.Slot)
	}
	for i, runs := range c.Contents {
		runs = slices.DeleteFunc(slices.Clone(runs), func(r mpiprog.Run) bool { return (r.From == mpiprog.Untouched) != (wrong.Want == pattern.Poison) })
		all := seriesOf(runs)
		nearest := sort.Search(len(all), func(i int) bool { return all[i].Offset > wrong.Offset })
		all = all[max(0, nearest-mostChecks/2):min(len(all), nearest+mostChecks/2)]
		var checks []string
		for _, each := range all {
			checks = append(checks, each.statement(function, s.External32))
		}
		if text := strings.Join(checks, "\n"); i == 0 {
			s.add("%s", text)
		} else {
			s.add("if (*problem) { /* another order of the calls gives this */\n    *problem = 0;\n%s\n}", indent(text))
		}
	}
}
