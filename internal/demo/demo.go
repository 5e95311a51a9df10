// Package demo shows each kind of verdict on a filesystem with planted faults.
package demo

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pfstest/pfstest/internal/run/command"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/report"
)

// Command is pfstest demo.
func Command() *cobra.Command {
	s := settings.New()
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See a pass, a failure, a slow spec and a hang, on planted faults",
		Long: `Mount a small filesystem with planted faults in a temporary folder, and show a pass, a failure,
a slow spec and a hang on it. This needs fusermount3 and access to /dev/fuse.

The exit code is 0 if the run ends in the hang, as it is meant to.`,
		Args: cobra.NoArgs,
		RunE: command.OnFolder(s, func(ctx context.Context) (int, error) { return runDemo(ctx, s.Abs(s.Out)) }),
	}
	s.Lend(cmd.Flags(), "out")
	return cmd
}

const demoIntroduction = `This mounts a small filesystem with planted faults, and runs four specs on it:
  COLL-01  is left alone
  COLL-02  has one byte inverted as it is written
  COLL-03  has every fsync held up for 1.5 s
  COLL-04  has a write that never returns

`

func demoFaults() []faultfs.Fault {
	write, fsync := []faultfs.Call{faultfs.Write}, []faultfs.Call{faultfs.Fsync}
	return []faultfs.Fault{
		{When: faultfs.When{Calls: write, Under: "COLL-02", From: 3000, To: 3001}, Do: faultfs.Corrupt()},
		{When: faultfs.When{Calls: fsync, Under: "COLL-03"}, Do: faultfs.Delay(1500 * time.Millisecond)},
		{When: faultfs.When{Calls: write, Under: "COLL-04", From: 1 << 20, To: 1<<20 + 1}, Do: faultfs.Block()},
	}
}

// runDemo returns exit code 0 if the run ends in a hang, as it is meant to.
func runDemo(ctx context.Context, out string) (int, error) {
	dir, err := os.MkdirTemp("", "pfstest-demo-")
	if err != nil {
		return report.ExitNothingChecked, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	fs, err := faultfs.Mount(dir, faultfs.Options{Faults: demoFaults(), OwnProcess: true})
	if err != nil {
		return report.ExitNothingChecked, fmt.Errorf("the demo needs FUSE (the fuse3 package, and access to /dev/fuse): %w", err)
	}
	defer func() { _ = fs.Close() }()

	s := settings.New()
	s.Dir, s.Out = fs.Dir(), out
	s.StayLocal()
	if err := s.Flags.Parse([]string{"--focus=^COLL-0[1-4]$", "--stall=4s"}); err != nil {
		return report.ExitNothingChecked, err
	}
	fmt.Print(demoIntroduction)
	code, err := specs.Run(ctx, s, settings.Invocation{Words: []string{os.Args[0], "run"}})
	if code != report.ExitHung {
		return code, err
	}
	fmt.Println("\nA real run with these verdicts exits with code 3. Try your own mount: pfstest run DIR")
	return report.ExitOK, nil
}
