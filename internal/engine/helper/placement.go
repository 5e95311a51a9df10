package helper

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/cluster/launch"
)

func isSrun(launcher []string) bool {
	return slices.ContainsFunc(launcher, func(word string) bool { return filepath.Base(word) == "srun" })
}

// identifyLauncher finds out which arguments the launcher takes, and whether they can place the ranks.
func (p *Program) identifyLauncher() error {
	line, err := p.launcher()
	if err != nil || isSrun(line) || launch.IsFlux(line[0]) {
		return err
	}
	version, _ := p.output(append(line, "--version"))
	if p.Family = launch.FamilyOf(version); p.Family == launch.Standard && p.OpenMPI && p.Launcher == "" {
		p.Family = launch.OpenMPI
	}
	nodes, perNode := p.nodes(), p.ranksOn(p.Hosts[0])
	for i, host := range nodes {
		if n := p.ranksOn(host); p.Family == launch.PALS && (n > perNode || n < perNode && i < len(nodes)-1) {
			return fmt.Errorf("%s puts the same number of ranks on each node, but %s has %d and %s has %d: give --ranks-per-node", line[0], nodes[0], perNode, host, n)
		}
	}
	return nil
}

func (p *Program) nodes() []string { return slices.Compact(slices.Clone(p.Hosts)) }

// slots reads as "n1:3" for each node.
func (p *Program) slots() (slots []string) {
	for _, host := range p.nodes() {
		slots = append(slots, fmt.Sprint(host, ":", p.ranksOn(host)))
	}
	return slots
}

// place returns the launcher's arguments and variables that start each rank's copy of a command on that rank's node.
func (p *Program) place(launcher, command []string) (args, env []string, err error) {
	count := strconv.Itoa(len(p.Hosts))
	switch {
	case isSrun(launcher):
		args, env, err = p.placeBySrun(count)
	case launch.IsFlux(launcher[0]):
		args, err = p.placeByFlux(count)
	case p.Family == launch.OpenMPI:
		args = p.placeByOpenMPI(count)
	case p.Family == launch.PALS:
		args = []string{"-n", count, "--ppn", strconv.Itoa(p.ranksOn(p.Hosts[0])), "--hosts", strings.Join(p.nodes(), ","), "--cpu-bind", "none", "--wdir", "/"}
	case p.Family == launch.Standard && p.oneNode():
		args = []string{"-n", count}
	case p.Family == launch.Standard:
		for _, host := range p.nodes() {
			args = slices.Concat(args, []string{":", "-n", strconv.Itoa(p.ranksOn(host)), "-host", host}, command)
		}
		return args[1:], nil, nil
	case p.oneNode():
		args, env = []string{"-n", count, "-hosts", "127.0.0.1", "-wdir", "/"}, []string{"HYDRA_IFACE=lo", "HYDRA_LAUNCHER=fork", "I_MPI_HYDRA_BOOTSTRAP=fork", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0"}
	default: // Intel MPI ignores the counts in -hosts.
		var path string
		path, err = p.writeHostfile(p.slots())
		args, env = []string{"-machinefile", path, "-n", count, "-wdir", "/"}, launch.IntelVariables(p.getenv)
	}
	return append(args, command...), env, err
}

func (p *Program) placeBySrun(count string) (args, env []string, err error) {
	args = []string{"--ntasks=" + count, "--job-name=pfstest-mpi", "--overlap", "--overcommit", "--cpu-bind=none", "--export=ALL", "--chdir=/", "--input=none", "--kill-on-bad-exit=1"}
	if p.oneNode() { // Slurm's name for it need not be the host name
		return append(args, "--nodes=1", "--nodelist="+cmp.Or(os.Getenv("SLURMD_NODENAME"), p.Hosts[0])), nil, nil
	}
	path, err := p.writeHostfile(p.Hosts)
	return append(args, "--distribution=arbitrary"), []string{"SLURM_HOSTFILE=" + path}, err
}

// placeByFlux asks for one core of each node, whatever its ranks, and binds none. Only equal numbers of ranks can be asked for in that way.
func (p *Program) placeByFlux(count string) ([]string, error) {
	nodes, perNode := strconv.Itoa(len(p.nodes())), p.ranksOn(p.Hosts[0])
	tasks := []string{"--cores=" + nodes, "--tasks-per-node=" + strconv.Itoa(perNode)}
	if slices.ContainsFunc(p.nodes(), func(host string) bool { return p.ranksOn(host) != perNode }) {
		tasks = []string{"--ntasks=" + count}
	}
	path, err := p.writeHostfile(p.Hosts)
	return append(tasks, "--nodes="+nodes, "--requires=host:"+strings.Join(p.nodes(), ","), "--taskmap=hostfile:"+path,
		"--job-name=pfstest-mpi", "--cwd=/", "--setopt=cpu-affinity=off"), err
}

func (p *Program) placeByOpenMPI(count string) []string {
	hosts := strings.Join(p.slots(), ",")
	if p.oneNode() {
		hosts = "localhost:" + count
	}
	args := []string{"-n", count, "--host", hosts, "--map-by", "slot:OVERSUBSCRIBE", "--bind-to", "none", "--wdir", "/"}
	for _, name := range []string{"LD_LIBRARY_PATH", "LD_PRELOAD"} {
		if p.sets(name) {
			args = append(args, "-x", name)
		}
	}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-run-as-root")
	}
	return args
}

func (p *Program) writeHostfile(lines []string) (path string, err error) {
	path = filepath.Join(p.Folder, "hosts")
	return path, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}
