package mpiprog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// A program that the model refuses would be skipped, and would then confirm nothing.
func TestOurSavedFindingsAreProgramsThatMPIAllows(t *testing.T) {
	paths, err := filepath.Glob("../../../../ci/findings/mpi/*.json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("%d saved programs, %v", len(paths), err)
	}
	for _, path := range paths {
		var saved struct{ Program Program }
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &saved)
		}
		if err == nil {
			_, err = saved.Program.Plan()
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
