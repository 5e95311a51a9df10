package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/pfstest/pfstest/report"
)

// awkwardName begins with "my", so that a shell which splits or expands it meets the user's folder of that name.
func awkwardName(random *rand.Rand) string {
	parts := []string{" ", "\t", "\n", "$(touch RAN)", "`touch RAN`", ";touch RAN;", "'", `"`, `\`, "*", "?", " >RAN ", "&", "|", "#", "$HOME", "{dir}", "%s", "é", "-rf"}
	name := "my" + parts[random.IntN(len(parts)-3)]
	for range random.IntN(3) {
		name += parts[random.IntN(len(parts))]
	}
	return name + "data"
}

// snapshot has the mode, size and time of everything in a folder, but for the output folder.
func snapshot(t *testing.T, home, out string) map[string]string {
	all := map[string]string{}
	Must(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if path == out || err != nil {
			return cmp.Or(err, filepath.SkipDir)
		}
		if all[path] = fmt.Sprint(info.Mode()); info.Mode().IsRegular() {
			all[path] += fmt.Sprint(info.Size(), info.ModTime())
		}
		return nil
	}))
	return all
}

// Each seed picks other names. TEST_HARM_SEEDS asks for more of them.
func TestNothingChangesOutsideTheScratchAndOutputFolders(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("TEST_HARM_SEEDS"))
	for seed := range max(seeds, 2) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		home := t.TempDir()
		work := filepath.Join(home, awkwardName(random))
		dir, control, out := filepath.Join(home, awkwardName(random)+"1"), filepath.Join(home, awkwardName(random)+"2"), filepath.Join(home, awkwardName(random)+"3")
		const writes = "#!/bin/sh\nfor last; do :; done; echo new >\"$last\"\n"
		for _, folder := range []string{filepath.Join(home, "my"), work, dir, control, filepath.Join(dir, "pfstest-aaaaaaaaaaaa")} {
			Must(t, os.MkdirAll(folder, 0o777))
			for name, text := range map[string]string{"f": "old", "result.h5": "old", "python3": writes} {
				Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o777))
			}
		}
		binary := Copy(t, Binary(t), work)
		matrix := func(command string) []string {
			path := filepath.Join(t.TempDir(), "m.yaml")
			Must(t, os.WriteFile(path, fmt.Appendf(nil, "dir: %q\nranks: 1\nfocus: COLL-01$\n%s\n", dir, command), 0o600))
			return []string{"matrix", path}
		}
		triage := func(command ...string) []string {
			return append([]string{"triage", dir, "--repeat=1", "--control", control, "--"}, command...)
		}
		launched := func(template string, args ...string) []string {
			return append(args, "--hosts=localhost", "--launcher", template)
		}
		before := snapshot(t, home, out)
		for _, c := range []struct {
			code int
			args []string
		}{
			{0, triage("touch", "{dir}/f")},
			{0, triage("./python3", "-m", "sim", "result.h5")},
			{0, triage("sh", "-c", `rm -rf "$1"/f; touch "$PFSTEST_DIR/f"`, "sh", "{dir}")},
			{2, triage("sh", "-c", "rm -rf {dir}/f")},
			{2, triage("sh", "-c", `touch "{dir}/f"`)},
			{2, triage("sh", "-c", "./python3")},
			{0, []string{"watch", "--", "test", "-d", dir}},
			{0, matrix("command: test -d ${{ dir }}")},
			{2, matrix("command: sh -c 'rm -rf ${{ dir }}/gone'")},
			{2, matrix(`wrapper: sh -c 'rm -rf ${{ dir }}/gone; exec "$@"' sh`)},
			{0, launched("sh -c 'exec {command}'", "run", dir, "--ranks=1", "--focus=COLL-01$")},
			{2, launched(`sh -c 'exec "{command}"'`, "run", dir, "--ranks=1", "--focus=COLL-01$")},
			{0, launched("env {command}", "health", dir, "--timeout=2m")},
			{0, launched("env {command}", "explore", dir, "--ranks=1", "--for=1s", "--max-bytes=8m")},
			{0, launched("env {command}", "bench", dir, "--ranks=1", "--size=64k", "--trials=1", "--pattern=interleaved", "--piece=4k")},
			{0, []string{"probe", dir}},
			{0, []string{"clean", dir}},
		} {
			r := Command{Program: binary, Args: c.args, Dir: work, Env: []string{"PFSTEST_OUT=" + out, "HOME=" + home}}.Start(t).Wait()
			if changes := gocmp.Diff(before, snapshot(t, home, out)); changes != "" {
				t.Fatalf("seed %d: %q changed files:\n%s", seed, c.args, changes)
			}
			if r.Code != c.code || c.code == report.ExitNothingChecked && !strings.Contains(r.Output, "could split or run") && !strings.Contains(r.Output, "a file to write") {
				t.Errorf("seed %d: %q: exit code %d, want %d:\n%s", seed, c.args, r.Code, c.code, r.Output)
			}
		}
	}
}
