package settings

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/output"
)

// Lend gives another set of flags some of these.
func (s *Settings) Lend(to *pflag.FlagSet, names ...string) {
	for _, name := range names {
		to.AddFlag(s.Flags.Lookup(name))
	}
}

// Complete adds the folder, which is the first of any arguments, the environment and the working folder to parsed flags.
func (s *Settings) Complete(args []string) (err error) {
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

// ReadHintsFile puts the hints of $ROMIO_HINTS under those that flags gave.
func (s *Settings) ReadHintsFile() (warnings []string, err error) {
	if path := s.Abs(os.Getenv("ROMIO_HINTS")); path != "" {
		content, err := output.ReadFile(path, min(s.Stall, output.AnswerLimit))
		if err != nil {
			return nil, fmt.Errorf("cannot read ROMIO_HINTS=%q: %w", path, err)
		}
		var fromFile map[string]string
		if fromFile, warnings, err = hints.ParseFile(path, string(content)); err != nil {
			return nil, err
		}
		s.Hints = hints.Merge(fromFile, s.Hints)
	}
	_, err = hints.Parse(s.Hints)
	return warnings, err
}
