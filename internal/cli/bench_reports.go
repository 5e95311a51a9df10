package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// benchWithReports runs a benchmark as a run, so that a matrix can hold it and a history can follow it.
func benchWithReports(ctx context.Context, s *settings.Settings, flags *pflag.FlagSet, config task.Config) (int, error) {
	session, err := run.Open(s, settings.Invocation{Words: []string{os.Args[0], "bench"}, Work: "measuring bandwidth"})
	if err != nil {
		return report.ExitNothingChecked, err
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); s.Flags.Lookup(flag.Name) == nil && flag.Value.Type() != "stringSlice" && value != "" {
			session.Results().Settings[flag.Name] = value
		}
	})
	if !session.Prepare(ctx, nil) {
		return session.Close(ctx)
	}
	site, began := session.Site(), time.Now()
	measured, err := measure(ctx, site, config)
	whole := report.Spec{Verdict: report.Pass}
	if failed, unfinished := errors.AsType[*run.TaskError](err); unfinished {
		site.Abandon(ctx, failed)
		whole = failed.Spec
	} else if errors.Is(err, errBenchFailed) {
		whole.Verdict, whole.Summary = report.Fail, err.Error()
	} else if err != nil {
		session.Refuse(err)
		return session.Close(ctx)
	}
	whole.ID, whole.Text, whole.Level = "BENCH", "the benchmark ends, and its data reads back", report.Must
	whole.Seconds, whole.CrossedClients = time.Since(began).Seconds(), site.Clients() > 1
	session.Record(append([]report.Spec{whole}, measured.Specs()...))
	if site.View.Result(&whole); err == nil {
		site.View.Line("")
		_ = measured.Print(site.View)
	}
	return session.Close(ctx)
}
