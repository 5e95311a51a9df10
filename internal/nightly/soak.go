package nightly

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/nightly/soak"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// Soak repeats the run that the settings describe, and returns the exit code.
func Soak(ctx context.Context, s *settings.Settings) (int, error) {
	return run.Do(ctx, s, run.Options{}, func(r *run.Run) error {
		known, err := output.ReadBaseline(s.Abs(s.Baseline))
		if err != nil {
			return err
		}
		if s.Dir == "" {
			r.View.Line("No folder given: using a temporary one.")
		}
		rounds := soak.Soak{
			Config: roundOf(s), Seed: s.Seed, Repeat: s.Rounds, For: s.For, UntilFailure: s.UntilFailure, Baseline: known,
			Runner: childrun.Child(settings.EnvironmentWithout(settings.StandsForFlag)), Progress: r.View,
			Save: func(sofar *report.Run) { r.Results = *sofar; r.Save() },
		}
		results, err := rounds.Run(ctx)
		if err != nil {
			return err
		}
		for name, value := range s.Recorded() {
			if slices.Contains(settings.SoakFlags, name) {
				results.Settings[name] = value
			}
		}
		r.Results = *results
		showSoak(r.View, results)
		return nil
	})
}

// roundOf returns the settings of one round: those that the user gave, without the ones that the soak handles.
func roundOf(s *settings.Settings) runconfig.Config {
	ours := slices.Concat(settings.SoakFlags, []string{"out", "baseline", "junit-dialect", "hint"})
	round := runconfig.Config{runconfig.Dir: s.Dir}
	s.Flags.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); flag.Changed && value != "" && !slices.Contains(ours, flag.Name) {
			round[flag.Name] = value
		}
	})
	for key, value := range s.Hints {
		round[runconfig.Hint+key] = value
	}
	return round
}

func showSoak(view *terminal.View, results *report.Run) {
	view.Line("")
	var weakest *report.Soak // of the specs that never went wrong
	for _, spec := range slices.Concat(results.Specs, results.Problems) {
		if spec.Verdict != report.Pass || spec.Known != "" {
			view.Result(&spec)
		} else if weakest == nil || spec.Soak.Rounds < weakest.Rounds {
			weakest = spec.Soak
		}
	}
	if weakest != nil {
		view.Line("For each spec that always passed, %s.", weakest)
	}
}
