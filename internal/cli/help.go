package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// Job is something that users come to do, and the commands for it.
type Job struct {
	Title string
	Uses  []Use
}

// Use is a command's part in a job. Summary replaces the command's own, where it serves a second job.
type Use struct{ Command, Summary string }

// Jobs orders the help and the manual. Cobra's own groups would let a command serve only one.
var Jobs = []Job{
	{"Accept a filesystem", uses("accept run durability bench plan probe demo")},
	{"Find out why a job hangs or gives wrong data", uses("watch watch-rank needs triage")},
	{"Check an MPI or HDF5 build", []Use{
		{"run", "With --engine mpi, hdf5 or pnetcdf: run the specs, and say what is new in this build"},
		{"explore", "With --engine: do the same with generated programs"},
	}},
	{"Hunt for bugs, also across outages", uses("explore")},
	{"Monitor a machine", uses("health clean")},
	{"Run nightly and in pull requests", uses("matrix baseline report diff bisect")},
	{"Look things up", uses("list explain version completion help")},
}

func uses(commands string) (all []Use) {
	for name := range strings.FieldsSeq(commands) {
		all = append(all, Use{Command: name})
	}
	return all
}

// In returns the command, and the line that stands beside its name.
func (u Use) In(root *cobra.Command) (*cobra.Command, string) {
	all := root.Commands()
	cmd := all[slices.IndexFunc(all, func(c *cobra.Command) bool { return c.Name() == u.Command })]
	return cmd, cmp.Or(u.Summary, cmd.Short)
}

func addHelp(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(stateLimits)
	}
	standard := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		switch {
		case cmd == root:
			printJobs(root)
		case cmd.HasSubCommands():
			return standard(cmd)
		default:
			printUsage(cmd)
		}
		return nil
	})
}

// stateLimits puts the limits that a flag enforces in its help, ahead of any default.
func stateLimits(flag *pflag.Flag) {
	if value, ok := flag.Value.(interface{ Limits() string }); ok && value.Limits() != "" {
		meaning, _, _ := strings.Cut(flag.Usage, " (default ")
		flag.Usage = meaning + "; " + value.Limits() + flag.Usage[len(meaning):]
	}
}

func printJobs(root *cobra.Command) {
	out := root.OutOrStderr()
	fmt.Fprintf(out, "Usage:\n  %s COMMAND [flags]\n", root.Name())
	for _, job := range Jobs {
		fmt.Fprintf(out, "\n%s:\n", job.Title)
		for _, use := range job.Uses {
			cmd, summary := use.In(root)
			fmt.Fprintf(out, "  %-*s  %s\n", cmd.NamePadding(), cmd.Name(), summary)
		}
	}
	fmt.Fprintf(out, "\n\"%s COMMAND --help\" gives a command's flags, examples and exit codes.\n", root.Name())
}

func printUsage(cmd *cobra.Command) {
	out := cmd.OutOrStderr()
	fmt.Fprintf(out, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", cmd.Example)
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0, which wraps nothing, if it is no terminal
	fmt.Fprintf(out, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(width))
}
