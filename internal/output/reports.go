package output

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/output/terminal"
	"github.com/pfstest/pfstest/report"
)

// ResultsFile is the name of the file that holds a run.
const ResultsFile = "results.json"

const junitFile = "junit.xml"

// Reproducers is the folder, in the output folder, of C files and saved programs.
const Reproducers = "reproducers"

// Variants has those of the findings that are reported under another.
const Variants = Reproducers + "/variants"

// AnswerLimit is the longest that the mount of one of the user's files is given to answer.
const AnswerLimit = 10 * time.Second

// Destination says where a command's reports go.
type Destination struct {
	Path  string        // of the folder, absolute
	Limit time.Duration // the folder is given up on if one call takes longer
	CDash bool          // the dialect of junit.xml
}

// File is a report other than results.json and junit.xml, by its path in the folder.
type File struct {
	Name string
	Data []byte
}

// Reports is a command's output folder. A dead mount under it cannot block the command:
// if the folder stops working, the reports move to a local one, and Path says where.
type Reports struct {
	Destination
	view      *terminal.View
	writer    *writer
	fallbacks []string
	written   bool
}

// Open saves the first, unfinished results, so that an earlier run's reports
// cannot be taken for this one's. After it succeeds, Close must be called.
func Open(to Destination, view *terminal.View, first *report.Run) (*Reports, error) {
	opened = true
	writer, err := startWriter(to.Limit)
	if err != nil {
		return nil, err
	}
	name := "pfstest-out-" + rand.Text()[:8]
	// The temporary folder may be on the dead mount too, so memory is the last resort.
	fallbacks := []string{filepath.Join(os.TempDir(), name), filepath.Join("/dev/shm", name)}
	r := &Reports{Destination: to, view: view, writer: writer, fallbacks: fallbacks}
	if err := r.save(first, nil); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Update saves the results so far, and any other files. It prints why if it cannot.
func (r *Reports) Update(run *report.Run, others ...File) (saved bool) {
	if len(run.Cells) == 0 && !run.Started.IsZero() { // a matrix takes the sum of its cells
		run.Seconds = time.Since(run.Started).Seconds()
	}
	err := r.save(run, others)
	if err != nil {
		r.view.Line("%v", err)
	}
	return err == nil
}

// Close ends the process that writes.
func (r *Reports) Close() { r.writer.Close() }

func (r *Reports) save(run *report.Run, others []File) error {
	files, err := r.encode(run)
	if err != nil {
		return err
	}
	return r.store(append(files, redacted(others)...))
}

func (d Destination) encode(run *report.Run) ([]File, error) {
	run = Redacted(run)
	writeJUnit := run.WriteJUnit
	if d.CDash {
		writeJUnit = run.WriteCDash
	}
	var results, junit bytes.Buffer
	if err := errors.Join(run.WriteJSON(&results), writeJUnit(&junit)); err != nil {
		return nil, err
	}
	return []File{{ResultsFile, results.Bytes()}, {junitFile, junit.Bytes()}}, nil
}

// Add saves other files.
func (r *Reports) Add(files ...File) error { return r.store(redacted(files)) }

// store writes each file atomically. A folder that refuses the very first write is
// the user's mistake, and an error. After that, results must not be lost.
func (r *Reports) store(files []File) error {
	for {
		err := r.write(files)
		if errors.Is(err, errDied) && r.restartWriter() == nil { // That is no fault of the folder.
			err = r.write(files)
		}
		if err == nil {
			r.written = true
			return nil
		}
		err = fmt.Errorf("cannot write to the output folder %q: %w", r.Path, err)
		if len(r.fallbacks) == 0 || !r.written && !errors.Is(err, errNoAnswer) {
			return err
		}
		if startErr := r.restartWriter(); startErr != nil {
			return errors.Join(err, startErr)
		}
		r.Path, r.fallbacks, r.written = r.fallbacks[0], r.fallbacks[1:], true
		r.view.Line("%v; the reports go to %s", err, r.Path)
	}
}

// Remove removes files that were saved. It ignores errors, since a file that stays is merely out of date.
func (r *Reports) Remove(files ...File) {
	for _, file := range files {
		_, _ = r.writer.call(request{Path: paths.Join(r.Path, file.Name), Op: remove})
	}
}

func (r *Reports) restartWriter() error {
	next, err := startWriter(r.Limit)
	if err == nil {
		r.writer.Close()
		r.writer = next
	}
	return err
}

func (r *Reports) write(files []File) error {
	for _, file := range files {
		if err := r.writer.Write(paths.Join(r.Path, file.Name), file.Data); err != nil {
			return err
		}
	}
	return nil
}
