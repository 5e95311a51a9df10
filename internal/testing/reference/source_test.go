package reference

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

const module = "github.com/pfstest/pfstest/"

var parsed = map[string][]*ast.GenDecl{}

// declarations are those of the packages whose folders match a pattern, with the comments that reflection lacks.
func (p *page) declarations(folders string) []*ast.GenDecl {
	if all, done := parsed[folders]; done {
		return all
	}
	paths, err := filepath.Glob(filepath.Join(e2e.Root(p), strings.TrimPrefix(folders, module), "*.go"))
	e2e.Must(p, err)
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		e2e.Must(p, err)
		for _, declaration := range file.Decls {
			if general, ok := declaration.(*ast.GenDecl); ok {
				parsed[folders] = append(parsed[folders], general)
			}
		}
	}
	return parsed[folders]
}

// comment is what a comment says of a name, without the opening "Name is".
func comment(name string, above, beside *ast.CommentGroup) string {
	text := strings.Join(strings.Fields(cmp.Or(above, beside).Text()), " ")
	for _, opening := range []string{"A " + name + " ", "An " + name + " ", name + " is ", name + " are ", name + " "} {
		if rest, found := strings.CutPrefix(text, opening); found {
			return rest
		}
	}
	return text
}

// comments has what is said of a struct, under "", and of each of its fields.
func (p *page) comments(t reflect.Type) map[string]string {
	all := map[string]string{}
	for _, declaration := range p.declarations(t.PkgPath()) {
		for _, spec := range declaration.Specs {
			if spec, ok := spec.(*ast.TypeSpec); ok && spec.Name.Name == t.Name() {
				all[""] = comment(t.Name(), spec.Doc, declaration.Doc)
				for _, field := range spec.Type.(*ast.StructType).Fields.List {
					for _, name := range field.Names {
						all[name.Name] = comment(name.Name, field.Doc, field.Comment)
					}
				}
			}
		}
	}
	return all
}

type constant struct{ name, typeName, value, meaning string }

func (p *page) constantsIn(folders string) (all []constant) {
	for _, declaration := range p.declarations(folders) {
		for _, spec := range declaration.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok && declaration.Tok == token.CONST && len(spec.Values) == 1 {
				c := constant{name: spec.Names[0].Name, value: strings.Trim(types.ExprString(spec.Values[0]), `"`)}
				if c.meaning = prose(sentence(comment(c.name, spec.Doc, spec.Comment))); spec.Type != nil {
					c.typeName = types.ExprString(spec.Type)
				}
				all = append(all, c)
			}
		}
	}
	return all
}

// constants are the values of a type, in the order of their declarations.
func (p *page) constants(t reflect.Type) (all []constant) {
	if strings.HasPrefix(t.PkgPath(), module) {
		for _, c := range p.constantsIn(t.PkgPath()) {
			if c.typeName == t.Name() {
				all = append(all, c)
			}
		}
	}
	return all
}

// values writes a table of them.
func (p *page) values(column string, t reflect.Type) {
	p.table(column, "Means")
	for _, c := range p.constants(t) {
		p.row(code(c.value), p.described(t.String()+" "+c.name, c.meaning))
	}
}
