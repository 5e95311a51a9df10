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
)

// Agent returns an agent's command line. hostID tells the agent which host it is
// on: it is an index into the host list, or a variable that holds an index or a name.
type Agent func(hostID string) []string

// byHostname is a host id that names no variable, so that the agent goes by its host name.
const byHostname = "-"

// Kind is a family of launchers that take the same arguments.
type Kind struct {
	programs []string
	// commands start one agent on each host, free to use all of its cores. They tell
	// the launcher not to end the others when one dies, so that the run can say which did.
	commands      func(p *Plan, ctx context.Context, agent Agent) [][]string
	secretOnStdin bool
	// OwnNodeNames means that its names for nodes need not be host names.
	OwnNodeNames bool
	// Quiet means that it may print nothing when a node lacks the executable.
	Quiet bool
}

var (
	kinds = []*Kind{
		{programs: []string{"srun"}, commands: (*Plan).srun, OwnNodeNames: true},
		{programs: []string{"mpiexec", "mpirun"}, commands: (*Plan).mpiexec, Quiet: true},
		{programs: []string{"ssh"}, commands: (*Plan).ssh, secretOnStdin: true},
		{programs: []string{"flux"}, commands: (*Plan).flux, OwnNodeNames: true},
		{programs: []string{"qrsh"}, commands: (*Plan).qrsh, secretOnStdin: true},
		{programs: []string{"pbs_tmrsh", "blaunch"}, commands: (*Plan).eachHost, secretOnStdin: true},
	}
	template = &Kind{commands: (*Plan).template, secretOnStdin: true}
)

func (p *Plan) count() string { return strconv.Itoa(len(p.List.Hosts)) }
func (p *Plan) names() string { return strings.Join(p.List.Names(), ",") }

// once is a single command for all hosts. The user's arguments follow ours, and so override them.
func (p *Plan) once(agent []string, args ...string) [][]string {
	return [][]string{slices.Concat(p.words[:1], args, p.words[1:], agent)}
}

func (p *Plan) srun(_ context.Context, agent Agent) [][]string {
	return p.once(agent("SLURMD_NODENAME"),
		"--nodes="+p.count(), "--ntasks="+p.count(), "--ntasks-per-node=1", "--nodelist="+p.names(), "--job-name=pfstest",
		"--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/", "--input=none",
		"--kill-on-bad-exit=0", "--wait=0", "--no-kill")
}

func (p *Plan) mpiexec(ctx context.Context, agent Agent) [][]string {
	if p.version == "" {
		p.version, _ = p.ask(ctx, "--version")
	}
	switch FamilyOf(p.version) {
	case OpenMPI:
		return p.once(agent("OMPI_COMM_WORLD_RANK"),
			"-n", p.count(), "--host", p.names(), "--map-by", "seq:oversubscribe", "--bind-to", "none", "--wdir", "/", "--stdin", "none",
			"-x", SecretVariable, "--enable-recovery", "--mca", "orte_keep_fqdn_hostnames", "1")
	case Hydra:
		return p.once(agent("PMI_RANK"), "-n", p.count(), "-ppn", "1", "-hosts", p.names(), "-wdir", "/", "-disable-auto-cleanup")
	case IntelMPI:
		command := p.once(agent("PMI_RANK"), "-n", p.count(), "-ppn", "1", "-hosts", p.names(), "-wdir", "/", "-disable-auto-cleanup")
		return [][]string{slices.Concat([]string{"env", "I_MPI_PIN=0"}, IntelVariables(os.Getenv), command[0])}
	case PALS:
		return p.once(agent("PALS_RANKID"), "-n", p.count(), "--ppn", "1", "--hosts", p.names(), "--cpu-bind", "none", "--wdir", "/", "--no-abort-on-failure")
	default:
		var parts []string
		for _, host := range p.List.Names() {
			parts = slices.Concat(parts, []string{":", "-n", "1", "-host", host}, agent(byHostname))
		}
		return [][]string{slices.Concat(p.words, parts[1:])}
	}
}

// flux would give each task one core, and bind it there, were the nodes not asked for whole.
func (p *Plan) flux(_ context.Context, agent Agent) [][]string {
	return p.once(agent(byHostname), "run", "--nodes="+p.count(), "--ntasks="+p.count(), "--exclusive", "--requires=host:"+p.names(),
		"--job-name=pfstest", "--cwd=/", "--setopt=exit-timeout=none")
}

// qrsh hands the words to a shell. It is not given -V, since Grid Engine keeps a task's variables in a file that others can read.
func (p *Plan) qrsh(_ context.Context, agent Agent) (commands [][]string) {
	for i, host := range p.List.Names() {
		commands = append(commands, slices.Concat(p.words, []string{"-inherit", host, "exec " + shellquote.Join(agent(strconv.Itoa(i))...)}))
	}
	return commands
}

func (p *Plan) eachHost(_ context.Context, agent Agent) (commands [][]string) {
	for i, host := range p.List.Names() {
		commands = append(commands, slices.Concat(p.words, []string{host}, agent(strconv.Itoa(i))))
	}
	return commands
}

// NeedsSecretFile reports a launcher that is known to pass on neither variables nor standard input.
func (p *Plan) NeedsSecretFile() bool {
	return slices.ContainsFunc(p.words, func(word string) bool { return filepath.Base(word) == "pbs_tmrsh" || filepath.Base(word) == "pbsdsh" })
}

// ssh keeps an option's first value, so the user's come first. A terminal would echo the secret.
func (p *Plan) ssh(_ context.Context, agent Agent) (commands [][]string) {
	for i, host := range p.List.Names() {
		remote := "exec " + shellquote.Join(agent(strconv.Itoa(i))...)
		commands = append(commands, slices.Concat(p.words, []string{"-T", "-o", "BatchMode=yes", host, remote}))
	}
	return commands
}

func (p *Plan) template(_ context.Context, agent Agent) (commands [][]string) {
	if !strings.Contains(p.Launcher, hostField) {
		return [][]string{p.fill(agent("SLURMD_NODENAME"), "")}
	}
	for i, host := range p.List.Names() {
		commands = append(commands, p.fill(agent(strconv.Itoa(i)), host))
	}
	return commands
}

// fill makes {command} several words where it stands alone, and quotes it for a shell inside a longer word.
func (p *Plan) fill(agent []string, host string) (words []string) {
	fields := strings.NewReplacer(commandField, shellquote.Join(agent...), hostField, host, "{hosts}", p.names(), "{nodes}", p.count())
	for _, word := range p.words {
		if word == commandField {
			words = append(words, agent...)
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
		// The quoting of fill holds for one shell, and outside quotes.
		quoted := word != commandField && shells <= 1 && cmdline.Shells(strings.Fields(before)) == 0 && !strings.ContainsAny(before+after, "'\"`\\#<")
		if found && !quoted && (word != commandField || shells > 0) {
			return fmt.Errorf("--launcher: a shell in the template could split or run the path %q: use a path with no spaces or special characters", agent[awkward])
		}
	}
	return nil
}
