// Package task reads the versions of a watched program's libraries, and the layouts of
// its files. Any of them may be on a dead mount, so this runs in a process that can be abandoned.
package task

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/fs/lustre"
	"github.com/pfstest/pfstest/internal/words"
)

// Kind is what a question asks for.
type Kind int

// The kinds.
const (
	Versions Kind = iota // of the libraries in a file of code
	Layout               // of a file
	Client               // the version of the client of a type of filesystem
)

// Question is about a file or, for Client, a type of filesystem.
type Question struct {
	Kind Kind
	Name string
	// Via, if not "", is the path under /proc by which to open the file as the process sees it.
	Via string
}

// Answer is printed as one line of JSON as soon as it is known.
type Answer struct {
	Question
	Lines []string
}

// Role is the process that answers.
var Role = role.Define("inventory", answerAll)

// answerAll answers the list of questions on standard input, each without waiting for the others.
func answerAll() {
	var questions []Question
	_ = json.NewDecoder(os.Stdin).Decode(&questions)
	var all sync.WaitGroup
	var printing sync.Mutex
	for _, q := range questions {
		all.Go(func() {
			answer := Answer{q, q.answer()}
			printing.Lock()
			defer printing.Unlock()
			_ = json.NewEncoder(os.Stdout).Encode(answer)
		})
	}
	all.Wait()
}

func (q Question) answer() []string {
	if q.Via == "" {
		q.Via = q.Name
	}
	switch q.Kind {
	case Versions:
		return versionsIn(q.Via)
	case Layout:
		return layoutOf(q.Name, q.Via)
	default:
		return []string{clientOf(q.Name)}
	}
}

// layoutOf opens nothing but a regular file, since opening a device or a FIFO has effects.
func layoutOf(path, via string) []string {
	info, err := os.Stat(via)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	size := words.Bytes(info.Size())
	driver, err := drivers.For(filepath.Dir(path))
	if err != nil {
		return []string{size}
	}
	if driver.Name() == drivers.GPFS { // its commands go by name
		via = path
	}
	layout, err := drivers.ReadLayout(driver, via)
	if err != nil {
		return []string{size, "no layout: " + err.Error()}
	}
	return []string{size, layout.String()}
}

func clientOf(fstype string) string {
	var system unix.Utsname
	_ = unix.Uname(&system)
	kernel := "kernel " + unix.ByteSliceToString(system.Release[:])
	module := fstype
	if fstype == "gpfs" {
		module = "mmfs26"
	}
	text, _ := os.ReadFile(filepath.Join("/sys/module", module, "version"))
	version := strings.TrimSpace(string(text))
	if version == "" && (fstype == "lustre" || os.Getenv(drivers.Variable) == drivers.Lustre) {
		version = lustre.ClientVersion()
	}
	if version == "" {
		return kernel
	}
	return "client " + version + ", " + kernel
}
