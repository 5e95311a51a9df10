// Package findings keeps the list of the faults that pfstest has found in others' software true, and its page current.
package findings

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/report"
)

var update = flag.Bool("update", false, "write docs/found.md")

// list is found.yaml.
type list struct {
	Beds     map[string]bed
	Software []struct {
		Name, Note string
		Faults     []fault
	}
}

// bed is one release, and the way to run on it.
type bed struct {
	Release string
	// Filesystem is a bed of ci/bed. A library has none, and runs in a temporary folder.
	Filesystem string
	// Conda is a release of ci/with-mpi. A library without one is Debian's, whose commands end in Suffix.
	Conda, Suffix string
	// Flags are for pfstest explore, and Env makes the same choice for a check in C.
	Flags string
	Env   []string
}

type fault struct {
	Text    string
	ShownBy []reproducer `yaml:"shown-by"`
	// As matches the signature with which a saved program or a spec fails or a check hangs, so that another fault cannot stand in for this one.
	As string
	// Sometimes marks a race.
	Sometimes bool
	// Beds are those on which every reproducer shows it. SeenIn is the release of a fault that has none.
	Beds   []string
	SeenIn string `yaml:"seen-in"`
	// Report is this fault's upstream, and Like one that may be. GoneIn is a release that runs the reproducers right.
	Report, Like string
	GoneIn       string `yaml:"gone-in"`
}

// A reproducer is a path from this folder: a saved program, its C file, or a file of checks or specs and then the name of one.
type reproducer string

func (r reproducer) file() string { return strings.Fields(string(r))[0] }

func (r reproducer) check() string { return strings.TrimSpace(strings.TrimPrefix(string(r), r.file())) }

func (r reproducer) saved() bool { return path.Ext(r.file()) == ".json" }

// name is also the id of a saved program's result.
func (r reproducer) name() string {
	return cmp.Or(r.check(), strings.TrimSuffix(path.Base(r.file()), path.Ext(r.file())))
}

func read(t *testing.T) (l list) {
	t.Helper()
	text, err := os.ReadFile("found.yaml")
	e2e.Must(t, err)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	e2e.Must(t, decoder.Decode(&l))
	return l
}

func (l list) faults() (all []fault) {
	for _, s := range l.Software {
		all = append(all, s.Faults...)
	}
	return all
}

func (l list) Releases(f fault) string {
	var releases []string
	for _, name := range f.Beds {
		releases = append(releases, l.Beds[name].Release)
	}
	return cmp.Or(f.SeenIn, strings.Join(releases, ", "))
}

func (f fault) Links() string {
	var links []string
	for _, r := range f.ShownBy {
		links = append(links, fmt.Sprintf("[%s](%s)", r.name(), path.Join("../ci/findings", r.file())))
	}
	return strings.Join(links, ", ")
}

var onGitHub = regexp.MustCompile(`^https://github.com/[^/]+/([^/]+)/\w+/(\d+)$`)

// Upstream takes the releases with a fix from the table by which a run cites the report.
func (f fault) Upstream() string {
	link := func(address string) string { return onGitHub.ReplaceAllString(address, "[$1 $2]($0)") }
	var parts []string
	for _, part := range [][2]string{{"", link(f.Report)}, {"like ", link(f.Like)}, {"fixed in ", knownbugs.FixedIn(f.Report)}, {"gone in ", f.GoneIn}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return strings.Join(parts, "; ")
}

func TestThePageIsCurrent(t *testing.T) {
	const page = "../../docs/found.md"
	var want bytes.Buffer
	e2e.Must(t, template.Must(template.ParseFiles("found.md.tmpl")).Execute(&want, read(t)))
	if *update {
		e2e.Must(t, os.WriteFile(page, want.Bytes(), 0o644))
	} else if got, _ := os.ReadFile(page); !bytes.Equal(got, want.Bytes()) {
		t.Error("docs/found.md is out of date: run go test ./ci/findings -update")
	}
}

func TestEachFaultHasAReleaseAndItsReproducers(t *testing.T) {
	l := read(t)
	for _, f := range l.faults() {
		unknown := slices.ContainsFunc(f.Beds, func(name string) bool { return l.Beds[name].Release == "" })
		if _, err := regexp.Compile(f.As); err != nil || unknown || (f.Beds == nil) == (f.SeenIn == "") || f.ShownBy == nil {
			t.Errorf("%q needs a reproducer, a valid pattern, and either known beds or seen-in (%v)", f.Text, err)
		}
		for _, r := range f.ShownBy {
			text, err := os.ReadFile(r.file())
			named := regexp.MustCompile(`"` + r.name() + `"|def ` + r.name() + `\(`).Match(text)
			if err != nil || !named && (r.saved() || r.check() != "") {
				t.Errorf("%s does not hold %s (%v)", r.file(), r.name(), err)
			}
		}
	}
}

// A run reads its saved programs in turn before it starts, so it names a broken last one only if the others have opened.
func TestEachSavedProgramOpens(t *testing.T) {
	missing, broken := filepath.Join(t.TempDir(), "missing"), filepath.Join(t.TempDir(), "broken.json")
	e2e.Must(t, os.WriteFile(broken, []byte("{}"), 0o600))
	for folder, flag := range map[string]string{
		".": "--engine=pfstest", "mpi": "--engine=mpi", "hdf5": "--engine=hdf5", "pnetcdf": "--engine=pnetcdf", "outages": "--client-outage=false",
	} {
		folder, _ = filepath.Abs(folder)
		e2e.Run(t, "explore", missing, flag, "--replay", folder, "--replay", broken).Expect(report.ExitNothingChecked, fmt.Sprintf("cannot replay %q", broken))
	}
}
