package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/report"
)

// maxSourceLines keeps a report to one screen.
const maxSourceLines = 4

func (p Process) stackText() string {
	text := p.Stack.String()
	for _, frame := range p.Python {
		text += "Python: " + frame + "\n"
	}
	return text
}

// source gives the program's own innermost frames, with file and line.
func (p Process) source() string {
	return cmp.Or(strings.Join(p.Python[:min(len(p.Python), 3)], " < "), p.Stack.SourceLines())
}

// addTicket adds what the maintainers of a library or a filesystem would ask for first.
func (f ProgramFinding) addTicket(result *report.Spec) {
	all := f.all()
	var sources []string
	for _, alike := range groupBy(pick(all, func(p Process) bool { return p.source() != "" }), Process.source) {
		sources = append(sources, who(alike)+": "+alike[0].source())
	}
	addLines(result, "source", sources[:min(len(sources), maxSourceLines)])
	listed := pick(all, func(p Process) bool { return p.Inventory != nil })
	if len(listed) == 0 {
		return
	}
	addLines(result, "libraries", listed[0].Inventory.Libraries)
	if i := slices.IndexFunc(listed, func(p Process) bool { return len(p.Inventory.Files) > 0 }); i >= 0 {
		addLines(result, "open files", append([]string{"of " + who(listed[i:i+1]) + ":"}, listed[i].Inventory.Files...))
		addLines(result, "mounts", listed[i].Inventory.Mounts)
	}
	for _, p := range listed {
		if p.Inventory.Left != 0 {
			result.Add("left", "pid %d on %s, which asked the mount for those details, outlived SIGKILL", p.Inventory.Left, p.Node)
		}
	}
}
