package output

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

func shard(t *testing.T, cell string, hour int) string {
	var text bytes.Buffer
	run := &report.Run{Cell: cell, Started: time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)}
	if err := report.Merge([]*report.Run{run}).WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// nightsOf gives each text a folder, and describes the nights that they make.
func nightsOf(t *testing.T, texts ...string) (got string) {
	all := t.TempDir()
	for i, text := range texts {
		folder := filepath.Join(all, fmt.Sprint(i))
		if err := os.Mkdir(folder, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, ResultsFile), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	_, err := ReadNights([]string{all}, func(night *diff.Night) {
		if got += "|"; night.Unreadable != nil {
			got += strings.TrimPrefix(night.Unreadable.Error(), all)[:26]
		}
		for _, cell := range night.Cells {
			got += fmt.Sprint(cell.Cell, cell.Started.Day())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestShardsMergeAndNightsDoNot(t *testing.T) {
	got := nightsOf(t, shard(t, "b", 24), shard(t, "a", 0), shard(t, "a", 0), shard(t, "b", 1), shard(t, "b", 25), shard(t, "a", 48))
	if want := "|a1b1|b2|b2|a3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADamagedNightKeepsItsPlace(t *testing.T) {
	sorted := `{"dir": "` + strings.Repeat("x", 5000) + `",` + shard(t, "a", 72)[1:]
	got := nightsOf(t, sorted, shard(t, "b", 1)[:200], shard(t, "a", 0), shard(t, "c", 2), shard(t, "a", 24), "", shard(t, "a", 48))
	if want := "|a1c1|/1/results.json: truncated|a2|/5/results.json: the file |a3|a4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), ResultsFile)
	if err := syscall.Mkfifo(fifo, 0o666); err != nil {
		t.Fatal(err)
	}
	huge := filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(os.WriteFile(huge, []byte("{"), 0o666), os.Truncate(huge, 1200<<20)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{fifo: "the file is empty", "/dev/zero": "not a pfstest result", huge: "larger than the limit of 128 MiB"} {
		if _, err := ReadResults(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, path := range []string{t.TempDir(), fifo + ".absent"} {
		if _, err := ReadNights([]string{path}, nil); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestANightWithAByteOrderMarkSortsByItsDate(t *testing.T) {
	if got, want := nightsOf(t, "\ufeff"+shard(t, "a", 48), shard(t, "a", 0)), "|a1|a3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
