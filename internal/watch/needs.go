package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/report"
)

const againstUsage = "say whether the program is safe on a `mount`: the results of accept or run there, a contract's file, or a built-in contract such as nfs"

// NeedsCommand is pfstest needs.
func NeedsCommand() *cobra.Command {
	s, against, out := settings.New(), "", ""
	cmd := &cobra.Command{
		Use:   "needs RESULTS [--against MOUNT]",
		Short: "Say what a traced program relies on, and whether a mount gives it",
		Long: `Say what a program relies on, from the results of pfstest watch --trace, and whether a mount
gives it. This runs nothing, and writes reports only if you give --out.

The exit code is 0 if the program is safe, 1 if it is unsafe or races, and 2 if that is not known.`,
		Example: `  pfstest needs traced-out --against accept-out
  pfstest needs traced-out --against nfs`,
		Args: command.Takes(1, "the results of watch --trace"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.Complete(nil); err != nil {
				return err
			}
			s.Out = out
			traced, err := output.ReadResults(args[0])
			if err != nil {
				return err
			} else if traced.Trace == nil {
				return fmt.Errorf("%s holds no trace: make one with pfstest watch --trace FOLDER", args[0])
			}
			mount, err := mountOf(s, against)
			if err != nil {
				return err
			}
			return command.Exit(run.Do(output.Interruptible(), s, run.Options{NoReports: !cmd.Flags().Changed("out")}, func(r *run.Run) error {
				r.Results.Dir, r.Results.Settings, r.Results.Trace = traced.Trace.Folder, traced.Settings, traced.Trace
				r.Results.Specs = reliance.Judge(traced.Trace, mount)
				for i := range r.Results.Specs {
					r.View.Result(&r.Results.Specs[i])
				}
				if !cmd.Flags().Changed("out") {
					r.Closing = func() { r.View.Reliance(&r.Results) }
				}
				return nil
			}))
		},
	}
	cmd.Flags().StringVar(&against, "against", "", againstUsage)
	cmd.Flags().StringVar(&out, "out", "", "write results.json and junit.xml to this `folder` (default none)")
	return cmd
}

// mountOf reads the value of --against. It returns nil for "".
func mountOf(s *settings.Settings, against string) (*reliance.Mount, error) {
	if against == "" {
		return nil, nil
	}
	path := s.Abs(against)
	var measured *report.Run
	err, answered := procinfo.Within(3*output.AnswerLimit, func() (err error) {
		isBuiltin := contract.Builtin(strings.ToLower(strings.TrimSpace(against))) != nil
		if info, missing := os.Stat(path); !isBuiltin && (missing == nil && info.IsDir() || strings.EqualFold(filepath.Ext(path), ".json")) {
			measured, err = output.ReadResults(path)
		}
		return err
	})
	switch {
	case !answered:
		return nil, fmt.Errorf("--against: %s does not answer", path)
	case err != nil:
		return nil, fmt.Errorf("--against takes the results that pfstest accept or run has written about a mount: %w", err)
	case measured != nil && (measured.Mount == nil || len(measured.Cells) > 0):
		return nil, fmt.Errorf("--against: %s does not hold the results of one accept or run", against)
	case measured != nil:
		return reliance.Measured(fmt.Sprintf("%s (%s), as measured in %s", measured.Dir, measured.Mount.Type, against), measured), nil
	}
	if byType := contract.ClaimedBy(contract.Mount{Type: strings.ToLower(against)}); byType.Name != contract.POSIX {
		against = byType.Name
	}
	own := settings.New()
	if own.Base = s.Base; own.Expect.Set(against) != nil {
		return nil, fmt.Errorf("--against: %q is no folder of results, no file with a dot or a slash in its name, and none of %s", against, strings.Join(contract.BuiltinNames(), ", "))
	} else if err := own.ReadContract(); err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	return reliance.Promised("a mount that keeps the contract "+own.Expect.String(), own.Expect.On(contract.Mount{})), nil
}
