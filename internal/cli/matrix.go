package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/nightly"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
)

func matrixCommand() *cobra.Command {
	m := nightly.Matrix{Settings: settings.New(), WatchFlags: func() *pflag.FlagSet { return watchCommand().Flags() }}
	cmd := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Run every combination of the settings in a YAML file",
		Long: `Run every combination of the settings in a YAML file, and write one results.json,
junit.xml and report.html. Keys are run's flags, and dir, env, binary, wrapper and command:

  focus: COLL
  matrix:
    dir: [/lustre/scratch, /gpfs/work]
    ranks: [2, 6]
    hint: [{}, {cb_nodes: 1}]
    exclude:
      - {dir: /gpfs/work, ranks: 2}

The exit code is that of the worst cell.`,
		Args: takes(1, "one file"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if err := complete(m.Settings, nil); err != nil {
				return err
			}
			m.File = args[0]
			exitCode, err = m.Run(output.Interruptible())
			return err
		},
	}
	cmd.Flags().BoolVar(&m.DryRun, "dry-run", false, "list the cells and their commands, and run nothing")
	cmd.Flags().Var(&m.Shard, "shard", "run only this share of the cells, such as 2/4")
	cmd.Flags().BoolVar(&m.Resume, "resume", false, "keep the cells that the output folder holds finished")
	borrowFlags(cmd, m.Settings, "out", "baseline", "junit-dialect")
	return cmd
}
