package output

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/pfstest/pfstest/internal/words/redact"
	"github.com/pfstest/pfstest/report"
)

// Redacted returns the run itself or, if it holds a secret, a copy without that.
func Redacted(run *report.Run) *report.Run {
	whole, _ := json.Marshal(run) // What cannot be encoded is never written either.
	hidden := redact.JSON(whole)
	if bytes.Equal(hidden, whole) {
		return run
	}
	run = &report.Run{}
	_ = json.Unmarshal(hidden, run)
	return run
}

func redacted(files []File) []File {
	files = slices.Clone(files)
	for i, file := range files {
		switch filepath.Ext(file.Name) {
		case ".html": // A page must be made of a Redacted run, since its escapes hide a secret's form.
		case ".json":
			files[i].Data = redact.JSON(file.Data)
		default:
			files[i].Data = []byte(redact.Text(string(file.Data)))
		}
	}
	return files
}
