package helper

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Probe is a task that starts a library and has it create a file on the mount.
type Probe = rank.Task[probeInput, Probed]

type probeInput struct {
	Program Program
	Path    string // of the file to create
}

// Probed is what a Probe finds. It has no component if the file could not be created, which is for the specs to report.
type Probed struct {
	report.Library
	Deflate bool   // HDF5 has that filter
	Usable  bool   // the library has started, so a crash from now on is for the specs to report too
	Absent  bool   // the library was built without the component that was asked for
	Problem string // why no spec can run
}

// NewProbe defines a Probe. In every rank, create sets found.Usable, and then creates and closes the file.
func NewProbe(name string, create func(p *Process, path string, found *Probed)) Probe {
	return rank.Define(name, func(env *rank.Env, in probeInput) (found Probed) {
		in.Program.Env = append(in.Program.Env, "OMPI_MCA_io_base_verbose=10", "ROMIO_PRINT_HINTS=1") // for componentIn
		p := Start(&in.Program, env.World, func(kind report.Kind, summary string) {
			if kind == judge.Harness || !found.Usable {
				found.Problem = summary
			}
			env.Stop(found)
		})
		create(p, in.Path, &found)
		p.Close()
		found.Component, found.Driver = componentIn(p.output())
		found.Absent = hasNoComponent(p.output())
		return found
	})
}

// RunProbe runs a Probe on all ranks, and merges what they find. It runs in the coordinator, after Build.
func (p *Program) RunProbe(site engine.Site, what string, probe Probe) (all Probed, err error) {
	if all.Version = p.Version; p.OpenMPI {
		all.Family = report.OpenMPI
	}
	outcomes, err := site.Run(what, probe.With(probeInput{*p, filepath.Join(site.Scratch, "probe-library")}), len(site.Hosts))
	for rank := range site.Hosts {
		found, _ := probe.Output(outcomes[rank]) // a rank has no outcome if another has stopped the job
		if found.Problem != "" {
			return all, errors.New(found.Problem)
		}
		if found.Absent {
			return all, fmt.Errorf("%s %w: %s", p.Version, engine.ErrNoComponent, cmp.Or(p.Component, "any"))
		}
		all.Component, all.Driver = cmp.Or(found.Component, all.Component), cmp.Or(found.Driver, all.Driver)
		all.HDF5, all.PnetCDF, all.Deflate = cmp.Or(found.HDF5, all.HDF5), cmp.Or(found.PnetCDF, all.PnetCDF), all.Deflate || found.Deflate
	}
	if p.Component == engine.NoMPIIO {
		all.Component = engine.NoMPIIO
	}
	return all, err
}

// componentIn reads what Open MPI prints as it selects a component, and what
// ROMIO prints of its hints. MPI_File_get_info will not do: Open MPI 4.1 only repeats the request.
func componentIn(printed string) (component, driver string) {
	if match := regexp.MustCompile(`romio_filesystem_type\s+value = (\w+)`).FindStringSubmatch(printed); match != nil {
		driver = strings.ToLower(match[1])
	}
	switch {
	case strings.Contains(printed, "Selected io module ompio"):
		return engine.OMPIO, ""
	case strings.Contains(printed, "Selected io module romio"), strings.Contains(printed, "key = romio_"):
		return engine.ROMIO, driver
	}
	return "", ""
}

// hasNoComponent reads that Open MPI looked for an I/O component, and had none to ask.
func hasNoComponent(printed string) bool {
	return strings.Contains(printed, "io:base:file_select: new file") && !strings.Contains(printed, "io:find_available")
}
