package settings

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Variable is a flag's name in the environment.
func Variable(flag string) string {
	return "PFSTEST_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

const hasVariable = "has-variable"

// HasVariable reports whether the environment can set a flag. A command's own flag may have the name of one that it can.
func HasVariable(flag *pflag.Flag) bool {
	_, has := flag.Annotations[hasVariable]
	return has
}

// ReadEnvironment fills in what no flag gave. It reads every variable, and returns the first mistake.
func (s *Settings) ReadEnvironment() (err error) {
	if s.Dir == "" {
		s.Dir = os.Getenv(DirVariable)
	}
	s.Flags.VisitAll(func(flag *pflag.Flag) {
		value := strings.Trim(os.Getenv(Variable(flag.Name)), "\r\n")
		if value == "" || flag.Changed {
			return
		}
		if refused := flag.Value.Set(value); refused != nil && err == nil {
			err = fmt.Errorf("%s=%q: %w", Variable(flag.Name), value, refused)
		}
		flag.Changed = true
	})
	return err
}

// EnvironmentWithout returns this process's environment without some variables.
func EnvironmentWithout(unwanted func(name string) bool) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return unwanted(name)
	})
}

// StandsForFlag reports whether a variable is another way to give one of run's flags, or its folder.
func StandsForFlag(name string) bool {
	flag, ours := strings.CutPrefix(name, "PFSTEST_")
	return name == DirVariable || ours && New().Flags.Lookup(strings.ToLower(strings.ReplaceAll(flag, "_", "-"))) != nil
}
