package helper

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	library     = regexp.MustCompile(`^-l|\.(a|so(\.\d+)*)$|^-Wl,`)
	hdf5Wrapper = regexp.MustCompile(`^h5p?cc\b`)
	linkError   = regexp.MustCompile(`undefined reference|cannot find -l|ld returned|cannot find \S+\.a\b|\.a: No such file`)
)

// compile runs the user's command, which may name libraries, folders for them, and a compiler after other words.
func (p *Program) compile(command []string, source, binary string) (said string, err error) {
	line := withSource(command, source, binary, p.Libraries)
	said, err = p.output(line)
	// HDF5's older wrappers link statically unless they are told not to, even if the build has no static library.
	if err != nil && linkError.MatchString(said) && hdf5Wrapper.MatchString(filepath.Base(line[0])) && !slices.Contains(line, "-noshlib") {
		return p.output(slices.Insert(line, 1, "-shlib"))
	}
	return said, err
}

// withSource puts the source before the first library, since a linker takes from one only what is wanted by then.
// Each folder of -L is searched at run time too.
func withSource(command []string, source, binary string, libraries []string) []string {
	at := slices.IndexFunc(command[1:], library.MatchString) + 1
	if at == 0 {
		at = len(command)
	}
	line := slices.Concat(command[:at], []string{"-o", binary, source}, command[at:], libraries, []string{"-ldl"})
	for i, word := range command {
		if folder, names := strings.CutPrefix(word, "-L"); names && folder != "" {
			line = append(line, "-Wl,-rpath,"+folder)
		} else if names && i+1 < len(command) {
			line = append(line, "-Wl,-rpath,"+command[i+1])
		}
	}
	return line
}

func (p *Program) cannotBuild(err error, said string) error {
	if linkError.MatchString(said) {
		return fmt.Errorf("%s compiles an MPI program, but cannot link it (%w): add the missing libraries to that command, with -L and -l%s", p.Compiler, err, quoted(said))
	}
	return fmt.Errorf("%s cannot build an MPI program (%w): it needs a C compiler and MPI's headers; %s%s", p.Compiler, err, p.Advice, quoted(said))
}
