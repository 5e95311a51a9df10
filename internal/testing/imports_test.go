package testing_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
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

// depguard knows only the folders that have a rule.
func TestTheFoldersOfInternalImportInNoCircle(t *testing.T) {
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	if err != nil || len(listed) == 0 {
		t.Fatalf("go list: %v", err)
	}
	folder, imports := regexp.MustCompile(`/pfstest/internal/(\w+)`), map[string][]string{}
	for line := range strings.Lines(string(listed)) {
		found := folder.FindAllStringSubmatch(line, -1)
		for _, imported := range found[1:] {
			if from, to := found[0][1], imported[1]; from != to && !slices.Contains(imports[from], to) {
				imports[from] = append(imports[from], to)
			}
		}
	}
	done := map[string]bool{}
	var follow func(path ...string)
	follow = func(path ...string) {
		last := path[len(path)-1]
		if first := slices.Index(path, last); first < len(path)-1 {
			t.Fatalf("a circle: %s", strings.Join(path[first:], " imports "))
		}
		for i := 0; i < len(imports[last]) && !done[last]; i++ {
			follow(append(slices.Clip(path), imports[last][i])...)
		}
		done[last] = true
	}
	for name := range imports {
		follow(name)
	}
}

func TestTheArchitectureNamesEveryFolder(t *testing.T) {
	text, err := os.ReadFile("../../docs/contributing/architecture.md")
	folders, _ := os.ReadDir("..")
	if err != nil || len(folders) == 0 {
		t.Fatalf("%d folders, %v", len(folders), err)
	}
	for _, folder := range folders {
		if !strings.Contains(string(text), "`"+folder.Name()+"`") {
			t.Errorf("docs/contributing/architecture.md lacks internal/%s", folder.Name())
		}
	}
}
