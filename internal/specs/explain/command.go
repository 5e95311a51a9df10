package explain

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/run/command"
)

// ListCommand is pfstest list.
func ListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the specs",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				return command.PrintJSON(All())
			}
			return WriteList(os.Stdout, All())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// Command is pfstest explain.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "explain ID",
		Short: "Say what a spec checks, on whose word, and what a failure means",
		Long: `Say what a spec checks, on whose word, and what a failure means. ID may also be the name of one
of HDF5's own tests.`,
		Example: `  pfstest explain COLL-04
  pfstest explain cchunk3`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			entries, err := Find(args[0])
			for i, entry := range entries {
				fmt.Print(strings.Repeat("\n", min(i, 1)), entry)
			}
			return err
		},
	}
}
