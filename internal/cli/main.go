package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// exitCode is what the command that ran wants. An error with no code of its own gives 2.
var exitCode = report.ExitOK

// Main runs the command line with the specs that the executable holds, and exits.
func Main() {
	specs.Enter()
	os.Exit(Run(os.Args[1:]))
}

// Run runs a command line in a coordinator, and returns the exit code.
func Run(args []string) int {
	root := &cobra.Command{
		Use:           "pfstest",
		Short:         "Check that a mounted filesystem is fit for parallel I/O",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		baselineCommand(), benchCommand(), bisectCommand(), cleanCommand(), demoCommand(), diffCommand(), durabilityCommand(), explainCommand(), exploreCommand(), healthCommand(), listCommand(),
		matrixCommand(), planCommand(), probeCommand(), reportCommand(), runCommand(), triageCommand(), versionCommand(), watchCommand(), watchRankCommand(),
	)
	root.SetArgs(args)
	if cmd, err := root.ExecuteC(); err != nil {
		replaceEarlierReports(cmd, args, err)
		fmt.Fprintln(redact.Stderr, "pfstest:", err)
		if exitCode == report.ExitOK {
			exitCode = report.ExitNothingChecked
		}
	}
	return exitCode
}
