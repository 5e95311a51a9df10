package knownbugs

import (
	"bytes"
	"cmp"
	_ "embed" // the record
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

//go:embed stock.jsonl
var recorded []byte

// Record is what stock releases have been seen to do. Its text has one entry in each line.
type Record []*Entry

// Entry is one fault: a spec with a signature, or a symptom with the traits of a shrunk program.
// With neither it lists, as Right, the releases on which the engine's specs or its programs have been recorded.
type Entry struct {
	Engine    string   `json:"engine"`
	Of        string   `json:"of,omitempty"` // bySpecs or byPrograms, in such a list
	Spec      string   `json:"spec,omitempty"`
	Signature string   `json:"signature,omitempty"`
	Symptom   string   `json:"symptom,omitempty"`
	Traits    []string `json:"traits,omitempty"`
	Steps     int      `json:"steps,omitempty"` // of the shortest program
	// Wrong and Right list releases, as in "MPICH 4.0.2 romio". One that is right with some variables set has them after " with ".
	Wrong []string `json:"wrong,omitempty"`
	Right []string `json:"right,omitempty"`
}

const (
	bySpecs, byPrograms = "specs", "programs"
	with                = " with "
	leastSeconds        = 200
)

var stock = sync.OnceValue(func() Record {
	r, err := ParseRecord(recorded)
	if err != nil {
		panic(err) // it is a constant
	}
	return r
})

// ParseRecord reads a record's text.
func ParseRecord(text []byte) (r Record, err error) {
	for lines := json.NewDecoder(bytes.NewReader(text)); lines.More() && err == nil; {
		r = append(r, &Entry{})
		err = lines.Decode(r[len(r)-1])
	}
	return r, err
}

// Text is the record in a fixed order.
func (r Record) Text() []byte {
	var lines []string
	for _, e := range r {
		line, _ := json.Marshal(e) // it is plain data
		lines = append(lines, string(line)+"\n")
	}
	return []byte(strings.Join(slices.Sorted(slices.Values(lines)), ""))
}

func engineOf(library report.Library) string { return cmp.Or(string(blame.Top(library)), "mpi") }

// releases names those that a fault of a layer could belong to, the topmost first.
func releases(library report.Library, layer blame.Layer) []string {
	name, version := identify(library.Version)
	mpi := strings.TrimSpace(fmt.Sprint(name, " ", strings.ReplaceAll(strings.Trim(fmt.Sprint(version), "[]"), " ", "."), " ", library.Component))
	switch {
	case library.Above() == "" || layer == blame.Library:
		return []string{mpi}
	case layer == blame.Top(library):
		return []string{library.Above()}
	}
	return []string{library.Above(), mpi}
}

// entry finds one, or adds it.
func (r *Record) entry(like Entry) *Entry {
	i := slices.IndexFunc(*r, func(e *Entry) bool {
		return e.Engine == like.Engine && e.Of == like.Of && e.Spec == like.Spec && e.Signature == like.Signature && e.Symptom == like.Symptom && slices.Equal(e.Traits, like.Traits)
	})
	if i < 0 {
		*r, i = append(*r, &like), len(*r)
	}
	return (*r)[i]
}

func note(list *[]string, releases ...string) {
	*list = slices.Compact(slices.Sorted(slices.Values(append(*list, releases...))))
}

// Add takes in runs on stock releases and a sound filesystem: of specs, of explore, or of explore with --replay.
func (r *Record) Add(runs []*report.Run) {
	named := map[[2]string][]*Entry{} // by the engine and the id of a result
	for _, run := range runs {
		if variables(run) != "" { // What is wrong only then is not the stock release's way.
			continue
		}
		for i := range run.Specs {
			key := [2]string{engineOf(*run.Library), run.Specs[i].ID}
			named[key] = append(named[key], r.addWrong(run, &run.Specs[i])...)
		}
	}
	for _, e := range *r {
		if e.Spec != "" {
			named[[2]string{e.Engine, e.Spec}] = append(named[[2]string{e.Engine, e.Spec}], e)
		}
	}
	for _, run := range runs {
		engine, here := engineOf(*run.Library), releases(*run.Library, blame.Undecided)
		for _, result := range run.Specs {
			for _, e := range named[[2]string{engine, result.ID}] {
				for _, release := range here {
					if result.Verdict.Passed() && sameLibrary(e.Wrong, release) {
						note(&e.Right, strings.TrimSuffix(release+with+variables(run), with))
					}
				}
			}
		}
		// A replay, a few specs or a short exploration would leave most of a release's faults to be called new.
		explored := slices.ContainsFunc(run.Specs, func(s report.Spec) bool { return s.ID == "EXPLORE" && s.Seconds >= leastSeconds })
		if all := run.Settings["focus"] == "" && slices.ContainsFunc(run.Specs, func(s report.Spec) bool { return s.Source != "" }); variables(run) == "" && (explored || all) {
			note(&r.entry(Entry{Engine: engine, Of: map[bool]string{true: byPrograms, false: bySpecs}[explored]}).Right, here...)
		}
	}
}

func sameLibrary(releases []string, release string) bool {
	name, _ := identify(release)
	return slices.ContainsFunc(releases, func(other string) bool { return strings.HasPrefix(other, name+" ") })
}

func (r *Record) addWrong(run *report.Run, result *report.Spec) (added []*Entry) {
	engine, layer := engineOf(*run.Library), blame.Of(result)
	switch g := result.Generated; {
	case !layer.IsLibrary() && layer != blame.Undecided:
	case g != nil:
		for i, each := range append([]report.Generated{*g}, g.Variants...) {
			if !each.Shrunk {
				continue
			}
			e := r.entry(Entry{Engine: engine, Symptom: each.Symptom, Traits: each.Traits, Steps: each.Steps})
			if e.Steps = min(e.Steps, each.Steps); i == 0 {
				added = append(added, e)
			} else {
				note(&e.Wrong, releases(*run.Library, layer)[0])
			}
		}
	default:
		layer = specLayer(*run.Library, layer)
		for _, f := range result.Faults() {
			added = append(added, r.entry(Entry{Engine: engine, Spec: result.ID, Signature: f.Signature}))
		}
	}
	for _, e := range added {
		note(&e.Wrong, releases(*run.Library, layer)[0])
	}
	return added
}

// specLayer allows for a spec's controls, which do not tell HDF5 from the MPI library under it.
func specLayer(library report.Library, layer blame.Layer) blame.Layer {
	if library.Above() != "" && layer == blame.Library {
		return blame.Undecided
	}
	return layer
}

// variables words those of a run that choose how a library works.
func variables(run *report.Run) string {
	var set []string
	for _, name := range slices.Sorted(maps.Keys(run.Environment)) {
		if strings.HasPrefix(name, "OMPI_MCA_f") || strings.HasPrefix(name, "HDF5_") || strings.HasPrefix(name, "PNETCDF_") {
			set = append(set, name+"="+run.Environment[name])
		}
	}
	return strings.Join(set, " ")
}
