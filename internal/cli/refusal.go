package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/nightly/matrix"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// replaceEarlierReports sees to it that a refused command line does not leave the
// last run's reports in the output folder. The parser stops at the first mistake,
// so this reads the line again, for the flags that say where the folder is.
func replaceEarlierReports(cmd *cobra.Command, args []string, cause error) {
	s := settings.New()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetInterspersed(cmd.Name() != "watch")
	flags.AddFlag(s.Flags.Lookup("out"))
	dialect := flags.String("junit-dialect", "", "")
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal != "" { // It must not swallow the next word.
			flags.String(flag.Name, "", "")
			flags.Lookup(flag.Name).NoOptDefVal = flag.NoOptDefVal
		}
	})
	if at := slices.Index(args, cmd.Name()); at >= 0 {
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	_ = flags.Parse(args)

	out := cmd.Flags().Lookup("out")
	writesReports := out != nil && out.DefValue != "" // The --out of "report" is a file, and has no default.
	misspelt := !cmd.HasParent() && s.Given("out")
	if !writesReports && !misspelt || flags.Changed("dry-run") {
		return
	}
	_ = s.Complete(nil)
	_ = s.Flags.Set("junit-dialect", cmp.Or(*dialect, string(s.Dialect)))
	if cmd.Name() == "matrix" && !s.Given("out") && flags.NArg() > 0 {
		text, _ := output.ReadFile(s.Abs(flags.Arg(0)), output.AnswerLimit)
		s.Out = cmp.Or(matrix.OutOf(text), s.Out)
	}
	refusal := output.Refusal{Destination: s.Destination(), Cause: cause, Others: strings.Fields(cmd.Annotations[command.OtherReport]), KeepResults: flags.Changed("resume")}
	if err := refusal.ReplaceEarlier(); err != nil {
		fmt.Fprintf(redact.Stderr, "pfstest: any reports in %s are an earlier run's: %s\n", refusal.Path, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
}
