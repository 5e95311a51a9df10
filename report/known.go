package report

import (
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/words"
)

// ExitCode is what this result alone would make the run exit with.
func (s *Spec) ExitCode(strict bool) int {
	if s.Known != "" {
		return ExitOK
	}
	return s.Verdict.ExitCode(strict)
}

// UnexpectedPass reports whether a baseline expected trouble, and there was none.
func (s *Spec) UnexpectedPass() bool {
	return s.Known != "" && s.Verdict.Passed()
}

// KnownFailure reports whether it went wrong in a way that a baseline expected.
func (s *Spec) KnownFailure() bool {
	return s.Known != "" && !s.Verdict.Passed()
}

// Outcome reads as "2 results wrong, 1 known, 1 passed unexpectedly".
func (r *Run) Outcome() string {
	var wrong, known, unexpected int
	for _, cell := range r.Split() {
		for _, spec := range slices.Concat(cell.Specs, cell.AllProblems()) {
			switch {
			case spec.UnexpectedPass():
				unexpected++
			case spec.Known != "":
				known++
			case spec.ExitCode(cell.Strict) != ExitOK:
				wrong++
			}
		}
	}
	text := words.Count(wrong, "result") + " wrong"
	if wrong == 0 && known > 0 {
		text = "nothing new is wrong"
	} else if wrong == 0 {
		text = "nothing is wrong"
	}
	if known > 0 {
		text += fmt.Sprintf(", %d known", known)
	}
	if unexpected > 0 {
		text += fmt.Sprintf(", %d passed unexpectedly", unexpected)
	}
	return text
}
