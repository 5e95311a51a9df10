package released

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/history/pattern"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/triage"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/report"
)

// fieldsLost lists the values of one JSON or YAML document that another lacks. The other may have more.
func fieldsLost(t *testing.T, before, after []byte) []string {
	var was, is any
	e2e.Must(t, yaml.Unmarshal(before, &was))
	e2e.Must(t, yaml.Unmarshal(after, &is))
	return valuesLost("", was, is)
}

func valuesLost(path string, was, is any) (lost []string) {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for key, value := range was {
			lost = append(lost, valuesLost(path+"."+key, value, is[key])...)
		}
	case []any:
		is, _ := is.([]any)
		if len(is) != len(was) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(was), len(is))}
		}
		for i := range was {
			lost = append(lost, valuesLost(fmt.Sprintf("%s[%d]", path, i), was[i], is[i])...)
		}
	default:
		if was != is {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, was, is)}
		}
	}
	return lost
}

// reopen decodes JSON into a type and encodes it again.
func reopen[T any](t *testing.T, data []byte) []byte {
	var value T
	e2e.Must(t, json.Unmarshal(data, &value))
	again, err := json.Marshal(&value)
	e2e.Must(t, err)
	return again
}

func TestResultsOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, path := range r.matching(t, "results/*.json") {
			again := e2e.Run(t, "report", path, "--format=json").Expect(0).Output
			expectNone(t, path, fieldsLost(t, read(t, path), []byte(again)))
			e2e.Run(t, "report", path).Expect(0, "</html>")
		}
	})
}

func TestTheTablesOfTriageAndBenchOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		table, measured := read(t, r.stored(t, "triage.json")), read(t, r.stored(t, "bench.json"))
		expectNone(t, "triage.json", fieldsLost(t, table, reopen[triage.Table](t, table)))
		expectNone(t, "bench.json", fieldsLost(t, measured, reopen[task.Report](t, measured)))
	})
}

func TestTheGuardSeesARemovedJSONField(t *testing.T) {
	type withoutSeconds struct {
		report.Run
		Seconds *struct{} `json:"seconds,omitempty"`
	}
	before := read(t, latest.stored(t, "results/run.json"))
	var run withoutSeconds
	e2e.Must(t, json.Unmarshal(before, &run.Run))
	after, err := json.Marshal(run)
	e2e.Must(t, err)
	if lost := fieldsLost(t, before, after); len(lost) != 1 || !strings.HasPrefix(lost[0], ".seconds was ") {
		t.Errorf("got %q, want only .seconds", lost)
	}
}

func TestBaselinesOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, name := range []string{"baseline.yaml", "known.yaml"} {
			text := read(t, r.stored(t, name))
			known, err := baseline.Parse(name, text)
			e2e.Must(t, err)
			var again bytes.Buffer
			e2e.Must(t, known.Write(&again))
			expectNone(t, name, fieldsLost(t, text, again.Bytes()))
		}
	})
}

// A resumed matrix keeps a cell only if its name and the digest of all its settings are as they were.
func TestAMatrixFileMeansWhatItMeant(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		out, results := t.TempDir(), read(t, r.stored(t, "results/matrix.json"))
		e2e.Must(t, os.WriteFile(filepath.Join(out, "results.json"), results, 0o666))
		resumed := e2e.Command{Dir: r.stored(t, ""), Args: []string{"matrix", "matrix.yaml", "--resume", "--out", out}}.Start(t).Wait()
		if resumed.Expect(0, "5 cells", "1 passed unexpectedly"); strings.Count(resumed.Output, "kept from") != 5 {
			t.Errorf("want every cell kept:\n%s", resumed.Output)
		}
	})
}

// The folder has 20 MiB of patterned data, so it is stored as its names and checksums.
func TestADurabilityFolderStillVerifies(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		dir, data := t.TempDir(), make([]byte, 2097184)
		for _, words := range r.records(t, "durability.sha256") {
			sum, folder := words[0], filepath.Dir(words[1])
			key, err := strconv.ParseUint(strings.TrimPrefix(folder, "pfstest-durability-FLUSH-10-"), 16, 64)
			e2e.Must(t, err)
			pattern.Pattern{Key: key, Number: 2}.Fill(data, 0)
			if got := fmt.Sprintf("%x", sha256.Sum256(data)); got != sum {
				t.Fatalf("the pattern has changed: %s had the checksum %s, and has %s", words[1], sum, got)
			}
			e2e.Must(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
			if filepath.Base(words[1]) == "unflushed" {
				clear(data) // as a power cut may leave it
			}
			e2e.Must(t, os.WriteFile(filepath.Join(dir, words[1]), data, 0o600))
		}
		e2e.Run(t, "durability", "verify", dir, "--ranks=2").Expect(0).Spec("FLUSH-10", report.Pass, report.Slow)
	})
}
