package program

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var fieldPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[a-z_]+`) })

// Expand is the step's call as C. The caller's words stand in for the fields
// of the same name, and must include "data", "step" and "buffer".
func (s Step) Expand(words map[string]string) string {
	return fieldPattern().ReplaceAllStringFunc(s.Call.Describe().C, func(field string) string {
		return cmp.Or(words[field[1:]], s.field(field[1:]))
	})
}

func (s Step) field(name string) string {
	switch name {
	case "fd":
		return s.Variable()
	case "xattr":
		return strconv.Quote(Xattr(s.Value))
	case "from_fd":
		return fmt.Sprint("fd", s.FromFD)
	case "name":
		return strconv.Quote(s.Name)
	case "to":
		return strconv.Quote(s.To)
	case "flags":
		if s.Flags.Has(Create) {
			return s.Flags.String() + ", 0600"
		}
		return s.Flags.String()
	case "lock":
		return string(s.Lock)
	case "flock":
		return map[Lock]string{ReadLock: "LOCK_SH", WriteLock: "LOCK_EX", Unlock: "LOCK_UN"}[s.Lock]
	case "mode":
		return fmt.Sprintf("%#o", s.Value)
	case "value":
		return fmt.Sprint(s.Value)
	}
	return Number(map[string]int64{"offset": s.Offset, "from_offset": s.FromOffset, "length": s.Length, "count": s.Pieces(), "stride": s.Stride}[name])
}

// Variable is the name of the step's descriptor or mapping.
func (s Step) Variable() string {
	if s.Call.Uses(MappingFD) {
		return fmt.Sprint("map", s.FD)
	}
	return fmt.Sprint("fd", s.FD)
}

// Number writes a size so that its boundary shows: "4096", "64 * MiB - 1".
func Number(n int64) string {
	for _, unit := range []struct {
		name string
		size int64
	}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}} {
		whole := (n + unit.size/2) / unit.size
		rest := n - whole*unit.size
		if n < 60<<10 || whole == 0 || max(rest, -rest) > unit.size/128 {
			continue
		}
		text := strings.TrimPrefix(fmt.Sprintf("%d * %s", whole, unit.name), "1 * ")
		switch {
		case rest > 0:
			return fmt.Sprint(text, " + ", rest)
		case rest < 0:
			return fmt.Sprint(text, " - ", -rest)
		}
		return text
	}
	return fmt.Sprint(n)
}

// String is the step's call as C, and how it repeats.
func (s Step) String() string {
	data := "data"
	if s.Zeros {
		data = "zeros"
	}
	text := s.Expand(map[string]string{"data": data, "step": data, "buffer": "buffer"})
	if s.Loops() {
		text += fmt.Sprintf(", %d times", s.Count)
		if s.Call.Uses(HasOffset) {
			text += ", " + Number(s.Stride) + " apart"
		}
	}
	if s.Watch {
		text += ", again and again"
	}
	return text
}

// Lines words the program, one line for each step.
func (p Program) Lines() []string {
	var lines []string
	for _, phase := range p.Phases() {
		for i, s := range phase.Steps {
			racing := ""
			if phase.IsRace() {
				racing = ", in race " + strconv.Itoa(s.Race)
			}
			lines = append(lines, fmt.Sprintf("%d. %v%s: %v", phase.First+i+1, s.Caller(), racing, s))
		}
	}
	if p.Copies > 1 {
		lines = append(lines, fmt.Sprintf("each step in %d folders", p.Copies))
	}
	if p.Rounds > 1 {
		lines = append(lines, fmt.Sprintf("all of it up to %d times", p.Rounds))
	}
	return lines
}

const (
	largeTransfer = 1 << 18
	farOffset     = 1 << 24
	largeCount    = 64
	manyCallers   = 8
	deepFolder    = 3
	longName      = 32
)

// Traits names, in order, what is unusual in the program.
func (p Program) Traits(clientOf []int) []string {
	var traits []string
	add := func(trait string, present bool) {
		if present && trait != "" {
			traits = append(traits, trait)
		}
	}
	for _, s := range p.Steps {
		_, end := s.Span()
		add(s.Call.Describe().Trait, true)
		add("clients", clientOf[s.Rank] != clientOf[p.Steps[0].Rank])
		add("race", s.Race > 0)
		add("direct", s.Flags.Has(Direct))
		add("sync", s.Flags.Has(Synced|DataSynced))
		add("truncate", s.Flags.Has(Trunc))
		add("large", s.Call.Class() == Writes && s.Call != Fill && s.Bytes() > largeTransfer)
		add("far", end > farOffset && s.Call != Fill)
		add("thread", s.Thread > 0)
		add("many", s.Count > largeCount && (s.Call.Class() == Locks || s.Call == PunchHole))
		add("deep", strings.Count(s.Name, "/") > deepFolder)
		add("name", len(path.Base(s.Name)) > longName || len(path.Base(s.To)) > longName || strings.ContainsFunc(s.Name+s.To, unusual))
	}
	add("many", p.Copies > largeCount || len(Callers(p.Steps)) > manyCallers)
	slices.Sort(traits)
	return slices.Compact(traits)
}

func unusual(r rune) bool { return r > '~' || strings.ContainsRune(" +%,=@", r) }
