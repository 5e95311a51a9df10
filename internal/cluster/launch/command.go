package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/config/cmdline"
)

// SecretVariable carries the run's secret through launchers that pass on the
// environment. For the others it is the first line of standard input, or else in a file.
const SecretVariable = "PFSTEST_INTERNAL_SECRET"

// The fields of a template.
const (
	commandField = "{command}"
	hostField    = "{host}"
	hostsField   = "{hosts}"
)

// Agent returns an agent's command line. hostID tells the agent which host it is
// on: it is an index into the host list, or a variable that holds an index or a name.
type Agent func(hostID string) []string

// byHostname is a host id that names no variable, so that the agent goes by its host name.
const byHostname = "-"

// Kind is a family of launchers that take the same arguments.
type Kind struct {
	programs []string
	// command starts one agent on each of the hosts, free to use all of its cores. It tells
	// the launcher not to end the others when one dies, so that the run can say which did.
	command func(p *Plan, hosts hostNames, agent Agent) []string
	// oneHost means that a command takes only one host, and gets the secret on its standard input.
	oneHost bool
	// hasFamilies means that its arguments depend on what it prints for --version.
	hasFamilies bool
	// OwnNodeNames means that its names for nodes need not be host names.
	OwnNodeNames bool
	// Quiet means that it may print nothing when a node lacks the executable.
	Quiet bool
}

var (
	kinds = []*Kind{
		{programs: []string{"srun"}, command: (*Plan).srun, OwnNodeNames: true},
		{programs: []string{"mpiexec", "mpirun"}, command: (*Plan).mpiexec, hasFamilies: true, Quiet: true},
		{programs: []string{"ssh"}, command: (*Plan).ssh, oneHost: true},
		{programs: []string{"flux"}, command: (*Plan).flux, OwnNodeNames: true},
		{programs: []string{"qrsh"}, command: (*Plan).qrsh, oneHost: true},
		{programs: []string{"pbs_tmrsh", "blaunch"}, command: (*Plan).hostThenCommand, oneHost: true},
	}
	template = &Kind{command: (*Plan).template}
)

// commands is one command for all hosts, or one for each. In the second case an agent's host id is always its host's index.
func (p *Plan) commands(ctx context.Context, agent Agent) (commands [][]string) {
	if p.Kind.hasFamilies && p.version == "" {
		p.version, _ = p.ask(ctx, "--version")
	}
	if !p.perHost {
		return [][]string{p.Kind.command(p, p.List.Names(), agent)}
	}
	for i, host := range p.List.Names() {
		commands = append(commands, p.Kind.command(p, hostNames{host}, func(string) []string { return agent(strconv.Itoa(i)) }))
	}
	return commands
}

type hostNames []string

func (h hostNames) count() string { return strconv.Itoa(len(h)) }
func (h hostNames) list() string  { return strings.Join(h, ",") }

// withArgs puts the user's arguments after ours, so that they override them.
func (p *Plan) withArgs(agent []string, args ...string) []string {
	return slices.Concat(p.words[:1], args, p.words[1:], agent)
}

func (p *Plan) srun(hosts hostNames, agent Agent) []string {
	return p.withArgs(agent("SLURMD_NODENAME"),
		"--nodes="+hosts.count(), "--ntasks="+hosts.count(), "--ntasks-per-node=1", "--nodelist="+hosts.list(), "--job-name=pfstest",
		"--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/", "--input=none",
		"--kill-on-bad-exit=0", "--wait=0", "--no-kill")
}

func (p *Plan) mpiexec(hosts hostNames, agent Agent) []string {
	hydra := p.withArgs(agent("PMI_RANK"), "-n", hosts.count(), "-ppn", "1", "-hosts", hosts.list(), "-wdir", "/", "-disable-auto-cleanup")
	switch FamilyOf(p.version) {
	case OpenMPI:
		return p.withArgs(agent("OMPI_COMM_WORLD_RANK"),
			"-n", hosts.count(), "--host", hosts.list(), "--map-by", "seq:oversubscribe", "--bind-to", "none", "--wdir", "/", "--stdin", "none",
			"-x", SecretVariable, "--enable-recovery", "--mca", "orte_keep_fqdn_hostnames", "1")
	case Hydra:
		return hydra
	case IntelMPI:
		return slices.Concat([]string{"env", "I_MPI_PIN=0"}, IntelVariables(os.Getenv), hydra)
	case PALS:
		return p.withArgs(agent("PALS_RANKID"), "-n", hosts.count(), "--ppn", "1", "--hosts", hosts.list(), "--cpu-bind", "none", "--wdir", "/", "--no-abort-on-failure")
	default:
		var parts []string
		for _, host := range hosts {
			parts = slices.Concat(parts, []string{":", "-n", "1", "-host", host}, agent(byHostname))
		}
		return slices.Concat(p.words, parts[1:])
	}
}

// IsFlux reports whether a program is Flux's command.
func IsFlux(program string) bool { return filepath.Base(program) == "flux" }

// flux would give each task one core, and bind it there, were the nodes not asked for whole. Jobs that must share them are only left unbound.
func (p *Plan) flux(hosts hostNames, agent Agent) []string {
	cores := map[bool]string{false: "--exclusive", true: "--setopt=cpu-affinity=off"}[p.SharesNodes]
	return p.withArgs(agent(byHostname), "run", "--nodes="+hosts.count(), "--ntasks="+hosts.count(), cores, "--requires=host:"+hosts.list(),
		"--job-name=pfstest", "--cwd=/", "--setopt=exit-timeout=none")
}

// qrsh hands the words to a shell. It is not given -V, since Grid Engine keeps a task's variables in a file that others can read.
func (p *Plan) qrsh(hosts hostNames, agent Agent) []string {
	return slices.Concat(p.words, []string{"-inherit", hosts[0], "exec " + shellquote.Join(agent(byHostname)...)})
}

func (p *Plan) hostThenCommand(hosts hostNames, agent Agent) []string {
	return slices.Concat(p.words, hosts, agent(byHostname))
}

// NeedsSecretFile reports a launcher that is known to pass on neither variables nor standard input.
func (p *Plan) NeedsSecretFile() bool {
	return slices.ContainsFunc(p.words, func(word string) bool { return filepath.Base(word) == "pbs_tmrsh" || filepath.Base(word) == "pbsdsh" })
}

// ssh keeps an option's first value, so the user's come first. A terminal would echo the secret.
func (p *Plan) ssh(hosts hostNames, agent Agent) []string {
	return slices.Concat(p.words, []string{"-T", "-o", "BatchMode=yes", hosts[0], "exec " + shellquote.Join(agent(byHostname)...)})
}

// template makes {command} several words where it stands alone, and quotes it for a shell inside a longer word.
func (p *Plan) template(hosts hostNames, agent Agent) (words []string) {
	command, host := agent("SLURMD_NODENAME"), hosts[0]
	if strings.Contains(p.Launcher, hostField) { // Beside {host}, the other fields stand for the whole run.
		hosts = p.List.Names()
	}
	fields := strings.NewReplacer(commandField, shellquote.Join(command...), hostField, host, hostsField, hosts.list(), "{nodes}", hosts.count())
	for _, word := range p.words {
		if word == commandField {
			words = append(words, command...)
		} else {
			words = append(words, fields.Replace(word))
		}
	}
	return words
}

// checkTemplate refuses a template in which a shell could split or run a path of the agent's command line.
func (p *Plan) checkTemplate(agent []string) error {
	awkward := slices.IndexFunc(agent, func(word string) bool { return strings.Contains(word, "/") && !cmdline.Plain(word) })
	if p.Kind != template || awkward < 0 {
		return nil
	}
	for i, word := range p.words {
		before, after, found := strings.Cut(word, commandField)
		shells := cmdline.Shells(p.words[:i])
		// The quoting in template holds for one shell, and outside quotes.
		quoted := word != commandField && shells <= 1 && cmdline.Shells(strings.Fields(before)) == 0 && !strings.ContainsAny(before+after, "'\"`\\#<")
		if found && !quoted && (word != commandField || shells > 0) {
			return fmt.Errorf("--launcher: a shell in the template could split or run the path %q: use a path with no spaces or special characters", agent[awkward])
		}
	}
	return nil
}
