package judge

import (
	"errors"
	"io"
	"io/fs"
	"reflect"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/report"
)

var (
	stale  = &Tolerance{Kinds: contract.NoCloseToOpen.Effects().Kinds, Errnos: []unix.Errno{unix.ESTALE}}
	must   = Terms{Level: report.Must}
	should = Terms{Level: report.Should, Tolerated: stale}
	info   = Terms{Level: report.Informative, Tolerated: stale}
	beyond = Terms{Level: report.Must, Tolerated: stale, Excuses: []contract.Departure{contract.CloseToOpen}}
	locks  = Terms{Level: report.Must, Tolerated: &Tolerance{Kinds: []report.Kind{report.LockNotHeld}}, Excuses: []contract.Departure{"local-flock"}}

	nfs = contract.Contract{SeveralClients: true, Documented: map[contract.Departure]string{contract.CloseToOpen: "nfs(5)", "local-flock": "nolock"}}
)

func saw(kind report.Kind, crossed Sync) Finding {
	return Finding{Kind: kind, Crossed: crossed, Clients: OtherClient}
}

func refused(errno unix.Errno) Finding { return OfError(&fs.PathError{Op: "open", Err: errno}) }

func TestJudge(t *testing.T) {
	expecting := func(model string) contract.Contract { c := nfs; c.Expect = model; return c }
	sharing := func(f Finding) Finding { f.SharedPage = true; return f }
	for _, c := range []struct {
		name    string
		finding Finding
		terms   Terms
		claims  contract.Contract
		want    report.Verdict
	}{
		{"a MUST", saw(report.OlderData, AfterWrite), must, nfs, report.Fail},
		{"a SHOULD", saw(report.OlderData, AfterWrite), should, contract.Contract{}, report.Deviation},
		{"an INFO", saw(report.OlderData, AfterWrite), info, contract.Contract{}, report.Info},
		{"a kind that is not listed", saw(report.StaleName, UnknownSync), should, contract.Contract{}, report.Fail},
		{"an errno that is listed", refused(unix.ESTALE), should, contract.Contract{}, report.Deviation},
		{"an errno that is not", refused(unix.EPERM), should, contract.Contract{}, report.Fail},
		{"a plain assertion beside a list", Finding{Kind: report.Unclassified}, beyond, nfs, report.Fail},
		{"a site's SHOULD with no list", Finding{Kind: report.Unclassified}, Terms{Level: report.Should}, contract.Contract{}, report.Deviation},
		{"a site's excuse with no list", Finding{Kind: report.Unclassified}, Terms{Level: report.Must, Excuses: beyond.Excuses}, nfs, report.Deviation},

		{"stale before a close", saw(report.OlderData, AfterSync), beyond, nfs, report.Deviation},
		{"stale with a writer still open", saw(report.OlderData, AfterSyncAndOpen), beyond, nfs, report.Deviation},
		{"short after sync and open", saw(report.ShortFile, AfterSyncAndOpen), beyond, nfs, report.Fail},
		{"stale after close and open", saw(report.OlderData, AfterCloseAndOpen), beyond, nfs, report.Fail},
		{"a shared page written back", sharing(saw(report.ZerosForData, AfterSyncAndDrop)), beyond, nfs, report.Deviation},
		{"a shared page explains no short file", sharing(saw(report.ShortFile, AfterSyncAndDrop)), beyond, nfs, report.Fail},
		{"stale on the writer's own client", Finding{Kind: report.OlderData, Clients: SameClient}, beyond, nfs, report.Fail},
		{"one client", saw(report.OlderData, AfterWrite), beyond, contract.Contract{Documented: nfs.Documented}, report.Fail},
		{"no claim", saw(report.OlderData, AfterWrite), beyond, contract.Contract{SeveralClients: true}, report.Fail},
		{"--expect close-to-open", saw(report.OlderData, AfterWrite), beyond, contract.Contract{Expect: "close-to-open"}, report.Deviation},
		{"--expect posix", saw(report.OlderData, AfterWrite), beyond, expecting("posix"), report.Fail},

		{"a trait", saw(report.LockNotHeld, UnknownSync), locks, nfs, report.Deviation},
		{"--expect posix drops a trait too", saw(report.LockNotHeld, UnknownSync), locks, expecting("posix"), report.Fail},
		{"what the trait cannot cause", saw(report.OlderData, AfterWrite), Terms{Level: report.Must, Excuses: locks.Excuses}, nfs, report.Fail},

		{"a full disk", refused(unix.ENOSPC), must, contract.Contract{}, report.Error},
		{"a read-only mount", refused(unix.EROFS), should, contract.Contract{}, report.Error},
		{"an error of ours", OfError(errors.New("bad view")), must, contract.Contract{}, report.Error},
		{"a write of nothing", OfError(io.ErrNoProgress), must, contract.Contract{}, report.Fail},
		{"no evidence", Finding{Kind: NoEvidence}, must, contract.Contract{}, report.Skip},
	} {
		if got := Judge(Outcome{Findings: []Finding{c.finding}}, c.terms, c.claims); got.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestNothingToleratesJunkLostDataSkippedDataOrEIO(t *testing.T) {
	for _, f := range []Finding{
		saw(report.Junk, DuringWrite), saw(report.SkippedData, AfterWrite), refused(unix.EIO),
		saw(report.ZerosForData, AfterCloseAndOpen), saw(report.ShortFile, AfterOutage), saw(report.OlderData, AfterSyncAndDrop),
	} {
		everything := &Tolerance{Kinds: []report.Kind{f.Kind}, Errnos: []unix.Errno{f.Errno}}
		for _, level := range []report.Level{report.Must, report.Should, report.Informative} {
			for _, tolerated := range []*Tolerance{nil, everything} {
				terms := Terms{level, tolerated, []contract.Departure{contract.CloseToOpen, "local-flock"}}
				if got := Judge(Outcome{Findings: []Finding{f}, Noted: true}, terms, nfs); got.Verdict != report.Fail {
					t.Errorf("%s under %+v: got %s", f.Stored(), terms, got.Verdict)
				}
			}
		}
	}
}

func TestTheGravestFindingDecides(t *testing.T) {
	findings := []Finding{saw(report.OlderData, AfterWrite), {Kind: Unmet}, saw(report.Junk, AfterWrite), refused(unix.EIO)}
	if got := Judge(Outcome{Findings: findings}, should, nfs); got.Verdict != report.Fail || got.Decisive != 2 {
		t.Errorf("got %+v, want a fail by finding 2", got)
	}
}

func TestWithNoFinding(t *testing.T) {
	for want, got := range map[report.Verdict]Ruling{
		report.Pass:  Judge(Outcome{Took: time.Second, Expected: time.Second}, must, nfs),
		report.Slow:  Judge(Outcome{Took: 2 * time.Second, Expected: time.Second}, must, nfs),
		report.Info:  Judge(Outcome{Noted: true}, info, nfs),
		report.Error: Judge(Outcome{}, info, nfs),
	} {
		if got.Verdict != want {
			t.Errorf("got %s, want %s", got.Verdict, want)
		}
	}
}

func TestCauses(t *testing.T) {
	short, gone := saw(report.ShortFile, AfterCloseAndOpen), refused(unix.ENOENT)
	got := map[string][]string{}
	causes := Causes([]report.Spec{{ID: "A", Finding: gone.Stored()}, {ID: "B", Finding: short.Stored()}, {ID: "C"}, {ID: "D", Finding: short.Stored()}})
	for _, cause := range causes {
		got[cause.Finding.String()] = cause.IDs
	}
	want := map[string][]string{"a short file after close and open, on another client": {"B", "D"}, "ENOENT from open": {"A"}}
	if !reflect.DeepEqual(got, want) || len(causes[0].IDs) != 2 {
		t.Errorf("got %v, want %v with the largest first", causes, want)
	}
}
