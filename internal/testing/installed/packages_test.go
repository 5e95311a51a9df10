//go:build nightly

package installed

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/cli"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// shell runs a script in a folder, with the checkout in $checkout.
func shell(t *testing.T, dir, script string) e2e.Result {
	t.Helper()
	return e2e.Command{Program: "/bin/sh", Args: []string{"-ec", script}, Dir: dir, Env: []string{"checkout=" + e2e.Root(t)}}.Start(t).WaitLong().Expect(0)
}

// Each package is unpacked in a scratch folder, so the machine's own package database is left alone.
func TestPackages(t *testing.T) {
	testenv.NeedProgram(t, "dpkg-deb", "dpkg")
	testenv.NeedProgram(t, "bsdtar", "libarchive-tools")
	testenv.NeedProgram(t, "man", "man-db")
	commit := strings.TrimSpace(shell(t, e2e.Root(t), "git log -1 --format=%h").Output)
	shell(t, e2e.Root(t), "ci/package")
	const bash = "usr/share/bash-completion/completions/pfstest"
	for _, p := range []struct{ name, unpack, program, documents, man, completion string }{
		{"deb", `dpkg-deb -x "$checkout"/dist/*.deb .`, "usr/bin/pfstest", "usr/share/doc/pfstest", "usr/share/man", bash},
		{"rpm", `bsdtar -xf "$checkout"/dist/*.rpm`, "usr/bin/pfstest", "usr/share/doc/pfstest", "usr/share/man", bash},
		{"archive", `tar -xf "$checkout"/dist/*.tar.gz --strip-components=1`, "pfstest", ".", "man", "completions/pfstest.bash"},
	} {
		t.Run(p.name, func(t *testing.T) {
			root := e2e.OpenDir(t)
			shell(t, root, p.unpack)
			for _, path := range []string{"README.md", "CHANGELOG.md", "docs", "ci/examples"} {
				expectCopy(t, path, filepath.Join(root, p.documents))
			}
			shell(t, root, "grep -q __start_pfstest "+p.completion)
			manual := func(page string, texts ...string) {
				asUser(t, "man", "--nh", "--nj", "-M", filepath.Join(root, p.man), page).Expect(0, texts...)
			}
			manual("pfstest", cli.Jobs[0].Title)
			manual("pfstest-accept", "--fstype=type", "PFSTEST_FSTYPE", "EXAMPLE")
			for _, cmd := range cli.Root().Commands() {
				manual("pfstest-"+cmd.Name(), cmd.CommandPath())
			}
			asUser(t, filepath.Join(root, p.program), "version").Expect(0, commit)
			expectAcceptance(t, filepath.Join(root, p.program))
		})
	}
}

// This installs the last commit, with the go command's own choice about cgo. The clone is gone before pfstest runs.
func TestGitURL(t *testing.T) {
	testenv.NeedProgram(t, "git", "git")
	home := e2e.OpenDir(t)
	shell(t, home, `unset CGO_ENABLED; export GOBIN="$PWD/bin" GOPROXY=off
		git clone -q "file://$checkout" pfstest
		go install -C pfstest ./cmd/pfstest
		rm -rf pfstest`)
	expectAcceptance(t, filepath.Join(home, "bin", "pfstest"))
}

// expectCopy expects each file under a path of the checkout to be under another folder too, for all to read.
func expectCopy(t *testing.T, path, folder string) {
	t.Helper()
	e2e.Must(t, fs.WalkDir(os.DirFS(e2e.Root(t)), path, func(path string, _ fs.DirEntry, err error) error {
		if info, missing := os.Stat(filepath.Join(folder, path)); missing != nil || info.Mode()&0o004 == 0 {
			t.Errorf("the package has no %s that all can read: %v", path, missing)
		}
		return err
	}))
}

func asUser(t *testing.T, program string, args ...string) e2e.Result {
	t.Helper()
	c := e2e.Command{Program: program, Args: args, Env: []string{"HOME=" + e2e.OpenDir(t)}}
	if os.Geteuid() == 0 {
		c.User = e2e.Nobody
	}
	return c.Start(t).Wait()
}

func expectAcceptance(t *testing.T, program string) {
	t.Helper()
	dir := e2e.OpenDir(t)
	// The specs must fit on a busy machine too, or the answer is undecided.
	result := asUser(t, program, "accept", dir, "--ranks", "3", "--for", "90s").Expect(report.ExitOK, "ACCEPT")
	if result.Report().Acceptance.Answer != report.Accept || len(result.File("report.html")) == 0 {
		t.Errorf("want the answer accept, and its page:\n%s", result.Output)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
