package verdict

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/pfstest/pfstest"

// answers are the fields of package report that hold an answer, by the name of their type.
var answers = map[string]string{
	"Spec":       "Verdict Finding AlsoSeen AtFault Known",
	"Fault":      "Verdict Finding",
	"Guarantee":  "Safety Condition",
	"Trace":      "Safety",
	"Blame":      "Layer",
	"Health":     "BadNodes BadTargets BadPaths Undecided",
	"Run":        "InCommon Guarantees Acceptance",
	"Acceptance": "Answer Causes",
	"Breach":     "Confirmed",
}

// answersGiven lists the places where a package sets such a field, takes its address, or calls blame.Assign.
func answersGiven(pkg *packages.Package) (places []string) {
	fields := map[types.Object]bool{}
	packages.Visit([]*packages.Package{pkg}, nil, func(p *packages.Package) {
		for name, listed := range answers {
			if p.PkgPath != module+"/report" {
				return
			}
			for field := range p.Types.Scope().Lookup(name).Type().Underlying().(*types.Struct).Fields() {
				fields[field] = slices.Contains(strings.Fields(listed), field.Name())
			}
		}
	})
	written := func(e ast.Expr) {
		// A part of an answer is an answer too.
		ast.Inspect(e, func(n ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok && fields[pkg.TypesInfo.Uses[name]] {
				places = append(places, fmt.Sprintf("%s: %s", pkg.Fset.Position(name.Pos()), name.Name))
			}
			_, isIndex := n.(*ast.IndexExpr)
			return !isIndex
		})
	}
	for _, file := range pkg.Syntax {
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.AssignStmt:
				for _, left := range n.Lhs {
					written(left)
				}
			case *ast.KeyValueExpr:
				if key, ok := n.Key.(*ast.Ident); ok {
					written(key)
				}
			case *ast.UnaryExpr:
				if field, ok := n.X.(*ast.SelectorExpr); ok && n.Op == token.AND {
					written(field.Sel)
				}
			case *ast.Ident:
				if f, ok := pkg.TypesInfo.Uses[n].(*types.Func); ok && f.FullName() == module+"/internal/verdict/blame.Assign" {
					places = append(places, fmt.Sprintf("%s: blame.Assign", pkg.Fset.Position(n.Pos())))
				}
			}
			return true
		})
	}
	return places
}

func TestOnlyTheJudgeGivesAnswers(t *testing.T) {
	all, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, module+"/...")
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatal(err)
	}
	inJudge := 0
	for _, pkg := range all {
		places := answersGiven(pkg)
		if pkg.PkgPath == module+"/report" || strings.HasPrefix(pkg.PkgPath, module+"/internal/verdict/") {
			inJudge += len(places)
			continue
		}
		for _, place := range places {
			t.Errorf("%s is set outside internal/verdict: hand the judge a finding instead", place)
		}
	}
	if inJudge == 0 {
		t.Error("the check finds no answer even in the judge")
	}
}
