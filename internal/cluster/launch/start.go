package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
)

// Launch is the launcher's processes.
type Launch struct {
	// Exits is signalled when one ends.
	Exits     chan struct{}
	processes []*process
	// perHost says that each host has a process of its own.
	perHost bool
}

// Start starts an agent on each of the plan's hosts. Stop must follow.
func (p *Plan) Start(ctx context.Context, agent Agent, secret link.Secret) (*Launch, error) {
	if err := p.checkTemplate(agent(byHostname)); err != nil {
		return nil, err
	}
	l := &Launch{Exits: make(chan struct{}, 1)}
	input := ""
	if p.Kind.oneHost || p.Kind == template {
		input = string(secret) + "\n"
	}
	for _, words := range p.commands(ctx, agent) {
		started, err := start(words, input, l.Exits, SecretVariable+"="+string(secret))
		if err != nil {
			l.Stop(0)
			return nil, fmt.Errorf("starting %s: %w", p.Program(), err)
		}
		l.processes = append(l.processes, started)
	}
	l.perHost = len(l.processes) == len(p.List.Hosts)
	return l, nil
}

// ask returns what the launcher prints for the arguments, and whether it succeeded.
func (p *Plan) ask(ctx context.Context, args ...string) (printed string, ok bool) {
	asked, err := start(append([]string{p.words[0]}, args...), "", nil)
	if err != nil {
		return err.Error(), false
	}
	select {
	case <-asked.exited:
		ok = asked.cmd.ProcessState.Success()
	case <-ctx.Done():
	case <-time.After(p.Timeout):
	}
	asked.signal(syscall.SIGKILL)
	return asked.printed(), ok
}

func (l *Launch) processOf(host int) *process { return l.processes[min(host, len(l.processes)-1)] }

// Serves reports whether the process that was to start a host's agent is still there.
func (l *Launch) Serves(host int) bool { return l.processOf(host).running() }

// Output returns what the process that serves a host has printed, and how it ended, if it has.
func (l *Launch) Output(host int) (printed, ending string) {
	p := l.processOf(host)
	if p.running() {
		return p.printed(), ""
	}
	return p.printed(), p.cmd.ProcessState.String()
}

// Stop gives the launcher time to end by itself, as it does when its agents have.
func (l *Launch) Stop(grace time.Duration) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		for _, p := range l.processes {
			select {
			case <-p.exited:
			case <-ctx.Done():
				p.signal(signal)
			}
		}
		cancel()
		grace = time.Second
	}
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	again  func() (*process, error)

	mu     sync.Mutex
	output []byte
}

func start(words []string, input string, exits chan<- struct{}, env ...string) (*process, error) {
	p := &process{cmd: role.Program(context.Background(), words...), exited: make(chan struct{})}
	p.again = func() (*process, error) { return start(words, input, exits, env...) }
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), ShapesSlurmSteps), env...) // an mpiexec may call srun too
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(input), p, p
	p.cmd.WaitDelay = 500 * time.Millisecond // a shared ssh connection keeps the pipe open
	// A process group of its own keeps Ctrl-C from it. A session of its own would
	// also escape nice, on kernels that schedule by session.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
		select {
		case exits <- struct{}{}:
		default:
		}
	}()
	return p, nil
}

const outputCap = 64 << 10

// Write keeps the start of what the launcher prints.
func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output = append(p.output, b[:min(len(b), outputCap-len(p.output))]...)
	return len(b), nil
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.output)
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// signal reaches the launcher's own children too, such as the ssh under an mpiexec.
func (p *process) signal(signal syscall.Signal) {
	if p.running() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGCONT)
	}
}
