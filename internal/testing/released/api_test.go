package released

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

const module = "github.com/pfstest/pfstest/"

var (
	public = []string{"collective", "comm", "drivers", "fsprobe", "report", "spec", "suites"}
	record = flag.String("record", "", "record the API of the source `tree` of a release")
)

func (r release) apiFile(name string) string {
	return filepath.Join("testdata", string(r), "api", name+".export")
}

// load returns the public packages of a source tree, by their names.
func load(t *testing.T, tree string) map[string]*types.Package {
	var patterns []string
	for _, name := range public {
		patterns = append(patterns, module+name)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: tree}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages do not load: %v", err)
	}
	byName := map[string]*types.Package{}
	for _, p := range loaded {
		byName[p.Name] = p.Types
	}
	return byName
}

func (r release) releasedAPI(t *testing.T, name string) *types.Package {
	p, err := gcexportdata.Read(bytes.NewReader(read(t, r.apiFile(name))), token.NewFileSet(), map[string]*types.Package{}, module+name)
	e2e.Must(t, err)
	return p
}

var internalPackage = regexp.MustCompile(regexp.QuoteMeta(module) + `internal/[\w/]+\.`)

// apiBreaks lists the changes that would stop a user's code from building, or rename a JSON field.
func apiBreaks(before, after *types.Package) (breaks []string) {
	was, is := fields(before), fields(after)
	for _, change := range apidiff.Changes(before, after).Changes {
		// Users cannot name an internal type. It may move, or give way to a type with the same methods.
		name, both, changed := strings.Cut(internalPackage.ReplaceAllString(change.Message, "internal."), ": changed from ")
		from, to, _ := strings.Cut(both, " to ")
		replaced := strings.Contains(from, "internal.") && was[name].Var != nil && hasMethods(is[name].Type(), was[name].Type())
		if !change.Compatible && (!changed || from != to && !replaced) {
			breaks = append(breaks, change.Message)
		}
	}
	for name, field := range was {
		if field.json != "" && is[name].json != field.json {
			breaks = append(breaks, fmt.Sprintf("%s: no longer %q in JSON", name, field.json))
		}
	}
	return breaks
}

// hasMethods reports whether a type has each exported method of another.
func hasMethods(t, other types.Type) bool {
	for method := range types.NewMethodSet(other).Methods() {
		name := method.Obj().Name()
		if found, _, _ := types.LookupFieldOrMethod(t, true, nil, name); token.IsExported(name) && (found == nil || unnamed(found.Type()) != unnamed(method.Type())) {
			return false
		}
	}
	return true
}

// unnamed is a function's type without the names of its parameters and results.
func unnamed(function types.Type) string {
	return regexp.MustCompile(`(\(|, )\w+ `).ReplaceAllString(function.String(), "$1")
}

type field struct {
	*types.Var
	json string // from the struct tag, which apidiff ignores
}

// fields returns the fields of a package's exported structs, by names such as "Run.Dir".
func fields(p *types.Package) map[string]field {
	all := map[string]field{}
	for _, name := range p.Scope().Names() {
		s, isStruct := p.Scope().Lookup(name).Type().Underlying().(*types.Struct)
		for i := 0; isStruct && token.IsExported(name) && i < s.NumFields(); i++ {
			json, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ",")
			all[name+"."+s.Field(i).Name()] = field{s.Field(i), json}
		}
	}
	return all
}

func TestTheGoAPI(t *testing.T) {
	now := load(t, e2e.Root(t))
	eachRelease(t, func(t *testing.T, r release) {
		if *record != "" {
			for name, p := range load(t, *record) {
				var data bytes.Buffer
				e2e.Must(t, gcexportdata.Write(&data, nil, p)) // with no file set, it holds no paths
				e2e.Must(t, os.WriteFile(r.apiFile(name), data.Bytes(), 0o666))
			}
		}
		for _, name := range public {
			expectNone(t, "package "+name, apiBreaks(r.releasedAPI(t, name), now[name]))
		}
	})
}

func TestTheRecordHoldsPromotedMethods(t *testing.T) {
	spec := latest.releasedAPI(t, "spec")
	for typeName, method := range map[string]string{"File": "Fallocate", "CollectiveFile": "Sync"} {
		if found, path, _ := types.LookupFieldOrMethod(spec.Scope().Lookup(typeName).Type(), true, nil, method); found == nil || len(path) < 2 {
			t.Errorf("%s.%s is not recorded as a promoted method", typeName, method)
		}
	}
}

type importing struct{ only *types.Package }

func (i importing) Import(string) (*types.Package, error) { return i.only, nil }

// compile builds the last of several packages, which are parted by a blank line.
// Each starts with its path in a comment, and may import the one before it.
func compile(t *testing.T, sources string) (p *types.Package) {
	for source := range strings.SplitSeq(sources, "\n\n") {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", source, parser.ParseComments)
		e2e.Must(t, err)
		path := module + strings.TrimSpace(file.Doc.Text())
		p, err = (&types.Config{Importer: importing{p}}).Check(path, files, []*ast.File{file}, nil)
		e2e.Must(t, err)
	}
	return p
}

func TestTheGuardSeesAChangeOfAPI(t *testing.T) {
	const before = `// internal/sysio
		package sysio
		type File struct{}
		func (*File) Sync(wait bool) {}

		// spec
		package spec
		import "sysio"
		type File struct{ *sysio.File; Name string "json:\"name\"" }
		func (*File) Fill() {}`
	for _, c := range []struct{ old, new, want string }{
		{"internal/sysio", "internal/fs/calls", ""},
		{"Fill() {}", "Fill() {}; func Added() {}", ""},
		{"func (*File) Fill() {}", "", "Fill: removed"},
		{"func (*File) Sync(wait bool) {}", "//", "Sync, method set of File: removed"},
		{"wait bool", "wait int", "Sync: changed"},
		{`\"name\"`, `\"-\"`, `File.Name: no longer "name" in JSON`},
	} {
		got := strings.Join(apiBreaks(compile(t, before), compile(t, strings.Replace(before, c.old, c.new, 1))), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("with %q for %q: got %q, want %q", c.new, c.old, got, c.want)
		}
	}
}
