package output

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/report"
)

// ReadResults reads a results file, or the one in a folder. Its errors name the file.
// It redacts them, as an earlier release may have stored secrets.
func ReadResults(path string) (*report.Run, error) {
	run, err := ReadUnredacted(path)
	if err != nil {
		return nil, err
	}
	return Redacted(run), nil
}

// ReadUnredacted is ReadResults for a caller that runs the stored commands again, and so needs them intact.
func ReadUnredacted(path string) (*report.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = paths.Join(path, ResultsFile)
	}
	// Opening a FIFO that nobody writes to would otherwise wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return decodeResults(path, file)
}

// ReadTwo reads the two results that a command compares.
func ReadTwo(paths []string, read func(string) (*report.Run, error)) (first, second *report.Run, err error) {
	if first, err = read(paths[0]); err == nil {
		second, err = read(paths[1])
	}
	return first, second, err
}

func decodeResults(path string, file io.Reader) (*report.Run, error) {
	run, err := report.ReadJSON(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

// resultsIn lists the results files that a path stands for: itself, the one in
// it, or else those in the folders in it.
func resultsIn(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	own := paths.Join(path, ResultsFile)
	_, missing := os.Lstat(own)
	if missing == nil {
		return []string{own}, nil
	}
	entries, err := os.ReadDir(path)
	var found []string
	for _, entry := range entries {
		file := paths.Join(paths.Join(path, entry.Name()), ResultsFile)
		if _, err := os.Lstat(file); err == nil {
			found = append(found, file)
		}
	}
	if err == nil && found == nil {
		err = fmt.Errorf("%s holds no %s, and neither does any folder in it", path, ResultsFile)
	}
	return found, err
}
