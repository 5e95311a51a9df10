package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/engine/hints"
)

// value is a flag that takes its text in any letter case, with any space around it.
type value[T comparable] struct {
	target *T
	kind   string
	limits string
	parse  func(string) (T, error)
}

func (v value[T]) Type() string { return v.kind }

// Limits words the values that it takes, for its help. It may be "".
func (v value[T]) Limits() string { return v.limits }

func (v value[T]) String() string {
	var zero T
	if *v.target == zero {
		return ""
	}
	return fmt.Sprint(*v.target)
}

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(strings.ToLower(strings.TrimSpace(text)))
	if err == nil {
		*v.target = parsed
	}
	return err
}

// Number is a flag for a number within limits.
func Number[T int | float64](target *T, least, most T) pflag.Value {
	limits := fmt.Sprintf("from %v to %v", least, most)
	return value[T]{target, "number", limits, func(text string) (T, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !(float64(least) <= n && n <= float64(most)) || float64(T(n)) != n {
			return 0, errors.New("want a number " + limits)
		}
		return T(n), nil
	}}
}

// Duration is a flag for a time with a unit.
func Duration(target *time.Duration, least time.Duration) pflag.Value {
	return durationBetween(target, least, math.MaxInt64)
}

func durationBetween(target *time.Duration, least, most time.Duration) pflag.Value {
	var limits string
	if most < math.MaxInt64 {
		limits = fmt.Sprint("at most ", most)
	} else if least > 0 {
		limits = fmt.Sprint("at least ", least)
	}
	return value[time.Duration]{target, "time", limits, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		switch {
		case err != nil:
			return 0, errors.New("want a time with a unit, such as 30s, 5m or 1h")
		case d < least:
			return 0, fmt.Errorf("want at least %v", least)
		case d > most:
			return 0, fmt.Errorf("want at most %v", most)
		}
		return d, nil
	}}
}

// Size is a flag for a number of bytes. 1m, 1MB and 1MiB all mean 2^20.
func Size(target *int64) pflag.Value {
	return value[int64]{target, "size", "", func(text string) (int64, error) {
		n, err := units.RAMInBytes(text)
		if err != nil || n <= 0 {
			return 0, errors.New("want a size such as 512MiB or 2g")
		}
		return n, nil
	}}
}

// Choice is a flag for one of a few words.
func Choice[T ~string](target *T, choices ...T) pflag.Value {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return value[T]{target, strings.Join(names, "|"), "", func(text string) (T, error) {
		if !slices.Contains(names, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(names, ", "))
		}
		return T(text), nil
	}}
}

// Regexp is a flag for a pattern that ignores letter case. Given twice, it matches either.
type Regexp struct {
	text     string
	compiled *regexp.Regexp
}

// Type names the flag's argument.
func (*Regexp) Type() string { return "regexp" }

func (r *Regexp) String() string { return r.text }

// Set adds a pattern.
func (r *Regexp) Set(text string) error {
	if text == "" {
		return nil
	}
	if _, err := regexp.Compile(text); err != nil {
		return err
	}
	if r.text != "" {
		text = r.text + "|" + text
	}
	r.text, r.compiled = text, regexp.MustCompile("(?i)"+text)
	return nil
}

// Matches reports whether a pattern was given and matches any of the texts.
func (r *Regexp) Matches(texts ...string) bool {
	return r.compiled != nil && slices.ContainsFunc(texts, r.compiled.MatchString)
}

// MatchesName is Matches for other suites' names of tests. The match must start the
// name, with or without its "t_", and "cchunk1" does not match "cchunk10".
func (r *Regexp) MatchesName(names ...string) bool {
	return r.compiled != nil && slices.ContainsFunc(names, func(name string) bool {
		at, number := r.compiled.FindStringIndex(name), len(strings.TrimRight(name, "0123456789"))
		return at != nil && (at[0] == 0 || name[:at[0]] == "t_") && (at[1] <= number || at[1] == len(name))
	})
}

// FSTypes is a flag for types of filesystem, parted by commas.
type FSTypes []string

// Type names the flag's argument.
func (*FSTypes) Type() string { return "type" }

func (t *FSTypes) String() string { return strings.Join(*t, ",") }

// Set adds types. It refuses an empty text, since that would turn the check off unnoticed.
func (t *FSTypes) Set(text string) error {
	types := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
	if len(types) == 0 {
		return errors.New("want a type of filesystem, such as lustre, gpfs or nfs")
	}
	*t = append(*t, types...)
	return nil
}

// Allow reports whether no type was given, or one that names a mount's. As for the
// mount command, nfs stands for nfs4 too, and glusterfs or fuse for fuse.glusterfs.
func (t FSTypes) Allow(mountType string) bool {
	mountType = strings.ToLower(mountType)
	names := append(strings.SplitN(mountType, ".", 2), mountType, strings.Replace(mountType, "nfs4", "nfs", 1))
	return len(t) == 0 || slices.ContainsFunc(t, func(name string) bool { return slices.Contains(names, name) })
}

// Hints is a flag for MPI-IO hints. One value may hold several, parted by
// spaces, commas or semicolons, as the environment variable has to.
type Hints map[string]string

// Type names the flag's argument.
func (*Hints) Type() string { return "key=value" }

func (h *Hints) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(*h)) {
		pairs = append(pairs, key+"="+(*h)[key])
	}
	return strings.Join(pairs, " ")
}

// Set adds hints. A value runs up to the next key, since some hold commas.
func (h *Hints) Set(text string) error {
	keys := regexp.MustCompile(`(?:^|[\s,;])\s*([\w.-]+)\s*=`).FindAllStringSubmatchIndex(text, -1)
	if len(keys) == 0 || strings.TrimSpace(text[:keys[0][0]]) != "" {
		return errors.New("want key=value")
	}
	for i, match := range keys {
		end := len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		key, value := text[match[2]:match[3]], strings.Trim(text[match[1]:end], " \t\r\n,;")
		if err := hints.Validate(key, value); err != nil {
			return err
		}
		*h = hints.Merge(*h, map[string]string{key: value})
	}
	return nil
}

// Commands is the values of a flag that takes a shell command, and may be repeated.
type Commands []string

// Set implements pflag.Value.
func (c *Commands) Set(text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return errors.New("the command is empty")
	}
	*c = append(*c, text)
	return nil
}

func (c *Commands) String() string { return strings.Join(*c, "\n") }

// Type implements pflag.Value.
func (c *Commands) Type() string { return "command" }
