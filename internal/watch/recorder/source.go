package recorder

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// Sources finds lines in executables, each of which is read once. One that does not answer has none.
type Sources map[string]*dwarf.Data

// Line gives the line that a return address belongs to, as "app.c:12", or "".
func (s Sources) Line(executable string, site uint32) string {
	data, read := s[executable]
	if !read {
		data, _ = procinfo.Within(folderLimit, func() *dwarf.Data {
			file, err := elf.Open(executable)
			if err != nil {
				return nil
			}
			defer func() { _ = file.Close() }()
			data, _ := file.DWARF()
			return data
		})
		s[executable] = data
	}
	if data == nil {
		return ""
	}
	pc, entries := uint64(site)-1, data.Reader()
	unit, err := entries.SeekPC(pc)
	if err != nil {
		return ""
	}
	var line dwarf.LineEntry
	lines, _ := data.LineReader(unit)
	for lines != nil && line.File == nil {
		var from, to dwarf.LineEntry // SeekPC would miss in a unit whose sequences are not in order
		if lines.Next(&from) != nil {
			return ""
		}
		for !from.EndSequence && lines.Next(&to) == nil {
			if from.Address <= pc && pc < to.Address {
				line = from
			}
			from = to
		}
	}
	if line.File == nil {
		return ""
	} else if strings.HasPrefix(line.File.Name, "/usr/include/") {
		line = inlinedAt(data, entries, lines.Files(), pc, line)
	}
	return fmt.Sprintf("%s:%d", filepath.Base(line.File.Name), line.Line)
}

// inlinedAt finds the program's own line for a call that a system header has wrapped, as _FORTIFY_SOURCE does.
func inlinedAt(data *dwarf.Data, entries *dwarf.Reader, files []*dwarf.LineFile, pc uint64, line dwarf.LineEntry) dwarf.LineEntry {
	for e, _ := entries.Next(); e != nil && e.Tag != dwarf.TagCompileUnit; e, _ = entries.Next() {
		file, _ := e.Val(dwarf.AttrCallFile).(int64)
		if e.Tag != dwarf.TagInlinedSubroutine || int(file) >= len(files) || files[file] == nil || strings.HasPrefix(files[file].Name, "/usr/include/") {
			continue
		}
		if ranges, _ := data.Ranges(e); slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			number, _ := e.Val(dwarf.AttrCallLine).(int64)
			line.File, line.Line = files[file], int(number)
		}
	}
	return line
}
