package nightly

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/markdown"
	"github.com/pfstest/pfstest/internal/output/page"
	"github.com/pfstest/pfstest/internal/verdict/diff"
)

// Format is a view of stored results.
type Format string

// The formats.
const (
	HTML     Format = "html"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
	CDash    Format = "cdash"
	JSON     Format = "json"
)

// Formats lists them all.
var Formats = []Format{HTML, Markdown, JUnit, CDash, JSON}

// Report writes a view of the results at these paths to a file, or to standard output for "".
func Report(results []string, format Format, file string) error {
	var text bytes.Buffer
	if err := format.write(&text, results); err != nil {
		return err
	}
	if file == "" {
		_, err := text.WriteTo(os.Stdout)
		return err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out takes a file's name, and %q is not a plain file", file)
	}
	here, err := unix.Getwd()
	if err != nil {
		return err
	}
	writer, err := output.StartWriter(output.AnswerLimit)
	if err != nil {
		return err
	}
	defer writer.Close()
	if err := writer.Write(paths.Abs(here, file), text.Bytes()); err != nil {
		return fmt.Errorf("cannot write %q: %w", file, err)
	}
	return nil
}

func (f Format) write(w io.Writer, results []string) error {
	var html page.Page
	history, err := output.ReadNights(results, func(night *diff.Night) {
		if f == HTML {
			html.Add(night)
		}
	})
	if err != nil {
		return err
	}
	var damage []error
	for _, night := range history.Unreadable {
		damage = append(damage, night.Unreadable)
	}
	// The other formats have no way to say that a night or a shard is missing.
	if history.Latest == nil || len(damage) > 0 && f != HTML && f != Markdown {
		return errors.Join(damage...)
	}
	for _, err := range damage {
		fmt.Fprintln(os.Stderr, "warning: shown as unreadable:", err)
	}
	switch last := history.Latest.Run; f {
	case Markdown:
		return markdown.Write(w, history)
	case JUnit:
		return last.WriteJUnit(w)
	case CDash:
		return last.WriteCDash(w)
	case JSON:
		return last.WriteJSON(w)
	}
	return html.Write(w, history)
}
