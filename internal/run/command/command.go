// Package command is what the features share in declaring their commands.
package command

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// OtherReport is the key of a command's annotation that names a file which it writes beside results.json and junit.xml.
const OtherReport = "other-report"

// Ending is how a command ends if that is not with code 0. Any other error gives code 2.
type Ending struct {
	Code int
	// Cause is for the user, and may be nil.
	Cause error
}

func (e Ending) Error() string { return fmt.Sprint(e.Cause) }

// Exit makes the result of a RunE.
func Exit(code int, cause error) error {
	if code == report.ExitOK {
		return cause
	}
	return Ending{code, cause}
}

// OnFolder is the RunE of a command whose first argument, if it has one, is the folder. A signal cancels the context.
func OnFolder(s *settings.Settings, do func(ctx context.Context) (int, error)) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if err := s.Complete(args); err != nil {
			return err
		}
		return Exit(do(output.Interruptible()))
	}
}

// Takes accepts exactly n arguments.
func Takes(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("%s takes %s: %s", cmd.Name(), what, cmd.UseLine())
		}
		return nil
	}
}

// TakesCommand accepts a command line.
func TakesCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || args[0] == "" {
		return fmt.Errorf("nothing to run: %s", cmd.UseLine())
	}
	return nil
}

// PrintJSON prints a value for --json.
func PrintJSON(value any) error {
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
