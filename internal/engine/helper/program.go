// Package helper builds a C program against a site's MPI library, and starts one
// copy for each rank with the site's launcher. Each rank then tells its copy which
// call to make next. The program includes helper.h, which has the other side.
package helper

import (
	"bytes"
	"cmp"
	_ "embed" // helper.h
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/words"
)

//go:embed c/helper.h
var header string

//go:embed c/bypass.c
var bypass string

//go:embed c/messages.c
var messages string

// startLimit bounds a compiler or a launcher, whose progress cannot be seen.
const startLimit = 2 * time.Minute

// MPIAdvice tells a user how to get an MPI library.
const MPIAdvice = `load your site's MPI module (module avail mpi), install one (Debian: mpich and libmpich-dev, ` +
	`or openmpi-bin and libopenmpi-dev; RHEL: mpich-devel or openmpi-devel), or name it with `

// Program is a helper, and all that ranks need to start it.
type Program struct {
	engine.MPI
	// Advice says how to get the compiler, and ends with the flag that names it.
	Advice string
	// Libraries are linked last. Variables are set for the helper, unless the user sets them.
	Libraries, Variables []string

	// Build fills in the rest.
	Base, Folder string   // as in engine.Site
	Hosts        []string // each rank's node
	Env          []string // the coordinator's variables that concern the library
	Binary       []byte
	Version      string // of the MPI library
	OpenMPI      bool
	Family       launch.Family // of the launcher
}

type buildInput struct {
	Program Program
	Source  string
}

type built struct {
	Program Program
	Problem string
}

// buildTask runs in a rank, as the library may be installed on a mount that does not answer.
var buildTask = rank.Define("build-helper", func(_ *rank.Env, o buildInput) built {
	if err := o.Program.build(o.Source); err != nil {
		return built{Problem: err.Error()}
	}
	return built{Program: o.Program}
})

// Build compiles the source, and finds the library's version and launcher. It runs in the coordinator.
func (p *Program) Build(site engine.Site, source string) (err error) {
	p.Base, p.Hosts, p.Env = site.Base, site.Hosts, libraryVariables()
	if p.Component == engine.NoMPIIO {
		source += bypass + messages
	}
	if p.Folder, err = site.LocalFolder(); err != nil {
		return err
	}
	outcomes, err := site.Run("build the MPI helper", buildTask.With(buildInput{*p, source}), 1)
	if err != nil {
		return err
	}
	result, err := buildTask.Output(outcomes[0])
	if *p = result.Program; result.Problem != "" {
		return errors.New(result.Problem)
	}
	return err
}

func (p *Program) build(text string) error {
	compiler, err := p.find(p.Compiler, p.Advice)
	if err != nil {
		return err
	}
	source, binary := filepath.Join(p.Folder, "helper.c"), filepath.Join(p.Folder, "helper")
	if err := errors.Join(os.WriteFile(source, []byte(text), 0o600), os.WriteFile(filepath.Join(p.Folder, "helper.h"), []byte(header), 0o600)); err != nil {
		return err
	}
	said, err := p.compile(compiler, source, binary)
	if err == nil {
		p.Binary, err = os.ReadFile(binary)
	}
	if err != nil {
		return p.cannotBuild(err, said)
	}
	if err := p.identify(); err != nil {
		return err
	}
	if p.Component == engine.OMPIO && !p.OpenMPI {
		return fmt.Errorf("--mpi-io ompio needs Open MPI, and %s builds with %s", p.Compiler, p.Version)
	}
	return p.identifyLauncher()
}

func (p *Program) identify() error {
	image, path, err := p.image()
	if err != nil {
		return err
	}
	defer func() { _ = image.Close() }()
	said, err := p.output([]string{path})
	_, answer, found := strings.Cut(said, "pfstest-family ")
	if err != nil || !found {
		return fmt.Errorf("what %s builds does not run (%w): load the library's module, or add its folder to LD_LIBRARY_PATH%s",
			p.Compiler, cmp.Or(err, errors.New("no answer")), quoted(said))
	}
	family, version, _ := strings.Cut(answer, "\n")
	if family == "mixed" {
		return fmt.Errorf("what %s builds has both Open MPI and MPICH in it: give the compiler of the MPI library that HDF5 or PnetCDF was built for", p.Compiler)
	}
	version, _, _ = strings.Cut(version, "\n")
	version, _, _ = strings.Cut(version, ", package:")
	p.OpenMPI, p.Version = family == "openmpi", strings.Join(strings.Fields(strings.Replace(version, "Version:", "", 1)), " ")
	return nil
}

// FileName is the name by which the library must open a path. ROMIO takes its driver from a prefix.
func (p *Program) FileName(path string) string {
	if p.Component == engine.ROMIOGeneric {
		return "ufs:" + path
	}
	return path
}

// find splits a command, and looks its program up in the coordinator's PATH.
func (p *Program) find(command, advice string) ([]string, error) {
	line, err := shellquote.Split(command)
	if err != nil || len(line) == 0 {
		return nil, fmt.Errorf("%q is not a command: %s", command, advice)
	}
	if path := p.getenv("PATH"); path != "" {
		_ = os.Setenv("PATH", path)
	}
	program := line[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(p.Base, program)
	}
	if line[0], err = exec.LookPath(program); err != nil {
		return nil, fmt.Errorf("cannot find %s: %s", program, advice)
	}
	return line, nil
}

// command prepares a child that dies with this rank.
func (p *Program) command(line []string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), ofOuterLauncher), p.Env)
	cmd.Dir, cmd.WaitDelay = p.Folder, 200*time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (p *Program) output(line []string) (string, error) {
	var said bytes.Buffer
	cmd := p.command(line)
	cmd.Env = append(cmd.Env, "TMPDIR="+p.Folder)
	cmd.Stdout, cmd.Stderr = &said, &said
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer keepAlive()()
	defer time.AfterFunc(startLimit, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	return said.String(), err
}

// keepAlive shows progress to the watchdog during a wait that has a limit of its own.
func keepAlive() (stop func()) {
	ticker, stopped := time.NewTicker(100*time.Millisecond), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				flight.Tick()
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// oneLine is the start of what a program printed, without the rules that Open MPI draws.
func oneLine(said string) string {
	fields := slices.DeleteFunc(strings.Fields(said), func(field string) bool { return len(field) > 3 && strings.Trim(field, "-=*") == "" })
	return words.Cut(strings.Join(fields, " "), 400)
}

func quoted(said string) string {
	if said = oneLine(said); said == "" {
		return ""
	}
	return ". It said: " + said
}
