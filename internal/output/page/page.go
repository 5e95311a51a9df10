// Package page writes results as one HTML file that needs no network.
package page

import (
	"embed"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/pfstest/pfstest/internal/output/markdown"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

//go:embed assets
var assets embed.FS

// scripts are in the order in which they run.
var scripts = []string{
	"model.js", "dom.js", "address.js", "figures.js", "detail.js", "header.js", "findings.js",
	"panels.js", "panels/*.js", "filter.js", "grid.js", "main.js",
}

// WriteRun writes the page of one run or matrix.
func WriteRun(w io.Writer, run *report.Run) error {
	var page Page
	var history diff.History
	page.Add(history.Add(run))
	return page.Write(w, &history)
}

// Write writes the page, which opens on the last night. The history is that of the nights that were added.
func (p *Page) Write(w io.Writer, history *diff.History) error {
	html, err := template.ParseFS(assets, "assets/page.html")
	if err != nil {
		return err
	}
	// For viewers that run no scripts, as Jenkins by default.
	var plain strings.Builder
	if err := markdown.Write(&plain, history); err != nil {
		return err
	}
	data, err := json.Marshal(p.finish()) // which escapes "<", so that no text can end the script
	if err != nil {
		return err
	}
	return html.Execute(w, map[string]any{
		"Title":  markdown.Headline(history),
		"Plain":  plain.String(),
		"Data":   template.JS(data),
		"Style":  template.CSS(joined("page.css", "panels/*.css")),
		"Script": template.JS(joined(scripts...)),
	})
}

func joined(patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(assets, "assets/"+pattern)
		for _, name := range names {
			text, _ := assets.ReadFile(name) // it is compiled in
			all.Write(text)
		}
	}
	return all.String()
}
