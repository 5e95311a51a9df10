package spec

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cli"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs"
	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// windDown is how long before the test runner's limit a run stops, to write its reports.
const windDown = 30 * time.Second

// CommandLine is the main function of a site's own pfstest: the whole command
// line, with the specs of the packages that the executable imports. It does not return.
func CommandLine() { cli.Main() }

// Main is the TestMain of a package of specs. The test binary is also the
// run's agents and ranks, and this is where they branch off. Given a command,
// as in "site.test run DIR", it acts as CommandLine.
func Main(m *testing.M) {
	role.Enter()
	if len(os.Args) == 2 && os.Args[1] == "--help" {
		os.Exit(cli.Run(os.Args[1:]))
	}
	flag.CommandLine.Init(os.Args[0], flag.ContinueOnError)
	switch err := flag.CommandLine.Parse(os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		os.Exit(report.ExitOK)
	case err != nil:
		s, _, _ := testSettings()
		fmt.Fprintln(redact.Stderr, "pfstest:", refuse(s, err))
		os.Exit(report.ExitNothingChecked)
	case flag.NArg() > 0:
		os.Exit(cli.Run(flag.Args()))
	}
	// With no log of the files that were opened, the go command cannot cache
	// the result, which holds only for the mount as it is now, nor stat them.
	_ = flag.Set("test.testlogfile", "")
	m.Run()
}

// Run runs the specs from a test, with the settings of the PFSTEST_ variables.
func Run(t *testing.T) {
	t.Helper()
	s, how, err := testSettings()
	if err = cmp.Or(err, checkGinkgoFlags(s)); err != nil {
		t.Fatalf("pfstest: %v", refuse(s, err))
	}
	ctx := output.Interruptible()
	if limit, ok := timeLimit(t); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit-min(windDown, limit/3), run.ErrDeadline)
		defer cancel()
	}
	switch code, err := specs.Run(ctx, s, how); {
	case err != nil:
		t.Errorf("pfstest: %v", err)
	case code != report.ExitOK:
		t.Errorf("pfstest run would exit with code %d", code)
	}
}

// refuse replaces an earlier run's reports, and returns the cause.
func refuse(s *settings.Settings, cause error) error {
	return errors.Join(cause, output.Refusal{Destination: s.Destination(), Cause: cause}.ReplaceEarlier())
}

func givenFlags() (names []string) {
	flag.Visit(func(f *flag.Flag) { names = append(names, f.Name) })
	return names
}

// timeLimit is the nearer of go test's limit and one that was given to Ginkgo.
func timeLimit(t *testing.T) (time.Duration, bool) {
	var limits []time.Duration
	if deadline, ok := t.Deadline(); ok {
		limits = append(limits, time.Until(deadline))
	}
	// The ginkgo command passes what is left of its default hour, which nobody asked for.
	config, _ := ginkgo.GinkgoConfiguration()
	if isDefault := config.Timeout > 55*time.Minute && config.Timeout <= time.Hour; config.Timeout > 0 && !isDefault {
		limits = append(limits, config.Timeout)
	}
	if limits == nil {
		return 0, false
	}
	return slices.Min(limits), true
}

// checkGinkgoFlags refuses those that cannot work, and takes the seed from the rest.
func checkGinkgoFlags(s *settings.Settings) error {
	config, _ := ginkgo.GinkgoConfiguration()
	switch {
	case config.ParallelTotal > 1:
		return errors.New("ginkgo -p is not supported: each spec is parallel already, and specs side by side would disturb each other's timing; set PFSTEST_RANKS instead")
	case config.FlakeAttempts > 1 || config.MustPassRepeatedly > 1:
		return errors.New("retries by Ginkgo are not supported, as they would hide a failure; use pfstest run --repeat")
	case s.Soaking():
		return errors.New("go test runs the specs once; to repeat them, use pfstest run --repeat, --for or --until-failure")
	case config.DryRun:
		return errors.New("a dry run checks nothing; pfstest list shows the specs")
	case slices.Contains(givenFlags(), "ginkgo.seed") && !s.Given("seed"):
		s.Seed = config.RandomSeed
	}
	return nil
}

// testSettings returns as much as it could read, even with an error.
func testSettings() (s *settings.Settings, how settings.Invocation, err error) {
	s = settings.New()
	s.Base, err = unix.Getwd()
	how = settings.Invocation{Words: []string{os.Args[0], "-test.v"}, ByEnvironment: true}
	// The runner starts us in the package's folder, but the user typed paths from where it stands.
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	if name, _ := os.ReadFile(parent + "comm"); slices.Contains([]string{"go", "ginkgo"}, strings.TrimSpace(string(name))) {
		if typedIn, err := os.Readlink(parent + "cwd"); err == nil {
			pkg, _ := filepath.Rel(typedIn, s.Base)
			s.Base, how.Words = typedIn, []string{"go", "test", "-v", strings.TrimSuffix("./"+pkg, "/.")}
		}
	}
	return s, how, errors.Join(err, s.ReadEnvironment())
}
