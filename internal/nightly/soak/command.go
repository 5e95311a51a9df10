package soak

import (
	"context"
	"slices"

	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// Run repeats the run that the settings describe, and returns the exit code.
func Run(ctx context.Context, s *settings.Settings) (int, error) {
	return run.Do(ctx, s, run.Options{}, func(r *run.Run) error {
		known, err := output.ReadBaseline(s.Abs(s.Baseline))
		if err != nil {
			return err
		}
		if s.Dir == "" {
			r.View.Line("No folder given: using a temporary one.")
		}
		isSoakFlag := func(flag string) bool { return slices.Contains(settings.SoakFlags, flag) }
		soak := Soak{
			Config: childrun.Inherit(s, isSoakFlag), Seed: s.Seed, Repeat: s.Rounds, For: s.For, UntilFailure: s.UntilFailure, Baseline: known,
			Runner: childrun.Child(settings.EnvironmentWithout(settings.StandsForFlag)), Progress: r.View,
			Save: func(sofar *report.Run) { r.Results = *sofar; r.Save() },
		}
		results, err := soak.Run(ctx)
		if err != nil {
			return err
		}
		for name, value := range s.Recorded() {
			if isSoakFlag(name) {
				results.Settings[name] = value
			}
		}
		r.Results = *results
		showTotals(r.View, results)
		return nil
	})
}

func showTotals(view *terminal.View, results *report.Run) {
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
