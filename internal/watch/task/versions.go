package task

import (
	"bytes"
	"debug/elf"
	"io"
	"regexp"
	"slices"
	"strings"
)

// maxConstants is as much of a file's constants as is searched.
const maxConstants = 64 << 20

// versionsIn names the libraries in a file of code, as in "HDF5 1.10.8". It runs none of the code.
// An executable holds those that were linked statically.
func versionsIn(path string) (versions []string) {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var constants []byte
	for _, name := range []string{".rodata", ".data"} {
		if section := file.Section(name); section != nil {
			content, _ := io.ReadAll(io.LimitReader(section.Open(), maxConstants))
			constants = append(constants, content...)
		}
	}
	if version := mpiVersion(file, constants); version != "" {
		versions = append(versions, version)
	}
	for _, library := range [][2]string{{"HDF5", "HDF5 library version: "}, {"PnetCDF", "PnetCDF library version "}} {
		if version := numberAfter(constants, library[1]); version != "" {
			versions = append(versions, library[0]+" "+version)
		}
	}
	return versions
}

var (
	versionNumber = regexp.MustCompile(`^\d+\.\d[\w.-]*`)
	intelRelease  = regexp.MustCompile(`\x0020[12]\d(\.\d+){1,2}\x00`)
)

func numberAfter(constants []byte, marker string) string {
	for _, rest := range bytes.Split(constants, []byte(marker))[1:] {
		if number := versionNumber.Find(rest[:min(len(rest), 40)]); number != nil {
			return string(number)
		}
	}
	return ""
}

// mpiVersion words the version as the library does. MPI libraries put that text together
// when they are asked, but keep the number in a constant with a name.
func mpiVersion(file *elf.File, constants []byte) string {
	has := func(text string) bool { return bytes.Contains(constants, []byte(text)) }
	if number := constant(file, "ompi_version_string"); number != "" {
		return "Open MPI v" + number
	}
	if number := numberAfter(constants, "CRAY MPICH version "); number != "" {
		return "Cray MPICH " + number
	}
	switch number := constant(file, "MPII_Version_string", "MPIR_Version_string"); {
	case number == "":
		return ""
	case has("Intel(R) MPI Library"): // The constant is that of the MPICH inside it.
		return strings.TrimSpace("Intel(R) MPI Library " + strings.Trim(string(intelRelease.Find(constants)), "\x00"))
	case has("MVAPICH Version") || has("MVAPICH2 Version"):
		return "MVAPICH " + number
	default:
		return "MPICH " + number
	}
}

// constant reads a string that has one of the names.
func constant(file *elf.File, names ...string) string {
	for _, table := range []func() ([]elf.Symbol, error){file.DynamicSymbols, file.Symbols} {
		symbols, _ := table()
		for _, symbol := range symbols {
			if !slices.Contains(names, symbol.Name) || symbol.Section == elf.SHN_UNDEF || int(symbol.Section) >= len(file.Sections) {
				continue
			}
			section, text := file.Sections[symbol.Section], make([]byte, min(symbol.Size, 64))
			reader := section.Open()
			_, _ = reader.Seek(int64(symbol.Value-section.Addr), io.SeekStart)
			_, _ = io.ReadFull(reader, text)
			number, _, _ := strings.Cut(string(text), "\x00")
			return versionNumber.FindString(number)
		}
	}
	return ""
}
