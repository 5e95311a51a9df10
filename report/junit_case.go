package report

import (
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
)

// A test's text stays under the 100,000 characters that Jenkins keeps.
const (
	junitEvidenceLimit   = 48 << 10
	junitOutputLimit     = 48 << 10
	junitRankOutputLimit = 8 << 10
)

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    string       `xml:"time,attr"`
	Status  string       `xml:"status,attr,omitempty"` // for CDash only
	Failure *junitResult `xml:"failure"`
	Error   *junitResult `xml:"error"`
	Skipped *junitResult `xml:"skipped"`
	Out     *junitText   `xml:"system-out"`
	Err     *junitText   `xml:"system-err"`
}

type junitResult struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

type junitText struct {
	Text string `xml:",chardata"`
}

func (r *Run) junitCase(s *Spec) junitCase {
	c := junitCase{Name: strings.TrimSpace(s.ID + " " + s.Text), Class: "pfstest", Time: junitTime(s.Seconds)}
	if r.Cell != "" {
		// Jenkins splits a class name at its last dot, so the cell gets look-alikes.
		c.Class += "." + strings.ReplaceAll(r.Cell, ".", "\u2024")
	}
	result, wrong := s.junitResult(), s.Verdict.ExitCode(r.Strict) != ExitOK
	switch {
	case wrong && s.Known != "":
		result.Type, c.Skipped = "known", result
	case !s.Verdict.Checked():
		c.Skipped = result
	case wrong && (s.Verdict == Fail || s.Verdict == Deviation):
		c.Failure = result
	case wrong:
		c.Error = result
	case s.Verdict != Pass || s.Known != "" || len(s.Facts) > 0:
		c.Out = &junitText{result.Body}
	}
	if len(s.Output) > 0 {
		c.Err = &junitText{s.rankOutput()}
	}
	return c
}

// junitResult starts both message and body with the verdict, since some
// readers show only one of them, and most drop the type.
func (s *Spec) junitResult() *junitResult {
	kind := string(s.Verdict)
	if s.Verdict == Error {
		kind = "harness"
	}
	rest := *s
	rest.Summary, rest.Known = "", ""
	body := s.Headline() + "\n" + rest.Evidence()
	return &junitResult{kind, words.Cut(s.Headline(), 1000), capped(body, junitEvidenceLimit)}
}

// Headline is the verdict and the summary, and what a baseline makes of them.
func (s *Spec) Headline() string {
	line := string(s.Verdict)
	if s.Summary != "" {
		line += ": " + s.Summary
	}
	switch {
	case s.UnexpectedPass():
		return "unexpected " + line + " (the baseline says: " + s.Known + ")"
	case s.Known != "":
		return "known " + line + " (" + s.Known + ")"
	}
	return line
}

func (s *Spec) rankOutput() string {
	var out strings.Builder
	for i, o := range s.Output {
		if out.Len() > junitOutputLimit-junitRankOutputLimit {
			fmt.Fprintf(&out, "[cut: the output of %s more is in results.json]\n", words.Count(len(s.Output)-i, "rank"))
			break
		}
		if o.Rank < 0 { // a watched command's, already cut to its end
			if o.Dropped > 0 {
				fmt.Fprintf(&out, "[cut: the first %d bytes were past the cap, and not kept]\n", o.Dropped)
			}
			out.WriteString(o.Text)
			continue
		}
		fmt.Fprintf(&out, "rank %d:\n%s", o.Rank, words.Indent(capped(o.Text, junitRankOutputLimit)))
		if o.Dropped > 0 {
			fmt.Fprintf(&out, "[cut: %d bytes of rank %d's output were past the cap, and not kept]\n", o.Dropped, o.Rank)
		}
	}
	return out.String()
}

func capped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[cut: %d more bytes are in results.json]\n", text[:limit], len(text)-limit)
}
