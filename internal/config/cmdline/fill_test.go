package cmdline

import (
	"regexp"
	"testing"

	"github.com/kballard/go-shellquote"
)

func TestAnAwkwardNameIsOneWordOrIsRefused(t *testing.T) {
	field := regexp.MustCompile(`\{dir\}`)
	for line, allowed := range map[string]bool{
		`app {dir}`:                          true,
		`mpiexec -n 2 app --out={dir}/a.h5`:  true,
		`taskset -c 0 app -c {dir}/conf`:     true,
		`sh -c 'rm -rf "$1"/f' sh {dir}`:     true,
		`sh -c 'rm -rf {dir}/f'`:             false,
		`sh -c 'touch "{dir}/f"'`:            false,
		`bash -lc {dir}/run`:                 false,
		`python3 -c 'open("{dir}/f", "w")'`:  false,
		`/usr/bin/ssh n1 rm -rf {dir}/f`:     false,
		`sbatch --wait --wrap={dir}/run`:     false,
		`unknown-runner 'rm -rf {dir}/f'`:    false,
		`unknown-runner 'cd {dir};rm -rf *'`: false,
	} {
		words, _ := shellquote.Split(line)
		for name, isPlain := range map[string]bool{"/mnt/é_1.2/a-b": true, "/my data": false, "/x$(id)": false, "/it's": false, "/a\n": false, "/*": false} {
			filled, refused := Fill(words, field, func(string) string { return name })
			if want := allowed || isPlain; (refused == "") != want || want && len(filled) != len(words) {
				t.Errorf("%q in %s: got %q, and %q refused", name, line, filled, refused)
			}
		}
	}
}
