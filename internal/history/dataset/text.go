package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Text words a program for a report, in one line for each step.
func (p *Plan) Text() (lines []string) {
	for i, s := range p.Steps {
		line := s.text(p.Library)
		if s.Op == Open && i == 0 {
			line = strings.Replace(line, "close, and open", "create", 1)
		}
		lines = append(lines, line)
	}
	return lines
}

func (s Step) text(library Library) (text string) {
	switch name := fmt.Sprint("d", s.Dataset); s.Op {
	case Open:
		text = fmt.Sprintf("close, and open the file on %d rank%s", s.Ranks, map[bool]string{true: "s"}[s.Ranks > 1])
	case Create:
		text = fmt.Sprintf("create %s: %s", name, (&Definition{Type: s.Type, Dims: s.Dims, Max: s.Max, Chunk: s.Chunk}).Text(library))
	case SetExtent:
		text = fmt.Sprintf("set the extent of %s to %s", name, shapeText(s.Dims))
	case FillRecord:
		text = fmt.Sprintf("fill record %d of %s", s.Number, name)
	case Attribute:
		text = fmt.Sprintf("attribute a%d of %s", s.Number, map[bool]string{true: "the file", false: name}[s.Dataset == 0])
		text = map[bool]string{true: "delete " + text, false: fmt.Sprintf("set %s to int[%d]", text, s.Count)}[s.Count == 0]
	case Populate:
		text = map[bool]string{true: "delete the objects", false: fmt.Sprint("make ", s.Count, " small objects")}[s.Count == 0] + fmt.Sprint(" named p", s.Number)
	case Rename, Delete:
		text = string(s.Op) + " " + name
	case Release:
		text = "close " + name
	case Inspect:
		text = "check all shapes, names and attributes"
	case Sync:
		text = "flush, barrier, flush"
	default:
		text = string(s.Op)
	}
	if settings := s.Settings(); settings != "" {
		text += " (" + settings + ")"
	}
	const mostParts = 4
	for i, p := range s.Parts[:min(len(s.Parts), mostParts)] {
		text += fmt.Sprintf("%s rank %d: %s", map[bool]string{true: ";"}[i > 0], p.Rank, p.Text())
	}
	if more := len(s.Parts) - mostParts; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

// Settings words a step's options and hints.
func (s Step) Settings() string {
	var all []string
	for _, option := range s.Options.Names() {
		all = append(all, option.text(s.Options[option]))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Hints)) {
		all = append(all, key+"="+s.Hints[key])
	}
	return strings.Join(all, ", ")
}

var valueNames = map[Option][]string{
	Format: {"1.8", "1.10", "latest"}, FillTime: {"never", "alloc"}, AllocationTime: {"early", "incremental", "late"}, SelectionIO: {"off", "on"},
	Converted: {"int", "byte", "short", "long", "float", "double"}, ShapedMemory: {"alike", "fewer dimensions"},
}

func (o Option) text(value int64) string {
	if names := valueNames[o]; names != nil {
		return string(o) + "=" + names[value-1]
	} else if slices.Equal(o.Setting().Values, []int64{1}) {
		return string(o)
	}
	return fmt.Sprint(o, "=", value)
}

func shapeText(dims []int64) string {
	return strings.ReplaceAll(strings.ReplaceAll(fmt.Sprint(dims), " ", "]["), fmt.Sprint(Unlimited), "unlimited")
}

// Text reads as "int[12] in chunks of [4]".
func (d *Definition) Text(library Library) string {
	text := string(cmp.Or(d.Type, "int"))
	if library == PnetCDF && d.Record() {
		return text + shapeText(d.Max)
	} else if len(d.Dims) > 0 {
		text += shapeText(d.Dims)
	}
	if d.Max != nil {
		text += ", up to " + shapeText(d.Max) + ","
	}
	if d.Chunk != nil {
		text += " in chunks of " + shapeText(d.Chunk)
	}
	return text
}

// Text words a selection as Python's slices would, with "x3" after a stride for blocks of 3.
func (p Part) Text() string {
	const mostShown = 4
	text := fmt.Sprint("d", p.Dataset)
	for i, s := range p.Slabs[:min(len(p.Slabs), mostShown)] {
		if i > 0 {
			text += " " + string(cmp.Or(s.Combine, "or")) + " "
		}
		for dim, start := range s.Start {
			text += fmt.Sprintf("[%d:%d", start, s.end(dim))
			if s.Count[dim] > 1 && s.Stride[dim] != s.Block[dim] {
				text += strings.TrimSuffix(fmt.Sprintf(":%dx%d", s.Stride[dim], s.Block[dim]), "x1")
			}
			text += "]"
		}
	}
	for i, point := range p.Points[:min(len(p.Points), mostShown)] {
		text += map[bool]string{true: " at ", false: ", "}[i == 0] + shapeText(point)
	}
	if more := len(p.Slabs) + len(p.Points) - mostShown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
