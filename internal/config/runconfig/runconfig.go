// Package runconfig holds everything that shapes a run as flat keys. Matrices,
// baselines, diff and bisect all speak of runs in these keys.
package runconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Config maps keys to values. The keys are the names of run's
// flags, the keys below, "hint.KEY", "env.NAME" and "private.NAME".
type Config map[string]string

// The keys that are not flags.
const (
	Dir     = "dir"
	Binary  = "binary"  // another build of pfstest
	Wrapper = "wrapper" // words to put before the binary
	Command = "command" // a program for `pfstest watch`, in place of the specs
	Explore = "explore" // a time for `pfstest explore`, in place of the specs
	Bench   = "bench"   // patterns for `pfstest bench`, in place of the specs
	Hint    = "hint."
	Env     = "env."
	Private = "private." // a variable whose value reaches the run, and no report
)

// Programs are the keys that say which program a run executes, and how that is started.
var Programs = []string{Binary, Wrapper, Command, Explore, Bench}

// Subcommand names the command of pfstest that makes the run.
func (c Config) Subcommand() string {
	switch {
	case c[Command] != "":
		return "watch"
	case c[Explore] != "":
		return Explore
	case c[Bench] != "":
		return Bench
	}
	return "run"
}

// Of returns the configuration that a run had.
func Of(run *report.Run) Config {
	c := Config(run.Settings).With(nil)
	if run.Dir != "" {
		c[Dir] = run.Dir
	}
	for key, value := range run.Hints {
		c[Hint+key] = value
	}
	for name, value := range run.Environment {
		c[Env+name] = value
	}
	return c
}

// With returns a copy in which the other's keys win.
func (c Config) With(other Config) Config {
	both := Config{}
	maps.Copy(both, c)
	maps.Copy(both, other)
	return both
}

// Has reports whether every key of the part has the same value here.
func (c Config) Has(part Config) bool {
	for key, value := range part {
		if got, ok := c[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// Keys returns the keys in order.
func (c Config) Keys() []string { return slices.Sorted(maps.Keys(c)) }

// String reads as "dir=/lustre hint.cb_nodes=2 ranks=6".
func (c Config) String() string {
	var pairs []string
	shown := c.Published()
	for _, key := range shown.Keys() {
		pairs = append(pairs, key+"="+words.Quote(shown[key]))
	}
	return strings.Join(pairs, " ")
}

// IsVariable reports whether a key is an environment variable, public or private.
func IsVariable(key string) bool { return strings.HasPrefix(PublicKey(key), Env) }

// Shell is the command that a person would type. It takes private variables from that person's shell.
func (c Config) Shell() string {
	line := c.Assignments()
	for _, arg := range c.argv("pfstest") {
		if flag, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "--") {
			line = append(line, quoteAroundReferences(flag)+"="+quoteAroundReferences(value))
		} else {
			line = append(line, quoteAroundReferences(arg))
		}
	}
	return strings.Join(line, " ")
}

// Assignments are the variables, as words for a shell.
func (c Config) Assignments() (assignments []string) {
	for _, entry := range c.Environment() {
		name, value, _ := strings.Cut(entry, "=")
		if _, private := c[Private+name]; private {
			assignments = append(assignments, name+"="+fromShell(name))
		} else {
			assignments = append(assignments, name+"="+words.Quote(value))
		}
	}
	return assignments
}

// Argv is the command line. The wrapper and the command must be well quoted.
func (c Config) Argv(self string, extraFlags ...string) []string {
	return c.Revealed().argv(self, extraFlags...)
}

func (c Config) argv(self string, extraFlags ...string) []string {
	argv, _ := shellquote.Split(c[Wrapper])
	argv = append(argv, cmp.Or(c[Binary], self), c.Subcommand())
	for _, key := range c.Keys() {
		switch {
		case key == Dir || key == Binary || key == Wrapper || key == Command || IsVariable(key):
		case key == Explore:
			argv = append(argv, "--for="+c[key])
		case key == Bench:
			argv = append(argv, "--pattern="+c[key])
		case strings.HasPrefix(key, Hint):
			argv = append(argv, "--hint="+key[len(Hint):]+"="+c[key])
		default:
			argv = append(argv, "--"+key+"="+c[key])
		}
	}
	argv = append(argv, extraFlags...)
	switch {
	case c[Command] != "":
		command, _ := shellquote.Split(c[Command])
		return append(append(argv, "--"), command...)
	case strings.HasPrefix(c[Dir], "-"):
		return append(argv, "--", c[Dir])
	case c[Dir] != "":
		return append(argv, c[Dir])
	}
	return argv
}

// Environment lists the variables to set, as "NAME=value".
func (c Config) Environment() []string {
	var entries []string
	for _, key := range c.Keys() {
		if name, ok := strings.CutPrefix(PublicKey(key), Env); ok {
			entries = append(entries, name+"="+c[key])
		}
	}
	if c[Command] != "" && c[Dir] != "" {
		entries = append(entries, "PFSTEST_DIR="+c[Dir])
	}
	return entries
}
