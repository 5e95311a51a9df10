// Package knownbugs matches what went wrong under a library with the reports in its public tracker, and with what its stock release does.
package knownbugs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// Bug is one upstream report.
type Bug struct {
	Report string // its address
	Text   string
	// Engine is the one that shows it, unless that is "mpi".
	Engine string
	// Component is "ompio" or "romio", or "" for a bug of the library above MPI. Many libraries carry a copy of ROMIO.
	Component string
	// Only names the one library that has the bug, where the others with that component do not.
	Only string
	// Since is the first release of Open MPI, or of the library above MPI, with the bug, if that is known.
	Since string
	// Fixed gives, for each library by name, the first release of each series that has the fix, oldest first.
	Fixed map[string][]string
	// Avoid has variables that keep it away, where luck could make a record say so too.
	Avoid []string
	// Specs gives the signatures with which the bug shows, by the spec's id. Each need only begin the result's.
	Specs map[string][]string
	// Programs are the ways in which generated programs show it: a symptom, and traits that they must all have.
	// One that ends in "?" they may have, and one that begins with "!" they must lack. They must have no other of
	// the features that choose a path through a library.
	Programs []string
}

// Match is a bug that a release has.
type Match struct {
	Bug
	// FirstWithout is the next release that has the fix, such as "Open MPI 4.1.8", or "" if none is known.
	FirstWithout string
}

// FixedIn words the releases that have the fix for a report, or is "".
func FixedIn(address string) string {
	var fixes []string
	for _, bug := range table {
		for name, releases := range bug.Fixed {
			if bug.Report == address {
				fixes = append(fixes, name+" "+strings.Join(releases, ", "))
			}
		}
	}
	return strings.Join(slices.Sorted(slices.Values(fixes)), ", ")
}

// paths are the traits that take a call through other code of a library. Shrinking leaves one only if the fault needs it.
var paths = strings.Fields("collective nonblocking split shared atomic external32 io-error huge large-calls large-types free-early serial-write filtered")

// Cite adds to a result under a library which report it matches, and how it stands to the stock release.
// Steady says that the fault shows too often for clean controls to be luck.
func Cite(result *report.Spec, steady bool, library report.Library) {
	layer := blame.Of(result)
	match, found := lookup(library, func(bug Bug) bool { return bug.shows(result, library) })
	result.Stock = stock().compare(result, library, map[bool]*Match{true: &match}[found])
	switch suspect := layer.IsLibrary() || layer == blame.Together || layer == blame.Undecided && steady; {
	case !suspect:
	case found && match.FirstWithout == "":
		result.Add("upstream", "looks like %s (%s); no release of this library is known to have a fix", match.Report, match.Text)
	case found:
		result.Add("upstream", "looks like %s (%s); fixed in %s", match.Report, match.Text, match.FirstWithout)
	case result.Verdict != report.Deviation && (result.Stock == nil || result.Stock.Standing != report.AsInStock && !result.Stock.MayBeStock): // Or pfstest knows the fault, if not its report.
		result.Add("upstream", "matches no report that pfstest knows of for %s", cmp.Or(library.Above(), library.Version))
	}
	if result.Stock != nil {
		result.Add("build", "%s", result.Stock)
	}
}

func (bug Bug) shows(result *report.Spec, library report.Library) bool {
	if cmp.Or(bug.Engine, "mpi") != engineOf(library) { // Each engine makes other calls.
		return false
	} else if result.Generated == nil {
		return slices.ContainsFunc(bug.Specs[result.ID], func(start string) bool { return strings.HasPrefix(result.Signature, start) })
	}
	has := append([]string{result.Generated.Symptom}, result.Generated.Traits...)
	return slices.ContainsFunc(bug.Programs, func(sign string) bool {
		listed := strings.Fields(sign)
		differs := func(feature string) bool {
			name, barred := strings.CutPrefix(feature, "!")
			return !strings.HasSuffix(feature, "?") && slices.Contains(has, name) == barred
		}
		strays := func(path string) bool {
			return slices.Contains(has, path) && !slices.Contains(listed, path) && !slices.Contains(listed, path+"?")
		}
		return !slices.ContainsFunc(listed, differs) && !slices.ContainsFunc(paths, strays)
	})
}

func lookup(library report.Library, shows func(Bug) bool) (Match, bool) {
	mpi, mpiVersion := identify(library.Version)
	above, aboveVersion := identify(library.Above())
	for _, bug := range table {
		name, version := mpi, mpiVersion
		if bug.Component == "" {
			name, version = above, aboveVersion
		}
		if cmp.Or(bug.Component, library.Component) != library.Component || cmp.Or(bug.Only, name) != name || !shows(bug) || slices.Compare(version, numbers(bug.Since)) < 0 {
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
