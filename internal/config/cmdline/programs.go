package cmdline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// IsLauncher recognises, by its name in /proc, a program that starts one MPI job and waits for it.
func IsLauncher(name string) bool {
	family, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"mpiexec", "mpirun", "orterun", "prterun", "prun", "mpirun_rsh", "srun", "aprun", "jsrun", "flux-job"}, family)
}

// IsInterpreter recognises a program that takes a script as its argument.
func IsInterpreter(word string) bool { return interpreter.MatchString(path.Base(word)) }

// IsRunner recognises a program that runs the tests of a suite.
func IsRunner(name string) bool {
	return slices.Contains([]string{"ctest", "make", "gmake", "ninja", "meson"}, name)
}

// Wraps recognises a program that runs the command which follows its options.
func Wraps(name string) bool { return wrapper.MatchString(name) }

// IsValue reports whether the word after these belongs to an option of a launcher.
func IsValue(before []string) bool {
	n := len(before)
	return n > 0 && (takesOne.MatchString(before[n-1]) || takesTwo.MatchString(before[n-1])) ||
		n > 1 && takesTwo.MatchString(before[n-2]) && !strings.Contains(before[n-1], "=")
}

var (
	interpreter = regexp.MustCompile(`^(python[\d.]*|(ba|da|z|k|t?c)?sh|perl|julia|Rscript|node|ruby|tclsh|lua)$`)
	wrapper     = regexp.MustCompile(`^(env|time|timeout|nice|ionice|nohup|setsid|numactl|taskset|hwloc-bind|stdbuf|valgrind|[sl]trace|pfstest|watch-rank)$`)
	setting     = regexp.MustCompile(`^(-|\d+$|\w+=)`)
	// The launchers' options that are followed by words which might pass for a program.
	takesOne = regexp.MustCompile(`^--?([AHJefmoptwx]|hosts?|hostfile|machinefile|rankfile|nodelist|wdir|wd|chdir|path|prefix|map-by|rank-by|bind-to|` +
		`cpu-bind|mem-bind|distribution|partition|account|job-name|mpi|export|gres|output|error|iface|launcher|bootstrap|g?envlist)$`)
	takesTwo = regexp.MustCompile(`^--?((g|o|prte|pmix)?mca|g?env)$`)
)

// ProgramOf guesses from a launcher's command line which program it runs. It is only for naming a result.
func ProgramOf(line []string) string {
	for i, word := range line {
		switch name := path.Base(word); {
		case IsValue(line[:i]):
		case word == "-c" && i > 0 && IsInterpreter(line[i-1]):
			return path.Base(line[i-1])
		case !setting.MatchString(word) && !IsLauncher(name) && !IsInterpreter(word) && !Wraps(name):
			return name
		}
	}
	if len(line) == 0 {
		return "job"
	}
	return path.Base(line[0])
}

// The shell's exit statuses for a program that it cannot run, or find.
const CannotRun, NotFound = 126, 127
