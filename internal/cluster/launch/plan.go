// Package launch has the site's own launcher start one agent on each node.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
	"github.com/pfstest/pfstest/internal/cluster/link"
)

// Options is the flags that spread a run over nodes.
type Options struct {
	Launcher, LauncherArgs string
	Hosts, Hostfile        string
	RanksPerNode           int
	Interface              string
	Ports                  link.Ports
	Timeout                time.Duration // for the next node to connect
	// SharesNodes says that a library's processes will be started on the nodes too, perhaps as another job of the scheduler.
	SharesNodes bool
}

// Local is the launcher that keeps a run on this machine, even in an allocation.
const Local = "local"

// Plan is where agents are to run, and what starts them.
type Plan struct {
	Options
	List hostlist.List
	Kind *Kind
	// words is the program and the user's extra arguments, or the template.
	words   []string
	perHost bool   // each host gets a command of its own
	version string // what an mpiexec has printed for --version
}

// Surroundings is what a plan depends on besides flags.
type Surroundings struct {
	Getenv       func(string) string
	ReadHostfile func(path string) (hostlist.List, error)
}

// Plan returns nil for a run on this machine alone.
func (o Options) Plan(around Surroundings) (*Plan, error) {
	o.Launcher = strings.TrimSpace(o.Launcher)
	named := o.Hosts != "" || o.Hostfile != ""
	allocated := around.Getenv("SLURM_JOB_NODELIST") != ""
	if err := link.Choice(o.Interface).Check(); err != nil {
		return nil, fmt.Errorf("--interface: %w", err)
	}
	switch local := strings.EqualFold(o.Launcher, Local); {
	case o.Hosts != "" && o.Hostfile != "":
		return nil, errors.New("give --hosts or --hostfile, not both")
	case local && named:
		return nil, errors.New("--launcher local runs on this machine alone, and takes no hosts")
	case local || o.Launcher == "" && !named && !allocated:
		return nil, nil
	case o.Launcher == "" && allocated && cmp.Or(around.Getenv("SLURM_PROCID"), "0") != "0":
		return nil, errors.New("srun started pfstest several times: start it once inside the allocation, and it calls srun itself")
	}
	p := &Plan{Options: o}
	if o.Launcher == "" {
		if p.Launcher = "ssh"; allocated {
			p.Launcher = "srun"
		}
	}
	err := p.readLauncher()
	if err == nil {
		p.List, err = p.hosts(around)
	}
	if err != nil || o.Launcher == "" && !named && slices.Equal(p.List.Names(), []string{around.Getenv("SLURMD_NODENAME")}) {
		return nil, err
	}
	return p, nil
}

func (p *Plan) hosts(around Surroundings) (list hostlist.List, err error) {
	o, env := p.Options, around.Getenv
	source, file := "", cmp.Or(o.Hostfile, env("PBS_NODEFILE"), env("LSB_DJOB_HOSTFILE"), env("PE_HOSTFILE"))
	switch {
	case o.Hosts != "":
		source = "--hosts"
		list, err = hostlist.Parse(o.Hosts)
	case o.Hostfile == "" && p.Program() == "flux" && env("FLUX_URI") != "":
		source = "the Flux instance"
		if printed, ok := p.ask(context.Background(), "getattr", "hostlist"); ok {
			list, err = hostlist.Parse(printed)
		} else {
			err = fmt.Errorf("flux getattr hostlist said %q", strings.TrimSpace(printed))
		}
	case o.Hostfile == "" && env("SLURM_JOB_NODELIST") != "":
		source = "the Slurm allocation"
		list, err = hostlist.Parse(env("SLURM_JOB_NODELIST"))
		// A job that asked for no number of tasks is given one for each core.
		if env("SLURM_NTASKS")+env("SLURM_NTASKS_PER_NODE") != "" {
			_ = list.SetSlurmCounts(env("SLURM_TASKS_PER_NODE")) // inside a step they are the step's, and may not fit
		}
	case file != "":
		source = "host file " + file
		list, err = around.ReadHostfile(file)
	default:
		return list, errors.New("--launcher needs --hosts or --hostfile outside a job of Slurm, PBS, LSF, Grid Engine or Flux")
	}
	if err != nil {
		return list, fmt.Errorf("%s: %w", source, err)
	}
	return list, nil
}

func (p *Plan) readLauncher() error {
	extra, err := shellquote.Split(p.LauncherArgs)
	if err != nil {
		return fmt.Errorf("--launcher-args: %w", err)
	}
	if strings.Contains(p.Launcher, commandField) {
		if p.words, err = shellquote.Split(p.Launcher); err != nil {
			return fmt.Errorf("--launcher: %w", err)
		}
		if p.Kind, p.perHost = template, strings.Contains(p.Launcher, hostField); len(extra) > 0 {
			return errors.New("a launcher template holds its own arguments: leave out --launcher-args")
		}
		return nil
	}
	program := p.Launcher
	if !strings.Contains(program, "/") {
		program = strings.ToLower(program)
	}
	family, _, _ := strings.Cut(filepath.Base(program), ".") // as in mpiexec.mpich
	var known []string
	for _, kind := range kinds {
		if known = append(known, kind.programs...); slices.Contains(kind.programs, family) {
			p.Kind, p.perHost, p.words = kind, kind.oneHost, append([]string{program}, extra...)
			return nil
		}
	}
	return fmt.Errorf("--launcher %q: want %s, local, or a command with %s in it", p.Launcher, strings.Join(known, ", "), commandField)
}

// Program is the launcher's name, for messages.
func (p *Plan) Program() string { return filepath.Base(p.words[0]) }
