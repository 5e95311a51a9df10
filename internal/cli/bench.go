package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/bench/preview"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

func benchCommand() *cobra.Command {
	s := settings.New()
	flags, o := s.BenchFlags()
	var asJSON bool
	var out string
	cmd := &cobra.Command{
		Use:   "bench DIR",
		Short: "Measure the bandwidth of collective and independent I/O",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := completeWithHints(s, args); err != nil {
				return err
			}
			if len(args) > 1 || s.Dir == "" && out == "" { // A matrix's cell may leave the folder to its wrapper.
				return takes(1, "one folder")(cmd, args)
			}
			if asJSON && out != "" {
				return errors.New("give --json or --out, not both")
			}
			o.Hints = s.Hints
			config, err := o.Config()
			if err != nil {
				return err
			}
			if out != "" {
				s.Out = out
				exitCode, err = benchWithReports(output.Interruptible(), s, flags, config)
				return err
			}
			var measured task.Report
			exitCode, err = run.WithSite(s, func(ctx context.Context, site *run.Site) (err error) {
				if err = site.Prepare(ctx); err == nil {
					measured, err = measure(ctx, site, config)
				}
				return err
			}, func() error {
				if asJSON {
					return printJSON(measured)
				}
				return measured.Print(os.Stdout)
			})
			if errors.Is(err, errBenchFailed) {
				exitCode = report.Fail.ExitCode(false)
			}
			return err
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.AddFlagSet(flags)
	f.StringArrayVar(&o.Sweeps, "sweep", nil, "try each value of a hint, as `key=v1,v2`, and print the best; may be repeated")
	f.BoolVar(&asJSON, "json", false, "print JSON")
	f.StringVar(&out, "out", "", "`folder` for results.json and junit.xml (default none)")
	return cmd
}

// errBenchFailed marks a benchmark that met an I/O error or wrong data.
var errBenchFailed = errors.New("the benchmark failed")

// measure runs the benchmark in a site's scratch folder, under the watchdog.
func measure(ctx context.Context, site *run.Site, config task.Config) (task.Report, error) {
	if need := config.Size * int64(site.Ranks); need > site.Mount.FreeBytes/2 {
		return task.Report{}, fmt.Errorf("the file would take %s, over half of the free space: give a smaller --size", words.Bytes(need))
	}
	answers, err := run.RunTask(ctx, site, "benchmark", task.Task, task.Input{Dir: site.Scratch[0], Config: config}, site.Agents.AllRanks())
	switch {
	case err != nil:
		return task.Report{}, err
	case answers[0].Refusal != "":
		return task.Report{}, errors.New(answers[0].Refusal)
	case answers[0].Failure != "":
		return task.Report{}, fmt.Errorf("%w: %s", errBenchFailed, answers[0].Failure)
	}
	return task.NewReport(config, answers[0].Results), nil
}

func planCommand() *cobra.Command {
	s, job := settings.New(), preview.Job{Nodes: 1, Size: 64 << 20, BlockSize: 4096}
	var kind string
	var piece int64
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show which aggregator would write which range and OST, with no I/O",
		Long: `Show which aggregator would write which range and OST, with no I/O.
The hints striping_factor, striping_unit and start_iodevice describe a Lustre file.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := completeWithHints(s, nil); err != nil {
				return err
			}
			patterns, err := task.Patterns([]string{kind}, piece)
			if err != nil {
				return err
			}
			job.Pattern, job.Ranks, job.Hints = patterns[0], s.Ranks, s.Hints
			planned, err := preview.New(job)
			if err != nil {
				return err
			}
			return planned.Print(os.Stdout)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	borrowFlags(cmd, s, "ranks", "hint")
	f.Var(settings.Number(&job.Nodes, 1, settings.MaxRanks), "nodes", "nodes that the ranks fill in order")
	f.StringVar(&kind, "pattern", task.Interleaved, "one of "+strings.Join(task.Kinds(), ", "))
	f.Var(settings.Size(&piece), "piece", "size of an interleaved piece (default 64)")
	f.Var(settings.Size(&job.Size), "size", "data for each rank")
	f.Var(settings.Size(&job.BlockSize), "block-size", "the filesystem's block size, such as GPFS's")
	return cmd
}
