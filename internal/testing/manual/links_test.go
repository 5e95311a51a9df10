package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

// sources lists the project's files, without what builds and runs leave, and without the record of earlier releases.
func sources(t *testing.T) (names []string) {
	t.Helper()
	others := []string{".git", ".build", "dist", "pfstest", "pfstest-out", "internal/testing/released/testdata"}
	e2e.Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch other := slices.Contains(others, name); {
		case err != nil:
			return err
		case other && entry.IsDir():
			return fs.SkipDir
		case !other && entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	}))
	return names
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	pathInDocs  = regexp.MustCompile(`(?:^|[^\w/.-]|\.\./|\./)(docs/[\w/-]+\.(?:md|png)(?:#[\w-]+)?)`)
)

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, found := range heading.FindAllStringSubmatch(prose(page), -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprint(name, "-", seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

func expectTarget(t *testing.T, from, name, anchor string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(root, name)); err != nil {
		t.Errorf("%s names %s, which is not there", from, name)
	} else if anchor != "" && !slices.Contains(anchors(read(t, name)), anchor) {
		t.Errorf("%s names %s#%s, which has no such heading", from, name, anchor)
	}
}

func TestLinksResolveAndEveryPageHasOne(t *testing.T) {
	linked := map[string]bool{}
	pages := slices.DeleteFunc(sources(t), func(name string) bool { return path.Ext(name) != ".md" })
	for _, page := range pages {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(read(t, page)), ""), -1) {
			switch name, anchor, _ := strings.Cut(found[1], "#"); {
			case name == "":
				expectTarget(t, page, page, anchor)
			case !strings.Contains(name, "://"):
				name = path.Join(path.Dir(page), name)
				linked[name] = true
				expectTarget(t, page, name, anchor)
			}
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page, "docs/") && !linked[page] {
			t.Errorf("nothing links to %s", page)
		}
	}
}

func TestEveryPageThatAFileNamesIsThere(t *testing.T) {
	named := 0
	for _, source := range sources(t) {
		text := read(t, source)
		if !strings.Contains(text, "docs/") {
			continue
		}
		for _, found := range pathInDocs.FindAllStringSubmatch(text, -1) {
			name, anchor, _ := strings.Cut(found[1], "#")
			expectTarget(t, source, name, anchor)
			named++
		}
	}
	if named == 0 {
		t.Error("no file names a page")
	}
}
