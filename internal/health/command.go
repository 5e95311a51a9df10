package health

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

	"github.com/pfstest/pfstest/internal/health/monitor"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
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

// Command is pfstest health.
func Command() *cobra.Command {
	s, format := settings.New(), asText
	cmd := &cobra.Command{
		Use:   "health DIR",
		Short: "Find which node or storage target is bad, in seconds",
		Long: `Have every node write, sync, lock, and read what others wrote, on every storage target of
the filesystem under DIR. A suspect is tried again beside its peers before it is named.
The answer comes within --timeout, whatever the mount does, and no node is ever drained.
Always give --fstype, since one node alone cannot tell that its mount is missing.

The exit code is 0 if all is healthy, 1 for a fault, 2 if nothing was checked, and 3 for a
hang. With --format nagios it is 0 for OK, 1 for WARNING, 2 for CRITICAL and 3 for UNKNOWN.
A warning means that something is only slow, or that a lone node is silent.`,
		Example: `  pfstest health /lustre/health --fstype lustre --format nagios
  pfstest health /lustre/health --fstype lustre --hosts 'n[001-512]' --format hosts`,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := s.Complete(args)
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
	f.Var(settings.Choice(&format, asText, asNagios, asPrometheus, asHosts), "format", "print results, a line for Nagios, gauges for Prometheus, or the bad nodes; all but text write reports only if --out is given")
	s.Lend(cmd.Flags(), "timeout", "fstype", "peer-dir", "expect", "skip", "driver", "seed",
		"hosts", "hostfile", "launcher", "launcher-args", "launch-timeout", "interface", "ports", "min-nodes", "junit-dialect", "out")
	f.Lookup("timeout").Usage = fmt.Sprintf("answer within this time, of which nodes get half to start (default %v on one node, and from %v on more)", DefaultTimeout(1), DefaultTimeout(2))
	f.Lookup("timeout").DefValue = "0"
	f.Lookup("min-nodes").Usage = "check nothing unless this many nodes start"
	f.Lookup("skip").Usage = "leave out storage targets whose name matches, such as a retired OST"
	f.Lookup("peer-dir").Usage = "use this `folder`, which is DIR through a second mount, as one more client on each node"
	return cmd
}

func refuseHealth(nagios bool, err error) error {
	if nagios {
		line, code := monitor.Nagios(&report.Run{}, err)
		fmt.Fprint(redact.Stdout, line)
		return command.Exit(code, err)
	}
	return err
}

// outputLimit keeps an output folder on a dead mount from using up a health check's time.
const outputLimit = 2 * time.Second

func checkHealth(ctx context.Context, s *settings.Settings, accepted *pflag.FlagSet, format string) error {
	results := &report.Run{}
	options := run.Options{NoReports: format != asText && !s.Given("out"), Aside: format != asText, OutputLimit: min(outputLimit, s.Timeout/3)}
	code, err := run.Do(ctx, s, options, func(r *run.Run) error {
		if results, r.Closing = &r.Results, func() {}; format == asText {
			r.Closing = func() { showHealth(r.View, results, r.OutFolder()) }
		}
		var timeout time.Duration
		if s.Given("timeout") {
			timeout = s.Timeout
		}
		err := check(ctx, r, timeout, false)
		if ctx.Err() != nil { // What an interrupt cut short is no evidence.
			err, results.Health, results.Specs = context.Cause(ctx), nil, nil
		}
		for i := range results.Specs {
			if results.Specs[i].ExitCode(false) != report.ExitOK {
				results.Specs[i].Repeat = s.Again("health", accepted)
			}
		}
		return err
	})
	switch format {
	case asNagios:
		line, code := monitor.Nagios(results, err)
		fmt.Fprint(redact.Stdout, line)
		return command.Exit(code, nil)
	case asPrometheus:
		fmt.Fprint(redact.Stdout, monitor.Prometheus(results))
	case asHosts:
		fmt.Fprint(redact.Stdout, monitor.Hosts(results))
	}
	return command.Exit(code, err)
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
