// Package knownbugs matches what went wrong under an MPI library with the reports in its public tracker.
package knownbugs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/report"
)

// Bug is one upstream report.
type Bug struct {
	Report string // its address
	Text   string
	// Component is "ompio" or "romio". Many libraries carry a copy of ROMIO.
	Component string
	// Only names the one library that has the bug, where the others with that component do not.
	Only string
	// Since is the first release of Open MPI with the bug, if that is known.
	Since string
	// Fixed gives, for each library by name, the first release of each series that has the fix, oldest first.
	Fixed map[string][]string
	// Signs are the ways in which the bug shows. Each is features, parted by commas, that a finding must all have.
	Signs []string
}

// Match is a bug that a release has.
type Match struct {
	Bug
	// FirstWithout is the next release that has the fix, such as "Open MPI 4.1.8", or "" if none is known.
	FirstWithout string
}

// Lookup finds the bug that explains a finding. The features of a spec's finding are its
// id, its verdict and its kind. Those of a generated program's finding are its traits.
func Lookup(library report.Library, features ...string) (Match, bool) {
	name, version := identify(library.Version)
	shows := func(sign string) bool {
		return !slices.ContainsFunc(strings.Split(sign, ", "), func(needed string) bool { return !slices.Contains(features, needed) })
	}
	for _, bug := range table {
		if bug.Component != library.Component || cmp.Or(bug.Only, name) != name || !slices.ContainsFunc(bug.Signs, shows) || slices.Compare(version, numbers(bug.Since)) < 0 {
			continue
		}
		fixes := bug.Fixed[name]
		// The fix that counts is that of the release's own series, or else of the next series that has one.
		next := slices.IndexFunc(fixes, func(fix string) bool { return slices.Compare(numbers(fix)[:2], series(version)) >= 0 })
		switch {
		case len(fixes) == 0:
			return Match{Bug: bug}, true
		case next >= 0 && slices.Compare(version, numbers(fixes[next])) < 0:
			return Match{bug, name + " " + fixes[next]}, true
		}
	}
	return Match{}, false
}

// Fact says which bug a finding matches, or that it matches none.
func Fact(library report.Library, features ...string) report.Fact {
	match, found := Lookup(library, features...)
	text := "looks like " + match.Report + " (" + match.Text + "); "
	switch {
	case !found:
		text = "matches no report that pfstest knows of for " + library.Version
	case match.FirstWithout == "":
		text += "no release of this library is known to have a fix"
	default:
		text += "fixed in " + match.FirstWithout
	}
	return report.Fact{Label: "upstream", Text: text}
}

// identify splits "Open MPI v4.1.4rc1" into "Open MPI" and 4, 1, 4.
func identify(text string) (name string, version []int) {
	parts := regexp.MustCompile(`^(.*?) v?(\d+(?:\.\d+)+)`).FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	return parts[1], numbers(parts[2])
}

func numbers(version string) (parts []int) {
	for part := range strings.FieldsFuncSeq(version, func(c rune) bool { return c == '.' }) {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

func series(version []int) []int { return version[:min(len(version), 2)] }
