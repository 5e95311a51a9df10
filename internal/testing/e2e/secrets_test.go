package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

// expectNoSecret looks in all that a command printed and saved. Each secret begins with "Zq", as no random name does.
func expectNoSecret(t *testing.T, r Result) {
	t.Helper()
	texts := map[string]string{"the terminal": r.Output}
	Must(t, filepath.WalkDir(r.Out, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		texts[path] = path + string(content)
		return nil
	}))
	for where, text := range texts {
		if i := strings.Index(text, "Zq"); i >= 0 {
			t.Errorf("%s has a secret: %s", where, text[max(i-80, 0):min(i+40, len(text))])
		}
	}
}

func TestNoCommandWritesOutASecret(t *testing.T) {
	t.Parallel()
	line := []string{"--", "env", "API_TOKEN=Zq", "false", "--password=Zq b's", "--token", "Zq", "https://u:Zq@host/"}
	watched := Run(t, append([]string{"watch"}, line...)...).Expect(report.ExitFailed, "--token REDACTED")
	expectNoSecret(t, watched)
	expectNoSecret(t, Run(t, append([]string{"triage", t.TempDir(), "--repeat=1"}, line...)...).Expect(report.ExitFailed))
	Run(t, "bisect", Run(t, "watch", "true").Out, watched.Out).Expect(report.ExitNothingChecked, "a secret was taken out")

	folder := t.TempDir()
	Must(t, os.WriteFile(folder+"/m.yaml", []byte(`matrix: {command: ["sh -c 'echo $2 $CI_JOB_TOKEN; false' sh --api-key Zq34567", "false --password=Zq"]}`), 0o600))
	matrix := Command{Args: []string{"matrix", "m.yaml"}, Dir: folder, Env: []string{"CI_JOB_TOKEN=Zq45678"}}
	expectNoSecret(t, matrix.Start(t).Wait().Expect(report.ExitFailed))
	expectNoSecret(t, Command{Args: []string{"matrix", "m.yaml", "--dry-run"}, Dir: folder}.Start(t).Wait().Expect(report.ExitOK))

	// An earlier release stored them.
	Must(t, os.WriteFile(folder+"/results.json", []byte(strings.ReplaceAll(string(watched.File("results.json")), "REDACTED", "Zq")), 0o600))
	expectNoSecret(t, Run(t, "report", folder, "--format=markdown").Expect(report.ExitOK))
}

func TestNoReproducerHoldsASecret(t *testing.T) {
	t.Parallel()
	dir := faulttest.With(t, faulttest.Named(t, "corrupt-writes")).Dir()
	r := Command{Args: []string{"explore", dir, "--ranks=2", "--until-failure"}, Env: []string{"FI_PROVIDER=x://me:Zq@host"}}.Start(t).Wait()
	expectNoSecret(t, r.Expect(report.ExitFailed, "C file"))
}
