package explain_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/pfstest/pfstest/internal/specs/explain"
	_ "github.com/pfstest/pfstest/suites"
)

var update = flag.Bool("update", false, "rewrite docs/catalogue.md")

const page = "../../../docs/catalogue.md"

const pageHead = `# The catalogue

Every spec, generated from the code by ` + "`go test ./internal/specs/explain -update`" + `. Ids are permanent.
` + "`pfstest explain ID`" + ` also says what a failure means for HDF5 and MPI-IO users, and
[verdicts.md](verdicts.md) what each level and excuse does to a verdict.
`

func TestCataloguePageIsCurrent(t *testing.T) {
	var want strings.Builder
	want.WriteString(pageHead)
	topic := ""
	for _, e := range All() {
		if next, _, _ := strings.Cut(e.ID, "-"); next != topic {
			topic = next
			fmt.Fprintf(&want, "\n## %s\n\n| Id | Level | Requirement | Source | Needs | Excused by |\n|---|---|---|---|---|---|\n", topic)
		}
		fmt.Fprintf(&want, "| %s | %s | %s | %s | %s | %s |\n", e.ID, e.Level, e.Text, e.Source, strings.Join(e.Needs, ", "), strings.Join(e.ExcusedBy, ", "))
		if e.Source == "" || e.Meaning == "" {
			t.Errorf("%s lacks a source, or what a failure means", e.ID)
		}
	}
	if *update {
		if err := os.WriteFile(page, []byte(want.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(page); string(got) != want.String() {
		t.Error("docs/catalogue.md is out of date: run go test ./internal/specs/explain -update")
	}
}

func TestFindTakesIDsAsTyped(t *testing.T) {
	if e, err := Find(" coll-4"); err != nil || !strings.Contains(e[0].String(), "cchunk3") {
		t.Errorf("got %v, %v; want COLL-04", e, err)
	}
	if _, err := Find("COL-04"); err == nil || !strings.Contains(err.Error(), "nearest is COLL-04") {
		t.Errorf("got %v, want the nearest id", err)
	}
}
