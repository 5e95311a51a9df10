package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
)

// Command is pfstest triage.
func Command() *cobra.Command {
	t := specTriage{session: session{settings: settings.New()}}
	cmd := &cobra.Command{
		Use:   "triage DIR [-- COMMAND...]",
		Short: "Find out whether the filesystem, the MPI library or HDF5 is at fault",
		Long: `Run the collective I/O specs with pfstest's own engine, with each I/O component of the site's
MPI library and with its parallel HDF5, on DIR and on a local control folder. For each spec, name
the lowest layer that fails: the filesystem, the MPI library, the two together, or HDF5.

With a command, run that instead, under the watchdog, and change one thing at a time: the folder,
the clients, the I/O component, ROMIO's driver, data sieving and collective buffering. Each run
gets a new folder, as {dir} or else as its working folder, and is right if it exits with 0. A few
runs are traced, to tell a race in the program from a guarantee that the mount lacks. The answer
names the two calls that conflict, or the settings that avoid the fault. The command brings its
own launcher, so the flags for ranks, hosts and specs do not go with it.

The exit code is that of the worst run.`,
		Example: `  pfstest triage /lustre/t --focus COLL-04
  pfstest triage /lustre/t --repeat 20 -- mpiexec -n 6 ./app {dir}/out.h5`,
		Args:        triageArguments,
		Annotations: map[string]string{command.OtherReport: tableName},
	}
	cmd.RunE = command.OnFolder(t.settings, func(ctx context.Context) (int, error) {
		work := t.do
		if args := cmd.Flags().Args(); len(args) > 1 {
			work = (&application{session: t.session, command: args[1:]}).do
		}
		return run.Do(ctx, t.settings, run.Options{}, func(r *run.Run) error { return work(ctx, r) })
	})
	cmd.Flags().SortFlags = false
	cmd.Flags().StringArrayVar(&t.compilers, "mpicc", nil, "an MPI library's compiler `command`; may be repeated (default mpicc)")
	cmd.Flags().StringArrayVar(&t.hdf5Compilers, "h5cc", nil, "a parallel HDF5's compiler `command`, or none; may be repeated (default h5pcc, if it is there)")
	cmd.Flags().StringVar(&t.control, "control", "", "compare with this `folder`, which must be on another, local filesystem (default the temporary folder)")
	t.settings.Lend(cmd.Flags(), specFlags...)
	t.settings.Lend(cmd.Flags(), "repeat")
	cmd.Flag("repeat").Usage = "give a command's fault this many runs to show in; after that, no change gets over ten times as many (default 10)"
	return cmd
}

func triageArguments(cmd *cobra.Command, args []string) (err error) {
	switch hasCommand := cmd.ArgsLenAtDash() == 1; {
	case hasCommand && len(args) > 1:
		err = command.TakesCommand(cmd, args[1:])
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if !slices.Contains(commandFlags, flag.Name) {
				err = fmt.Errorf("--%s is for pfstest's own specs: a command brings its own launcher and ranks", flag.Name)
			}
		})
		return err
	case cmd.Flags().Changed("repeat") && len(args) == 1:
		return errors.New("--repeat goes with a command: " + cmd.UseLine())
	}
	return command.Takes(1, "one folder, and then -- before any command")(cmd, args)
}
