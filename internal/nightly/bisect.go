package nightly

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/nightly/bisect"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// Bisect runs a bisection with real runs, and returns the exit code: 0 if
// it names a cause, and 1 if not.
func Bisect(ctx context.Context, b bisect.Bisection) (int, error) {
	defaults := settings.New()
	b.Defaults, b.Progress = defaults.Recorded(), redact.Stdout
	delete(b.Defaults, "seed")
	delete(b.Defaults, "ranks") // left out, it would follow a Slurm allocation
	b.Repeatable = func(key string) bool {
		return defaults.Flags.Lookup(key) != nil || strings.HasPrefix(key, runconfig.Hint) || strings.HasPrefix(key, runconfig.Env) ||
			slices.Contains([]string{runconfig.Dir, runconfig.Binary, runconfig.Wrapper, runconfig.Command}, key)
	}
	// The two results say what these variables are, and our own must not get in the way.
	b.Runner = childrun.Child(settings.EnvironmentWithout(func(name string) bool { return settings.StandsForFlag(name) || provenance.Allowed(name) }))
	answer, err := b.Run(ctx)
	if answer == nil {
		return output.ExitCode(ctx, report.ExitNothingChecked), err
	}
	if err != nil {
		fmt.Println("\nStopped early. So far:")
	}
	answer.Write(redact.Stdout)
	if err != nil || len(answer.Keys) == 0 {
		return output.ExitCode(ctx, report.ExitFailed), err
	}
	return report.ExitOK, nil
}
