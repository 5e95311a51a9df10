package csource

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// Programs are taken until every call, and every shape of program, has been printed.
func TestEveryCallCompiles(t *testing.T) {
	compiler, dir := testenv.NeedProgram(t, "cc", "gcc"), t.TempDir()
	rules := model.Rules{Consistency: model.POSIX, ClientOf: []int{0, 1, 0, 1}, Page: 4096}
	g := generate.New(generate.Target{Rules: rules, Block: 4096, Stripe: 1 << 20, Disk: 1 << 28, LongestPause: time.Second}, 1)
	missing := append(program.Calls(), "copies", "watch", "one rank")
	var sources []string
	for len(missing) > 0 {
		p, _ := g.Next()
		before := len(missing)
		missing = slices.DeleteFunc(missing, func(call program.Call) bool {
			return call == "copies" && p.Copies > 1 || call == "one rank" && slices.Max(program.Ranks(p.Steps)) == 0 ||
				slices.ContainsFunc(p.Steps, func(s program.Step) bool { return s.Call == call || call == "watch" && s.Watch })
		})
		if len(missing) == before {
			continue
		}
		// Every step gives -2, which none allows.
		file := File{Program: p, ClientOf: rules.ClientOf, Tries: 1}
		file.Finding = model.Check(p, rules, program.Data{}, slices.Repeat(model.History{{{Value: -2}}}, len(p.Steps)))
		file.MayFail, _ = model.Validate(p, rules)
		sources = append(sources, filepath.Join(dir, strings.Repeat("x", len(sources)+1)+".c"))
		if err := os.WriteFile(sources[len(sources)-1], []byte(file.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	compile := exec.Command(compiler, append([]string{"-Wall", "-Werror", "-c"}, sources...)...)
	compile.Dir = dir
	if out, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
