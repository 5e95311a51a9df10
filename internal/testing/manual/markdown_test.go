package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

// root is the module's folder, from which all names of files start.
const root = "../../.."

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	e2e.Must(t, err)
	return string(text)
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// prose is a page without its fenced blocks.
func prose(page string) string { return fence.ReplaceAllString(page, "") }

type command struct{ line, shown string }

// examples are what a page asks its reader to type.
type examples struct {
	commands []command
	// files holds each YAML block under the name that its first line gives in a comment.
	files map[string]string
}

var inlineCommand = regexp.MustCompile("`pfstest [^`]+`")

func examplesOf(t *testing.T, name string) examples {
	t.Helper()
	page := read(t, name)
	if name == "README.md" {
		page, _, _ = strings.Cut(page, "\n## ")
	}
	if inline := inlineCommand.FindString(prose(page)); inline != "" {
		t.Errorf("%s: put %s in a block, so that it is run", name, inline)
	}
	found := examples{files: map[string]string{}}
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh", "console":
			found.commands = append(found.commands, commandsIn(text, language == "console")...)
		case "yaml":
			first, _, _ := strings.Cut(text, "\n")
			found.files[strings.TrimPrefix(first, "# ")] = text
		case "ini":
		default:
			t.Errorf("%s: a block of %q may hide a command:\n%s", name, language, text)
		}
	}
	return found
}

func commandsIn(block string, withOutput bool) (commands []command) {
	for line := range strings.Lines(block) {
		typed, prompted := strings.CutPrefix(line, "$ ")
		if withOutput && !prompted && len(commands) > 0 {
			commands[len(commands)-1].shown += line
		} else if typed, _, _ = strings.Cut(typed, "# "); strings.TrimSpace(typed) != "" {
			commands = append(commands, command{line: strings.TrimSpace(typed)})
		}
	}
	return commands
}
