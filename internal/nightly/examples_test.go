package nightly

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

func TestOurMatrixFilesAreValid(t *testing.T) {
	for dir, name := range map[string]string{"": "ci/nightly.yaml", "ci/examples": "matrix.yaml"} {
		dry := e2e.Command{Dir: filepath.Join(e2e.Root(t), dir), Args: []string{"matrix", name, "--dry-run"}}.Start(t).Wait()
		if dry.Expect(0, "nothing was run"); strings.Contains(dry.Output, "warning") {
			t.Error(dry.Output)
		}
	}
}

// This runs the command in each example. The CI systems themselves are not here.
func TestTheCommandOfEachCIExample(t *testing.T) {
	examples, home := filepath.Join(e2e.Root(t), "ci/examples"), t.TempDir()
	e2e.Must(t, os.CopyFS(home, os.DirFS(examples)))
	e2e.Must(t, os.WriteFile(filepath.Join(home, "matrix.yaml"), []byte("{focus: COLL-01, ranks: 2, baseline: known.yaml}"), 0o666))
	env := []string{"HOME=" + home, "PATH=" + filepath.Dir(e2e.Binary(t)) + ":" + os.Getenv("PATH")}
	for _, name := range []string{"github.yml", "gitlab-ci.yml", "Jenkinsfile", "scrontab"} {
		text, err := os.ReadFile(filepath.Join(examples, name))
		e2e.Must(t, err)
		command := regexp.MustCompile(`sh night\.sh [^'\n]*`).Find(text)
		e2e.Command{Program: "/bin/sh", Args: []string{"-c", string(command)}, Dir: home, Env: env}.Start(t).Wait().Expect(0, "nothing is wrong")
		for _, published := range regexp.MustCompile(`pfstest-out/[\w.]*`).FindAllString(string(text), -1) {
			_, err := os.Stat(filepath.Join(home, published))
			e2e.Must(t, err)
		}
	}
}
