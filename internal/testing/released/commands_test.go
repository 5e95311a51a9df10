package released

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/testing/e2e"
)

// release is a released commit, and its folder in testdata.
type release string

const latest release = "464eb34"

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	for _, r := range []release{"f875254", latest} {
		t.Run(string(r), func(t *testing.T) { test(t, r) })
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	e2e.Must(t, err)
	return data
}

// stored is the absolute path of a file in testdata.
func (r release) stored(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", string(r), name))
	e2e.Must(t, err)
	return path
}

// matching lists files in testdata, of which there must be some.
func (r release) matching(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(r.stored(t, pattern))
	if len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// records returns the words of each line of a file in testdata.
func (r release) records(t *testing.T, name string) (lines [][]string) {
	for line := range strings.Lines(string(read(t, r.stored(t, name)))) {
		lines = append(lines, strings.Fields(line))
	}
	if len(lines) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return lines
}

func expectNone(t *testing.T, where string, breaks []string) {
	t.Helper()
	if len(breaks) > 0 {
		t.Errorf("%s breaks with the release:\n%s", where, strings.Join(breaks, "\n"))
	}
}

// flagsLost lists the released flags of a command, and their choices, that its help does not offer.
func (r release) flagsLost(t *testing.T, command, help string) (lost []string) {
	for _, words := range r.records(t, "commands.txt") {
		if words[0] != command || len(words) == 1 {
			continue
		}
		offered := regexp.MustCompile(`(?m)^ +(?:-., )?` + words[1] + ` (\S*)`).FindStringSubmatch(help)
		if offered == nil {
			lost = append(lost, words[1])
		} else if len(words) > 2 {
			for choice := range strings.SplitSeq(words[2], "|") {
				if !slices.Contains(strings.Split(offered[1], "|"), choice) {
					lost = append(lost, words[1]+" "+choice)
				}
			}
		}
	}
	return lost
}

func TestCommandsAndFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, words := range r.records(t, "commands.txt") {
			if command := words[0]; len(words) == 1 {
				expectNone(t, command, r.flagsLost(t, command, e2e.Run(t, command, "--help").Expect(0, "pfstest "+command).Output))
			}
		}
	})
}

func TestTheGuardSeesARemovedFlag(t *testing.T) {
	help := strings.NewReplacer("--ranks ", "--processes ", "|cdash", "").Replace(e2e.Run(t, "run", "--help").Output)
	if got, want := latest.flagsLost(t, "run", help), []string{"--ranks", "--junit-dialect cdash"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Each of run's flags is also a variable, and so is its folder.
func TestVariables(t *testing.T) {
	for _, words := range latest.records(t, "commands.txt") {
		if words[0] != "run" || len(words) == 1 || words[1] == "--help" {
			continue
		}
		flag := strings.TrimPrefix(words[1], "--")
		variable := "PFSTEST_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "1")
			s := settings.New()
			// A variable that refuses the value has been read too.
			if err := s.ReadEnvironment(); !s.Given(flag) && (err == nil || !strings.Contains(err.Error(), variable)) {
				t.Errorf("it is ignored: %v", err)
			}
		})
	}
	for _, variable := range []string{"PFSTEST_DIR", "ROMIO_HINTS"} {
		missing := filepath.Join(t.TempDir(), "missing")
		e2e.Command{Args: []string{"run", "--ranks=1"}, Env: []string{variable + "=" + missing}}.Start(t).Wait().Expect(2, missing)
	}
}

func TestSpecIDs(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		list := e2e.Run(t, "list", "--json").Expect(0).Output
		for _, words := range r.records(t, "specs.txt") {
			if !strings.Contains(list, `"id": "`+words[0]+`"`) {
				t.Errorf("%s is gone", words[0])
			}
		}
	})
}

// The codes are written as numbers, because that is how users' scripts have them.
func TestExitCodes(t *testing.T) {
	good, bad := latest.stored(t, "results/soak.json"), latest.stored(t, "results/run.json")
	for _, c := range []struct {
		code int
		args []string
	}{
		{0, []string{"run", "--ranks=2", "--focus=COLL-01$"}},
		{2, []string{"run", "--ranks=0"}},
		{2, []string{"run", "--ranks=1", "--focus=COMM-01$"}},
		{0, []string{"diff", bad, good}},
		{1, []string{"diff", good, bad}},
		{0, []string{"watch", "true"}},
		{1, []string{"watch", "false"}},
		{2, []string{"watch", "/no/such/program"}},
		{3, []string{"watch", "--timeout=0.5s", "sleep", "600"}},
		{2, []string{"no-such-command"}},
	} {
		e2e.Run(t, c.args...).Expect(c.code)
	}
	for code, signal := range map[int]syscall.Signal{130: syscall.SIGINT, 143: syscall.SIGTERM} {
		p := e2e.Command{Args: []string{"run", "--ranks=2"}}.Start(t)
		p.Until("a spec has run", func() bool { return strings.Contains(p.Printed(), "COMM-01") })
		e2e.Must(t, p.Process.Signal(signal))
		p.Wait().Expect(code)
	}
}
