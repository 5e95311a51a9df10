package nightly

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/output/markdown"
	"github.com/pfstest/pfstest/internal/output/page"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/diff"
)

// ReportCommand is pfstest report.
func ReportCommand() *cobra.Command {
	format := "html"
	var out string
	cmd := &cobra.Command{
		Use:   "report [RESULTS...]",
		Short: "Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights",
		Long: `Make one page, or Markdown, JUnit or JSON, of a run, a matrix or many nights.
Each of RESULTS is a results.json, the folder of one, or a folder of such folders; the
default is pfstest-out. Shards of one night are merged. The page shows every night,
Markdown the last and what changed in it, and the other formats the last.`,
		Example: `  pfstest report nights --out index.html
  pfstest report pfstest-out --format markdown`,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" && format == "html" && term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("the page is HTML: add --out report.html, or --format markdown to read it here")
			}
			if len(args) == 0 {
				args = []string{settings.New().Out}
			}
			return writeReport(args, format, out)
		},
	}
	cmd.Flags().Var(settings.Choice(&format, "html", "markdown", "junit", "cdash", "json"), "format", "write a page, Markdown, JUnit for Jenkins or for CDash, or results.json")
	cmd.Flags().StringVar(&out, "out", "", "write to this `file` (default standard output)")
	return cmd
}

// writeReport writes a view of the results at these paths to a file, or to standard output for "".
func writeReport(results []string, format, file string) error {
	var text bytes.Buffer
	if err := render(&text, results, format); err != nil {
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
	if err := output.WriteFile(paths.Abs(here, file), text.Bytes()); err != nil {
		return fmt.Errorf("cannot write %q: %w", file, err)
	}
	return nil
}

func render(w io.Writer, results []string, format string) error {
	var html page.Page
	history, err := output.ReadNights(results, func(night *diff.Night) {
		if format == "html" {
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
	if history.Latest == nil || len(damage) > 0 && format != "html" && format != "markdown" {
		return errors.Join(damage...)
	}
	for _, err := range damage {
		fmt.Fprintln(os.Stderr, "warning: shown as unreadable:", err)
	}
	switch last := history.Latest.Run; format {
	case "markdown":
		return markdown.Write(w, history)
	case "junit":
		return last.WriteJUnit(w)
	case "cdash":
		return last.WriteCDash(w)
	case "json":
		return last.WriteJSON(w)
	}
	return html.Write(w, history)
}
