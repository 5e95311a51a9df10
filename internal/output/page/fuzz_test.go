package page

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

// Whatever is read as results, every view can show, and none as better than it is.
func FuzzViewsOfResults(f *testing.F) {
	f.Add([]byte(`{"format":1,"complete":true,"mount":{},"specs":[{"id":"CONS-01","verdict":"fail","soak":{"groups":[{"first":{"verdict":"hang"}}]}}]}`))
	f.Add([]byte(encode(told("H F")[0])))
	f.Add([]byte(`{"format":1,"health":{"nodes":[{}]},"blame":[{}],"left_out":[{}],"specs":[{"id":"B","verdict":"info","bandwidth":{"write_mib_s":1}}]}`))
	before := told(". F")[0]
	f.Fuzz(func(t *testing.T, text []byte) {
		run, err := report.ReadJSON(bytes.NewReader(text))
		if err != nil {
			return
		}
		page, history := historyOf([]*report.Run{before, run})
		check(t, errors.Join(page.Write(io.Discard, history), run.WriteJUnit(io.Discard), run.WriteCDash(io.Discard),
			diff.Compare(run, before).Write(io.Discard), baseline.From(run).Write(io.Discard)))
		if len(history.Latest.Wrong) == 0 && run.Judge() != report.ExitOK {
			t.Fatalf("the exit code is %d, and the page says: %s", run.Judge(), history.Latest.Headline())
		}
	})
}
