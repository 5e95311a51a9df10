package testing_test

import (
	"os/exec"
	"strings"
	"testing"
)

// depguard sees only direct imports.
func TestWhatJudgesOrReportsCannotReachTheMount(t *testing.T) {
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../verdict/...", "../history/...", "../hang/...", "../config/...", "../words/...", "../output/...", "../../report").Output()
	if err != nil || len(listed) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(listed)) {
		if name, imports, _ := strings.Cut(line, " "); strings.Contains(imports, "/pfstest/internal/fs/") {
			t.Errorf("%s reaches internal/fs", name)
		}
	}
}
