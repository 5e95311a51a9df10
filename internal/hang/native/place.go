package native

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const calledFrom = " < "

// shown is the frames above any call of MPI that mean something to the program's author.
func (s Stack) shown() Stack {
	return slices.DeleteFunc(slices.Clone(s.Callers()), func(f Frame) bool {
		internal := strings.HasPrefix(f.Function, "_") && !strings.Contains(f.Function, "_MOD_")
		return f.Function == "" || internal || isPrivateHDF5(f.Function) || pythonItself.MatchString(f.Function)
	})
}

var pythonItself = regexp.MustCompile(`^Py[A-Z_][A-Za-z]*_[A-Z]|^Py_`)

// isPrivateHDF5 tells H5D__write and H5F_block_write from H5Dwrite and H5Dset_extent.
func isPrivateHDF5(function string) bool {
	prefix, _, found := strings.Cut(function, "_")
	return found && strings.HasPrefix(prefix, "H5") && prefix == strings.ToUpper(prefix)
}

func (s Stack) names() (names []string) {
	if s.MPICall() >= 0 {
		names = append(names, s.MPICallName())
	}
	for _, f := range s.shown() {
		names = append(names, f.Function)
	}
	return slices.Compact(names)
}

// Place reads as "MPI_File_write_at_all < H5Dwrite < save < main". Like places
// give like text in every process.
func (s Stack) Place() string { return strings.Join(s.names(), calledFrom) }

// ioLibrary matches the public calls of HDF5, netCDF, PnetCDF and ADIOS, in C and Fortran.
// It goes by name, since these libraries are often linked statically.
var ioLibrary = regexp.MustCompile(`^(H5[A-Z]{1,2}[a-z]|(ncmpi|nfmpi|nc|nf|adios2?)_)|(^|_MOD_|_mp_)(h5[a-z]\w*_f|nf90(mpi)?_\w+)_?$`)

// libraryCall is the index of the call that the program itself made of an I/O library, or -1.
func libraryCall(names []string) int {
	for i, name := range slices.Backward(names) {
		if ioLibrary.MatchString(name) {
			return i
		}
	}
	return -1
}

// LibraryCall names that call, or is "".
func (s Stack) LibraryCall() string {
	names := s.names()
	if i := libraryCall(names); i >= 0 {
		return names[i]
	}
	return ""
}

// ShortPlace is Place in about so many characters. It always keeps the innermost call
// and the program's own call of an I/O library, and then prefers the callers of that.
func (s Stack) ShortPlace(limit int) string {
	names := s.names()
	if len(names) == 0 {
		return ""
	}
	kept, own := make([]bool, len(names)), max(libraryCall(names), 0)
	kept[0], kept[own] = true, true
	text := func() string {
		var parts []string
		for i, name := range names {
			if !kept[i] {
				name = "…"
			}
			parts = append(parts, name)
		}
		return strings.Join(slices.Compact(parts), calledFrom)
	}
	if whole := s.Place(); len(whole) <= limit {
		return whole
	}
	for i := own + 1; i < len(names); i++ {
		if kept[i] = true; len([]rune(text())) > limit {
			kept[i] = false
			break
		}
	}
	return text()
}

// SourceLines reads as "save at app.c:42 < main at app.c:90", for the program's own frames that have a line.
func (s Stack) SourceLines() string {
	var lines []string
	for _, f := range s.shown() {
		if ioLibrary.MatchString(f.Function) {
			lines = nil
		} else if f.Source != "" && !strings.Contains(f.Source, "/sysdeps/") { // the C library's
			lines = append(lines, f.Function+" at "+path.Base(f.Source))
		}
	}
	return strings.Join(lines[:min(len(lines), 3)], calledFrom)
}
