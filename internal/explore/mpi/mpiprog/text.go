package mpiprog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Text words a program for a report, in one line for each step.
func (p Program) Text() (lines []string) {
	for i, s := range p.Steps {
		line := s.text()
		switch {
		case i > 0 && s.Op == Open:
			line = "MPI_File_close, MPI_Barrier, " + line
		case i == 0 && p.Existing != nil:
			line += fmt.Sprintf(", on a file of %d bytes", p.Existing.End())
		}
		line = p.amend(s, line)
		lines = append(lines, line)
	}
	return lines
}

// amend adds to a step's line what the options change in it.
func (o Options) amend(s Step, line string) string {
	moves := s.Op == Read || s.Op == Write
	derived := slices.ContainsFunc(s.Parts, func(p Part) bool { return p.Type != nil && !p.Type.Predefined() }) || s.Etype != nil && !s.Etype.Predefined()
	if moves && o.LargeCalls {
		line = strings.Replace(line, "(", "_c(", 1)
	}
	if s.Op == SetView && o.External32 {
		line = strings.Replace(line, "(", "(external32, ", 1)
	}
	if s.Op == Open && o.Reversed {
		line += ", with the ranks in reverse order"
	}
	if derived && o.LargeTypes {
		line += ", built by the _c constructors"
	}
	if derived && o.FreeEarly {
		line += ", and then at once MPI_Type_free"
	}
	return line
}

func (s Step) text() string {
	var arguments []string
	switch s.Op {
	case Sync:
		return "MPI_File_sync, MPI_Barrier, MPI_File_sync"
	case Wait:
		return s.Function() + ", or the end of a split call"
	case Open:
		arguments = []string{strings.Join(s.Mode.names(), "|")}
	case SetView:
		arguments = []string{"etype " + s.Etype.String()}
	case SetSize, Preallocate, SetAtomicity, SeekShared:
		arguments = []string{fmt.Sprint(s.Value)}
	}
	if s.Whence != FromStart {
		arguments = append(arguments, "from "+string(s.Whence))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Hints)) {
		arguments = append(arguments, key+"="+s.Hints[key])
	}
	const mostParts = 4
	var parts []string
	for _, p := range s.Parts[:min(len(s.Parts), mostParts)] {
		parts = append(parts, s.partText(p))
	}
	if more := len(s.Parts) - mostParts; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	if s.Failure != nil {
		parts = append(parts, fmt.Sprintf("rank %d's system call number %d on the file fails with EIO", s.Failure.Rank, s.Failure.After+1))
	}
	return strings.TrimSpace(fmt.Sprintf("%s(%s) %s", s.Function(), strings.Join(arguments, ", "), strings.Join(parts, "; ")))
}

func (s Step) partText(p Part) string {
	text := fmt.Sprint("rank ", p.Rank)
	if p.Reads {
		text += " reads"
	}
	switch s.Op {
	case SetView:
		return fmt.Sprintf("%s: %v at byte %d", text, p.Type, p.Offset)
	case Seek, GetByteOffset:
		return fmt.Sprintf("%s: %d", text, p.Offset)
	case Read, Write:
		if text += fmt.Sprintf(": %d of %v", p.Count, p.Type); s.Pointer == Explicit {
			text += fmt.Sprint(" at ", p.Offset)
		}
	}
	if p.Bottom {
		text += " from MPI_BOTTOM"
	}
	return text
}
