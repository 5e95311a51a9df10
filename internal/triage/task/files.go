package task

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/config/cmdline"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Command is a command line and the folder in which it was typed.
type Command struct {
	Words []string
	Base  string
}

// Files sorts the words of a command that name a file by a relative path. Each is an index.
type Files struct {
	// Run are those that the command is sure to run or read: programs, scripts and host files.
	Run []int
	// Programs are programs elsewhere in the line, where they may be run or overwritten.
	Programs []int
	// Other are inputs, or an earlier run's outputs.
	Other []int
}

// position is what the next word of a command line may be.
type position int

const (
	atProgram position = iota // or an option of a launcher or a wrapper
	atScript                  // or an option of an interpreter
	atArgument
)

var (
	hostfileOption = regexp.MustCompile(`^--?(f|hostfile|machinefile|nodefile|rankfile|configfile)$`)
	outputOption   = regexp.MustCompile(`^(-[oe]|--?(out|err|log)[^=]*)$`)
	setting        = regexp.MustCompile(`^(-|\d|\w+=)`)
	// An interpreter's other options, such as -m and -c, may mean that it takes no script.
	keepsScript      = regexp.MustCompile(`^(-[uOBEIPqbvxwl]+|-e[uvx]+|--(vanilla|(project|threads)=.*))$`)
	keepsScriptAfter = regexp.MustCompile(`^(-[WXt] .*|-[eux]*o .*|-m mpi4py(\.run|\.futures)?)$`)
)

// FindFiles reads a command line by the rules of its launchers, wrappers and interpreters.
var FindFiles = rank.Define("find-command-files", func(_ *rank.Env, c Command) (files Files) {
	at, launched := atProgram, false
	for i, word := range c.Words {
		path := word
		if !filepath.IsAbs(word) {
			path = c.Base + "/" + word
		}
		isFile, isProgram := examine(path)
		before, after := strings.Join(c.Words[max(i-1, 0):i], ""), strings.Join(c.Words[i+1:min(i+2, len(c.Words))], "")
		isRun := false
		switch name := filepath.Base(word); {
		case word == ":" && launched:
			at = atProgram
		case at == atArgument:
		case at == atScript && (keepsScript.MatchString(word) || word == "-e" && strings.HasSuffix(before, "sh")):
		case at == atScript && (keepsScriptAfter.MatchString(word+" "+after) || keepsScriptAfter.MatchString(before+" "+word)):
		case at == atScript:
			at, isRun = atArgument, !strings.HasPrefix(word, "-")
		case launched && hostfileOption.MatchString(before):
			isRun = true
		case i > 0 && setting.MatchString(word) && !isProgram, outputOption.MatchString(before), cmdline.IsValue(c.Words[:i]) && !isProgram:
		case strings.HasPrefix(before, "-") && !isProgram && !onPath(word): // the value of an option that is not known
		default:
			at, isRun = atArgument, isProgram || i == 0
			if launched = launched || cmdline.IsLauncher(name); cmdline.IsLauncher(name) || cmdline.Wraps(name) {
				at = atProgram
			} else if cmdline.IsInterpreter(name) {
				at = atScript
			}
		}
		switch {
		case !isFile || path == word || i == 0 && !strings.Contains(word, "/"):
		case isRun:
			files.Run = append(files.Run, i)
		case isProgram && strings.Contains(word, "/"):
			files.Programs = append(files.Programs, i)
		default:
			files.Other = append(files.Other, i)
		}
	}
	return files
})

func onPath(word string) bool {
	_, err := exec.LookPath(word)
	return err == nil
}

// examine goes by a file's first bytes too, since some mounts show every file as executable.
func examine(path string) (isFile, isProgram bool) {
	status, err := sysio.Stat(path)
	if isFile = err == nil && status.Mode&unix.S_IFMT == unix.S_IFREG; !isFile || status.Mode&0o111 == 0 {
		return isFile, false
	}
	file, err := sysio.Open(path, unix.O_RDONLY, 0)
	if err != nil {
		return true, true // only a program is executable and not readable
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, 4)
	_, _ = file.ReadAt(head, 0)
	return true, string(head) == "\x7fELF" || string(head[:2]) == "#!"
}
