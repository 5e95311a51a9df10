package released

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

// openSaved decodes a saved program, and checks that no field of it is lost.
func openSaved[P any](t *testing.T, path string) (name string, p P) {
	var saved struct {
		Name    string
		Program json.RawMessage
	}
	e2e.Must(t, json.Unmarshal(read(t, path), &saved))
	e2e.Must(t, json.Unmarshal(saved.Program, &p))
	expectNone(t, path, fieldsLost(t, saved.Program, reopen[P](t, saved.Program)))
	return saved.Name, p
}

func TestASavedProgramStillShowsItsFault(t *testing.T) {
	for _, path := range latest.matching(t, "programs/*.json") {
		fault := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(fault, func(t *testing.T) {
			name, _ := openSaved[program.Program](t, path)
			fs := faulttest.With(t)
			replay := []string{"explore", fs.Clients[0], "--peer-dir", fs.Clients[1], "--ranks=4", "--replay", path}
			e2e.Run(t, replay...).Expect(0).Spec(name, report.Pass)
			e2e.Must(t, fs.Set(faulttest.Named(t, fault)))
			e2e.Run(t, replay...).Expect(1).Spec(name, report.Fail)
		})
	}
}

func TestSavedMPIProgramsOpenWhole(t *testing.T) {
	for _, path := range latest.matching(t, "programs/mpi/*.json") {
		_, p := openSaved[mpiprog.Program](t, path)
		if _, err := p.Plan(); err != nil {
			t.Errorf("%s is no longer valid: %v", path, err)
		}
	}
}
