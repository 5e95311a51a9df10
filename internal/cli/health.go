package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/health"
	"github.com/pfstest/pfstest/internal/health/monitor"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// The choices of health's --format.
const (
	asText       = "text"
	asNagios     = "nagios"
	asPrometheus = "prometheus"
	asHosts      = "hosts"
)

func healthCommand() *cobra.Command {
	s, format := settings.New(), asText
	cmd := &cobra.Command{
		Use:   "health DIR",
		Short: "Find which node or storage target is bad, in seconds",
		Long: `Have every node write, sync, lock, and read what others wrote, on every target
of the filesystem under DIR. Suspects are tried again before they are named.

Exit codes: 0 healthy, 1 a fault, 2 nothing checked, 3 a hang.
With --format nagios: 0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := complete(s, args)
			if len(args) > 1 || s.Dir == "" {
				err = errors.New("health takes one folder: pfstest health DIR")
			}
			if err != nil {
				return refuseHealth(format == asNagios, err)
			}
			return checkHealth(output.Interruptible(), s, cmd.Flags(), format)
		},
	}
	// The parser stops at the first mistake, which may come before --format.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return refuseHealth(slices.ContainsFunc(os.Args, func(arg string) bool { return strings.EqualFold(strings.TrimPrefix(arg, "--format="), asNagios) }), err)
	})
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(settings.Choice(&format, asText, asNagios, asPrometheus, asHosts), "format", "what to print; all but text write reports only if --out is given")
	borrowFlags(cmd, s, "timeout", "fstype", "peer-dir", "skip", "driver", "seed",
		"hosts", "hostfile", "launcher", "launcher-args", "launch-timeout", "interface", "ports", "min-nodes", "junit-dialect", "out")
	f.Lookup("timeout").Usage = fmt.Sprintf("answer within this time (default %v on one node, and from %v on more)", health.DefaultTimeout(1), health.DefaultTimeout(2))
	f.Lookup("timeout").DefValue = "0"
	f.Lookup("min-nodes").Usage = "check nothing unless this many nodes start"
	f.Lookup("skip").Usage = "leave out targets whose name matches"
	f.Lookup("peer-dir").Usage = "the same `folder` through a second mount, as one more client on each node"
	return cmd
}

func refuseHealth(nagios bool, err error) error {
	if nagios {
		var line string
		line, exitCode = monitor.Nagios(&report.Run{}, err)
		fmt.Fprint(redact.Stdout, line)
	}
	return err
}

// outputLimit keeps an output folder on a dead mount from using up a health check's time.
const outputLimit = 2 * time.Second

func checkHealth(ctx context.Context, s *settings.Settings, accepted *pflag.FlagSet, format string) error {
	run, view := run.NewResults(s), terminal.New(os.Stdout)
	defer view.Flush()
	var out *output.Reports
	var err error
	if format == asText || s.Given("out") {
		to := s.Destination()
		to.Limit, to.Aside = min(outputLimit, s.Timeout/3), format != asText
		if out, err = output.Open(to, &run); err != nil {
			return refuseHealth(format == asNagios, err)
		}
		defer out.Close()
	}
	check, err := health.New(s, view)
	if err == nil {
		defer func() {
			for _, path := range check.Close() {
				fmt.Fprintf(redact.Stderr, "pfstest: %s may be left: remove it later with pfstest clean\n", path)
			}
		}()
		err = check.Run(ctx, &run)
	}
	if ctx.Err() != nil { // What an interrupt cut short is no evidence.
		err, run.Health, run.Specs = context.Cause(ctx), nil, nil
	}
	run.Settings["timeout"], run.Complete, run.ExitCode, run.Seconds = s.Timeout.String(), true, run.Judge(), time.Since(run.Started).Seconds()
	if err != nil {
		run.Problems = append(run.Problems, report.Spec{ID: "RUN", Text: "set up the run", Verdict: report.Error, Summary: err.Error()})
		run.ExitCode = output.ExitCode(ctx, report.ExitNothingChecked)
	}
	for i := range run.Specs {
		if run.Specs[i].ExitCode(false) != report.ExitOK {
			run.Specs[i].Repeat = s.Again("health", accepted)
		}
	}
	if out != nil {
		out.Finish(ctx, &run, run.ExitCode)
	}
	switch exitCode = run.ExitCode; {
	case format == asNagios:
		var line string
		line, exitCode = monitor.Nagios(&run, err)
		fmt.Fprint(view, line)
		return nil
	case format == asPrometheus:
		fmt.Fprint(view, monitor.Prometheus(&run))
	case format == asHosts:
		fmt.Fprint(view, monitor.Hosts(&run))
	case err == nil:
		showHealth(view, &run, out.Path)
	}
	return err
}

func showHealth(view *terminal.View, run *report.Run, outFolder string) {
	h := run.Health
	view.Line("%s: %s, seed %s\n", run.Dir, monitor.Extent(h), run.Settings["seed"])
	for _, result := range slices.Concat(run.Problems, run.Specs) {
		view.Result(&result)
	}
	view.Flush() // which shows the skips, so that the culprits come last
	if len(h.Differences) > 0 {
		view.Line("\nHow the nodes differ:")
	}
	for _, difference := range h.Differences {
		view.Line("  %-10s  %s", difference.Label, difference.Text)
	}
	view.Line("\n%s (%.0f MiB) in %.1f s; reports in %s", words.Count(h.Files, "file"), float64(h.Bytes)/(1<<20), run.Seconds, outFolder)
	view.Line("%s", monitor.Headline(run))
}
