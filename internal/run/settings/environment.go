package settings

import (
	"os"
	"slices"
	"strings"
)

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
