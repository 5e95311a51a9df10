package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/nightly"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs"
)

func runCommand() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Run the specs in a scratch folder under DIR",
		Long: `Run the specs in a scratch folder under DIR, or under a temporary folder.
Each flag is also a variable: --ranks is PFSTEST_RANKS, and DIR is PFSTEST_DIR.

Exit codes: 0 nothing wrong, 1 a failure, 2 nothing checked, 3 a hang or timeout.`,
		Args:    cobra.MaximumNArgs(1),
		PreRunE: completing(s),
		RunE: func(*cobra.Command, []string) (err error) {
			if s.Soaking() {
				exitCode, err = nightly.Soak(output.Interruptible(), s)
				return err
			}
			exitCode, err = specs.Run(output.Interruptible(), s, settings.Invocation{Words: []string{os.Args[0], "run"}})
			return err
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(s.Flags)
	return cmd
}

func durabilityCommand() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "durability write|verify DIR",
		Short: "Check that flushed data survives an outage that you bring about",
		Long: `"write" leaves flushed files in a folder under DIR. Once it has ended with
code 0, cut the power or fail a server over, and mount again. "verify" then
checks every byte, and removes the folder if all is well.

The flags and exit codes are those of run.`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if len(args) != 2 || args[0] != settings.DurabilityWrite && args[0] != settings.DurabilityVerify {
				return errors.New("durability takes write or verify, and then a folder")
			}
			if err := complete(s, args[1:]); err != nil {
				return err
			}
			s.ChooseDurabilityStep(args[0])
			exitCode, err = specs.Run(output.Interruptible(), s, settings.Invocation{Words: []string{os.Args[0], "durability", args[0]}})
			return err
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(s.Flags)
	return cmd
}
