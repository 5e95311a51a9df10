package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/report"
)

// WriteFile replaces a file through a child process. The path must be absolute.
func WriteFile(path string, data []byte) error {
	return withWriter(AnswerLimit, func(w *writer) error { return w.Write(path, data) })
}

// ReadFile reads a small file through a child process. The path must be absolute.
func ReadFile(path string, limit time.Duration) (data []byte, err error) {
	err = withWriter(limit, func(w *writer) error {
		data, err = io.ReadAll(io.LimitReader(&remoteFile{writer: w, path: path}, chunk+1))
		return err
	})
	if len(data) > chunk {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	return data, err
}

// Read hands a file of any size to a function, through a child process.
func Read(path string, use func(io.Reader) error) error {
	return withWriter(AnswerLimit, func(w *writer) error { return use(&remoteFile{writer: w, path: path}) })
}

// List gives the names in a folder, in order, through a child process. The error is fs.ErrNotExist if the path is no folder.
func List(folder string) (names []string, err error) {
	err = withWriter(AnswerLimit, func(w *writer) error {
		data, err := w.call(request{Path: folder, Op: list})
		names = strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
		return err
	})
	return names, err
}

// ReadBaseline reads a baseline file. The path "" gives the empty baseline.
func ReadBaseline(path string) (baseline.Baseline, error) {
	if path == "" {
		return nil, nil
	}
	text, err := ReadFile(path, 3*AnswerLimit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline %q: %w", path, err)
	}
	return baseline.Parse(path, text)
}

// ReadEarlierResults reads the results in an output folder through a child process. It returns nil if there are none.
func ReadEarlierResults(folder string) (run *report.Run, err error) {
	path := paths.Join(folder, ResultsFile)
	err = Read(path, func(file io.Reader) error {
		run, err = decodeResults(path, file)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return run, err
}

// remoteFile reads one file through a writer.
type remoteFile struct {
	writer *writer
	path   string
	chunk  []byte
}

func (f *remoteFile) Read(p []byte) (n int, err error) {
	if len(f.chunk) == 0 {
		if f.chunk, err = f.writer.call(request{Path: f.path, Op: read}); len(f.chunk) == 0 {
			return 0, cmp.Or(err, io.EOF)
		}
	}
	n = copy(p, f.chunk)
	f.chunk = f.chunk[n:]
	return n, nil
}
