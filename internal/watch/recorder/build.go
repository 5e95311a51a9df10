// Package recorder records a command's calls under one folder, by a library that is preloaded into its processes.
package recorder

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/history/trace"
	"github.com/pfstest/pfstest/internal/words"
)

//go:embed c
var sources embed.FS

// buildLimit is for a compiler that is installed on a mount which does not answer.
const buildLimit = 2 * time.Minute

// Library compiles the recorder. RankCommand is the subcommand that starts a rank on any node.
func Library(rankCommand string) ([]byte, error) {
	constants := fmt.Sprintf("#define RANK_COMMAND %q\n#define MAGIC %#xULL\n#define FOLDER_ROOM %d\n", rankCommand, magic, folderRoom)
	return compile(constants+trace.Constants(), "log", "rank", "descriptors", "names", "data", "processes", "mpi")
}

// PeerLibrary compiles the library that puts a command's odd ranks on $PFSTEST_PEER_DIR.
func PeerLibrary() ([]byte, error) { return compile("#define _GNU_SOURCE\n", "rank", "peer") }

func compile(source string, files ...string) ([]byte, error) {
	for _, name := range files {
		text, _ := sources.ReadFile("c/" + name + ".c") // they are compiled in
		source += fmt.Sprintf("#line 1 %q\n%s", name+".c", text)
	}
	var library []byte
	err, ended := procinfo.Within(buildLimit, func() (err error) {
		library, err = runCompiler(source)
		return err
	})
	if !ended {
		return nil, errors.New("the C compiler, cc, did not finish")
	}
	return library, err
}

func runCompiler(source string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "pfstest-recorder-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	built := filepath.Join(folder, "recorder.so")
	cmd := exec.Command("cc", "-std=gnu11", "-O0", "-w", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-fvisibility=hidden", "-fexceptions", "-pipe", "-o", built, "-x", "c", "-", "-ldl", "-pthread")
	cmd.Stdin, cmd.Dir, cmd.Env = strings.NewReader(source), folder, append(os.Environ(), "TMPDIR="+folder, "LD_PRELOAD=")
	if said, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("it needs a C compiler named cc, such as gcc, and glibc's headers: %w %s", err, words.Cut(string(said), 2000))
	}
	return os.ReadFile(built)
}
