package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
)

// borrowFlags gives a command some of run's flags.
func borrowFlags(cmd *cobra.Command, s *settings.Settings, names ...string) {
	for _, name := range names {
		cmd.Flags().AddFlag(s.Flags.Lookup(name))
	}
}

// completing is complete as a command's PreRunE, for one whose only argument is the folder.
func completing(s *settings.Settings) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error { return complete(s, args) }
}

// complete adds the folder, the environment and the working folder to parsed flags.
func complete(s *settings.Settings, args []string) (err error) {
	if len(args) > 0 {
		if s.Dir = args[0]; s.Dir == "" {
			return errors.New("the folder's name is empty")
		}
	}
	if s.Base, err = unix.Getwd(); err != nil {
		return fmt.Errorf("the working folder: %w", err)
	}
	return s.ReadEnvironment()
}

// completeWithHints is complete, and adds the hints of $ROMIO_HINTS.
func completeWithHints(s *settings.Settings, args []string) error {
	if err := complete(s, args); err != nil {
		return err
	}
	warnings, err := run.ReadHintsFile(s)
	for _, warning := range warnings {
		fmt.Fprintln(redact.Stderr, "warning:", warning)
	}
	return err
}

// takes accepts exactly n arguments.
func takes(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("%s takes %s: %s", cmd.Name(), what, cmd.UseLine())
		}
		return nil
	}
}

func printJSON(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(redact.JSON(text.Bytes()))
	return err
}
