package nightly

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/run/settings"
)

// environmentWithout returns this process's environment without some variables.
func environmentWithout(unwanted func(name string) bool) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return unwanted(name)
	})
}

// standsForFlags returns a test of whether a variable is another way to give one of run's flags.
func standsForFlags() func(name string) bool {
	names := map[string]bool{settings.DirVariable: true}
	settings.New().Flags.VisitAll(func(flag *pflag.Flag) { names[settings.Variable(flag.Name)] = true })
	return func(name string) bool { return names[name] }
}
