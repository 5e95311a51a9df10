package servers

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

func TestNamesTheOSTThatHoldsTheRange(t *testing.T) {
	const mib = 1 << 20
	dir := faulttest.Lustre(t, faultfs.LustreOSTDown).Dir()
	path := filepath.Join(dir, "data")
	d, err := drivers.For(dir)
	if err == nil {
		_, err = d.Create(path, 0o600, drivers.Request{StripeSize: mib, StripeCount: 4, StartIndex: new(3)})
	}
	if err != nil {
		t.Fatal(err)
	}
	const silent = "does not answer (input/output error)"
	for span, want := range map[[2]int64]string{
		{6 * mib, mib}: "that range is on OST 1, which " + silent,
		{0, 10}:        "that range is on OST 3, which answers",
		{0, 0}:         "that file is on OST 1, which " + silent + ", and on OSTs [0 2 3], which answer",
	} {
		got := known.Find(drivers.Lustre).AskServers(Stuck{Dir: dir, File: path, Offset: span[0], Length: span[1]})
		if len(got.Holders) == 0 || (span[1] == 0) != (len(got.Holders) == 4) {
			t.Errorf("%v is held by %v", span, got.Holders)
		}
		if want := (Report{Layout: want, Holders: got.Holders, Down: []string{"OST 1 " + silent}}); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	queued := Stuck{Dir: dir, File: path, Length: 10, Others: []Range{{Offset: mib, Length: 10}, {Offset: 6 * mib, Length: mib}}}
	if got := known.Find(drivers.Lustre).AskServers(queued).Layout; !strings.HasSuffix(got, "another stuck rank's range is on OST 1, which "+silent) {
		t.Errorf("behind another rank: got %q", got)
	}
}

func TestALocalFilesystemHasNothingToSay(t *testing.T) {
	if got := Driver(nil, drivers.Auto, "/proc"); got != "" {
		t.Errorf("got %+v", got)
	}
}

func TestCarriesGPFSWaiters(t *testing.T) {
	testenv.WorkingGPFS().Install(t)
	if got := known.Find(drivers.GPFS).AskServers(Stuck{}); len(got.Waiters) != 1 || !strings.HasPrefix(got.Waiters[0], "Waiting 31.0 sec") {
		t.Errorf("got %+v", got)
	}
}

func TestEAGAINFromAnOSTIsNoGapInTheIndices(t *testing.T) {
	got := known.Find(drivers.Lustre).AskServers(Stuck{Dir: faulttest.Lustre(t, faultfs.LustreOSTReconnecting).Dir()})
	if want := []string{"OST 1 does not answer (resource temporarily unavailable)"}; !reflect.DeepEqual(got.Down, want) {
		t.Errorf("got %q, want %q", got.Down, want)
	}
}
