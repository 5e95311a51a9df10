package output

import (
	"cmp"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

// nightLength is how far apart the shards of one night may start.
const nightLength = 12 * time.Hour

// ReadNights reads the results at these paths into a history, oldest first, and
// hands over each night as it is added. Runs that started close together and share
// no cell are one night, as the shards of a matrix are. Among several, a run that
// is not a matrix is a cell named for its folder. A run given twice counts once.
// A damaged file is an unreadable night, and a path that does not exist an error.
func ReadNights(paths []string, each func(*diff.Night)) (*diff.History, error) {
	files, err := inOrder(paths)
	if err != nil {
		return nil, err
	}
	history := &diff.History{}
	var tonight shards
	var damaged []*storedFile // added after the night, so that they do not split its shards in two
	finish := func() {
		if len(tonight.cells) > 0 {
			whole := report.Merge(tonight.cells)
			whole.Started = cmp.Or(whole.Started, tonight.started) // if no cell had begun
			each(history.Add(whole))
		}
		for _, file := range damaged {
			each(history.AddUnreadable(file.started, file.err))
		}
		tonight, damaged = shards{}, nil
	}
	for _, file := range files {
		switch run := file.take(); {
		case run == nil:
			damaged = append(damaged, file)
		case len(files) == 1:
			each(history.Add(run))
		default:
			cells := named(run)
			if tonight.holds(cells) {
				continue
			}
			if !tonight.admits(run.Started, cells) {
				finish()
			}
			tonight.add(run.Started, cells)
		}
	}
	finish()
	return history, nil
}

type storedFile struct {
	path    string
	started time.Time // zero if the file does not say
	place   time.Time // where it sorts: started, or else the place of the file before it
	// These are set once the file has been read.
	run *report.Run
	err error
}

// inOrder sorts files by when their runs started. One that does not say stays behind the one listed before it.
func inOrder(paths []string) (files []*storedFile, err error) {
	var place time.Time
	for _, path := range paths {
		found, err := resultsIn(path)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			file := &storedFile{path: path}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				file.started = startOf(path)
			} else if file.run, file.err = ReadResults(path); file.err == nil { // A pipe can be read only once.
				file.started = file.run.Started
			}
			if !file.started.IsZero() {
				place = file.started
			}
			file.place, files = place, append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b *storedFile) int { return a.place.Compare(b.place) })
	return files, nil
}

// take returns the file's run, or nil, and does not keep it.
func (f *storedFile) take() (run *report.Run) {
	if run, f.run = f.run, nil; run == nil && f.err == nil {
		run, f.err = ReadResults(f.path)
	}
	return run
}

// startedField matches the key "started" of a run, ahead of any nested value that might have its own.
var startedField = regexp.MustCompile(`^[^{\[]*\{[^{\[]*"started"\s*:\s*"([^"]*)"`)

// startOf finds when a run started. As pfstest writes it, that is in a file's
// first lines, which even a truncated one has.
func startOf(path string) (started time.Time) {
	const headLength = 4 << 10
	file, err := os.Open(path)
	if err != nil {
		return started
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, headLength)) // The full read reports any error.
	if match := startedField.FindSubmatch(head); match != nil && started.UnmarshalText(match[1]) == nil {
		return started
	}
	if run, err := ReadResults(path); err == nil { // Another tool has sorted its keys.
		return run.Started
	}
	return time.Time{}
}

func named(run *report.Run) []*report.Run {
	if len(run.Cells) > 0 {
		return run.Split()
	}
	run.Cell = cmp.Or(run.Cell, run.Dir, "run")
	return []*report.Run{run}
}

// shards are the cells of one night, so far.
type shards struct {
	started time.Time
	cells   []*report.Run
	byName  map[string]*report.Run
}

// holds reports whether these very runs have all been added.
func (s *shards) holds(cells []*report.Run) bool {
	for _, cell := range cells {
		had := s.byName[cell.Cell]
		if had == nil || !had.Started.Equal(cell.Started) || had.Tally() != cell.Tally() {
			return false
		}
	}
	return slices.ContainsFunc(cells, func(cell *report.Run) bool { return !cell.Started.IsZero() })
}

func (s *shards) admits(started time.Time, cells []*report.Run) bool {
	return len(s.cells) > 0 && started.Sub(s.started) < nightLength &&
		!slices.ContainsFunc(cells, func(cell *report.Run) bool { return s.byName[cell.Cell] != nil })
}

func (s *shards) add(started time.Time, cells []*report.Run) {
	if len(s.cells) == 0 {
		s.started, s.byName = started, map[string]*report.Run{}
	}
	for _, cell := range cells {
		s.cells, s.byName[cell.Cell] = append(s.cells, cell), cell
	}
}
