package knownbugs

import (
	"slices"
	"strings"
)

// versions has those of the releases that are of one's library and component.
func versions(releases []string, like string) (all [][]int) {
	name, _, component := split(like)
	for _, other := range releases {
		if n, version, c := split(other); n == name && c == component {
			all = append(all, version)
		}
	}
	return all
}

// split parts "MPICH 4.0.2 romio" into "MPICH", 4 0 2 and "romio".
func split(release string) (name string, version []int, component string) {
	name, version = identify(release)
	_, component, _ = strings.Cut(strings.TrimPrefix(release, name+" "), " ")
	return name, version, component
}

// steady reports that no release was both wrong and right, so that a right run is no luck.
func (e *Entry) steady() bool {
	return !slices.ContainsFunc(e.Right, func(release string) bool { return slices.Contains(e.Wrong, release) })
}

// firstWithout is the oldest recorded release that was right, after all that were wrong.
func (e *Entry) firstWithout(release string) (first string) {
	name, _, component := split(release)
	lastWrong, best := slices.MaxFunc(versions(e.Wrong, release), slices.Compare), []int(nil)
	for _, other := range e.Right {
		if n, version, c := split(other); n == name && c == component && e.steady() && slices.Compare(version, lastWrong) > 0 && (best == nil || slices.Compare(version, best) < 0) {
			best, first = version, strings.TrimSuffix(other, " "+c)
		}
	}
	return first
}

func (e *Entry) avoidedBy(release string) (variables []string) {
	name, version, component := split(release)
	for _, other := range e.Right {
		n, v, c := split(other)
		if _, set, has := strings.Cut(other, release+with); has && e.steady() {
			variables = append(variables, set)
		} else if choice := map[string]string{"ompio": "OMPI_MCA_io=ompio", "romio": "OMPI_MCA_io=^ompio"}[c]; n == name && slices.Equal(v, version) && c != component && choice != "" && e.steady() {
			variables = append(variables, choice)
		}
	}
	return variables
}
