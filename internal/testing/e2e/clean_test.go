package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// A process of the same user under another group is hidden too.
func TestCleanKeepsALiveRunThatProcHides(t *testing.T) {
	inNamespace(t, `
		mount -o remount,hidepid=2 /proc
		setpriv --reuid 65534 --regid 65533 --clear-groups "$0" run "$1" --ranks=2 --out="$2" >/dev/null &
		until [ -s "$1"/*/.pfstest-owner ]; do sleep 0.01; done
		kill -STOP $!
		setpriv --reuid 65534 --regid 65534 --clear-groups "$0" clean "$1"
		test -s "$1"/*/.pfstest-owner`, OpenDir(t), OpenDir(t)).Expect(report.ExitOK, "kept")
}

// leftBy makes the scratch folder of a run, given the rest of its owner file.
func leftBy(t *testing.T, dir, name, owner string, age time.Duration) string {
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(path+"/COLL-01", 0o700))
	Must(t, os.WriteFile(path+"/.pfstest-owner", []byte(`{"folder": "`+name+`", "pid": 7, `+owner+`}`), 0o600))
	Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return path
}

// beforeAReboot is the owner of a run on this machine, and an age that is before its boot.
func beforeAReboot(t *testing.T) (owner string, age time.Duration) {
	host, err := os.Hostname()
	Must(t, err)
	return `"host": "` + host + `", "process_space": "another-boot pid:[1]"`, 20 * 365 * 24 * time.Hour
}

func TestCleanStaysOnItsMount(t *testing.T) {
	owner, age := beforeAReboot(t)
	for _, inner := range []string{"/COLL-01", ""} {
		dir, precious := t.TempDir(), t.TempDir()
		left := leftBy(t, dir, "pfstest-aaaaaaaaaaaa", owner, age)
		mounted := leftBy(t, precious, "pfstest-aaaaaaaaaaaa", owner, age)
		inNamespace(t, `mount --bind "$1" "$2"; exec "$0" clean "$3"`, mounted, left+inner, dir).Expect(report.ExitFailed, "could not remove", "mount point")
		if got := entries(t, mounted); len(got) != 2 {
			t.Errorf("of what was mounted there, only %v is left", got)
		}
	}
}

func TestCleanRemovesOnlyWhatItCanProveDead(t *testing.T) {
	dir := t.TempDir()
	rebooted, age := beforeAReboot(t)
	leftBy(t, dir, "pfstest-rebootedaaaa", rebooted, age)
	leftBy(t, dir, "pfstest-keptnamesake", rebooted, 0)
	leftBy(t, dir, "pfstest-keptfarawaya", `"host": "elsewhere", "process_space": "another-boot pid:[1]"`, 72*time.Hour)
	for _, name := range []string{"pfstest-emptyaaaaaaa", "pfstest-keptnoownera/data", "pfstest-kept"} {
		Must(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	want := slices.DeleteFunc(entries(t, dir), func(name string) bool { return !strings.Contains(name, "kept") })
	result := Run(t, "clean", dir).Expect(report.ExitOK)
	if got := entries(t, dir); !slices.Equal(got, want) {
		t.Errorf("left %v, want %v:\n%s", got, want, result.Output)
	}
	Run(t, "clean", dir, "--older-than=48h").Expect(report.ExitOK, "removed "+dir+"/pfstest-keptfarawaya", "kept "+dir+"/pfstest-keptnamesake")
}

func TestFoldersThatForbidTheirOwnerAreRemoved(t *testing.T) {
	testenv.NeedRoot(t) // to be an ordinary user, whom modes bind
	const forbid = "mkdir -p a/b/c && touch a/b/f && chmod 0 a/b/c a/b && chmod 500 a ."
	dir, binary := OpenDir(t), Copy(t, Binary(t), OpenDir(t))
	Command{Program: binary, User: Nobody, Args: []string{"triage", dir, "--repeat=1", "--", "sh", "-c", forbid}}.Start(t).Wait().Expect(report.ExitOK)
	owner, age := beforeAReboot(t)
	left := leftBy(t, dir, "pfstest-aaaaaaaaaaaa", owner, age)
	Command{Program: "sh", Args: []string{"-c", forbid + " && chown -R 65534 . && touch -d 2001-01-01 ."}, Dir: left}.Start(t).Wait().Expect(0)
	Command{Program: binary, User: Nobody, Args: []string{"clean", dir}}.Start(t).Wait().Expect(report.ExitOK)
	if got := entries(t, dir); len(got) > 0 {
		t.Errorf("%v is left", got)
	}
}
