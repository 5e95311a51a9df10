package helper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Process is one rank's running helper.
type Process struct {
	Program *Program
	World   *group.Group
	Stop    engine.Stop

	image       *os.File
	lifeline    net.Conn // the kernel kills the helper when this closes
	requests    net.Conn
	pid         int
	printed     transcript // by the helper
	outputEnded chan struct{}

	// Only rank 0 has a launcher.
	launcherSaid transcript
	launcherGone chan struct{}
}

// Start is collective over all of a job's ranks. It returns once MPI_Init has.
func Start(program *Program, world *group.Group, stop engine.Stop) *Process {
	p := &Process{Program: program, World: world, Stop: stop, outputEnded: make(chan struct{})}
	defer world.Label(world.Label("start MPI"))
	defer keepAlive()()
	defer time.AfterFunc(startLimit, func() { p.cannotStart(fmt.Errorf("no answer in %v", startLimit)) }).Stop()
	if err := p.start(); err != nil {
		if world.Rank() != 0 {
			time.Sleep(outputWait) // rank 0 can say more, as it has the launcher's output
		}
		p.cannotStart(err)
	}
	return p
}

func (p *Process) cannotStart(err error) {
	advice := "if the launcher is another library's, name the right one with --mpiexec"
	if isSrun(strings.Fields(p.Program.Launcher)) {
		advice = "srun must speak the library's PMI: choose one of srun --mpi=list with SLURM_MPI_TYPE"
	}
	p.Stop(judge.Harness, fmt.Sprintf("%s does not start (%v): %s%s", p.Program.Version, err, advice, quoted(p.printed.String()+p.launcherSaid.String())))
}

func (p *Process) start() error {
	name, err := p.World.Bcast(0, []byte("pfstest-"+rand.Text()))
	if err != nil {
		return err
	}
	socket := string(name)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("@%s-%d", socket, p.World.Rank())})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	var path string
	if p.image, path, err = p.Program.image(); err != nil {
		return err
	}
	paths, err := p.World.Allgather([]byte(path))
	if err != nil {
		return err
	}
	if p.World.Rank() == 0 {
		if err := p.launch(socket, paths, func() { _ = listener.Close() }); err != nil {
			return err
		}
	}
	if err := p.accept(listener); err != nil {
		return err
	}
	answer, err := p.exchange(NewRequest("MPI_Init", p.Program.surplusRanks(p.World.Rank()), int64(os.Getppid())))
	if err == nil && answer.Value != int64(p.World.Size()) {
		err = fmt.Errorf("MPI_COMM_WORLD has size %d, not %d", answer.Value, p.World.Size())
	}
	if err != nil {
		return err
	}
	return p.World.Barrier()
}

func (p *Process) launch(socket string, helpers [][]byte, onExit func()) error {
	line, err := p.Program.launcher()
	if err != nil {
		return err
	}
	if launch.IsFlux(line[0]) && !slices.Contains(line, "run") {
		line = slices.Insert(line, 1, "run")
	}
	command := []string{"/bin/sh", "-c", startScript, socket}
	for _, helper := range helpers {
		command = append(command, string(helper))
	}
	args, env, err := p.Program.place(line, command)
	if err != nil {
		return err
	}
	cmd := p.Program.command(slices.Concat(line, args))
	cmd.Env = append(cmd.Env, p.Program.environment(env)...)
	cmd.Stdout, cmd.Stderr = &p.launcherSaid, &p.launcherSaid
	if err := cmd.Start(); err != nil {
		return err
	}
	p.launcherGone = make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(p.launcherGone)
		onExit()
	}()
	return nil
}

// accept takes the helper's three connections, in the order in which it makes them.
func (p *Process) accept(listener *net.UnixListener) error {
	var conns []net.Conn
	for len(conns) < 3 {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return errors.New("the launcher has ended")
		} else if err != nil {
			return err
		}
		// Any user of the node can reach an abstract socket.
		if peer := peerOf(conn); peer != nil && int(peer.Uid) == os.Geteuid() {
			conns, p.pid = append(conns, conn), int(peer.Pid)
		} else {
			_ = conn.Close()
		}
	}
	p.lifeline, p.requests = conns[0], conns[2]
	flight.Delegate(p.pid)
	go func() {
		_, _ = io.Copy(io.MultiWriter(&p.printed, os.Stderr), conns[1])
		close(p.outputEnded)
	}()
	return nil
}

func peerOf(conn *net.UnixConn) (peer *unix.Ucred) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	return peer
}

// The launcher kills all helpers when one dies. Ranks whose helper printed nothing
// wait for outputWait, so that the rank that knows the cause reports first.
const outputWait = time.Second

// output is all that a helper which is ending has printed.
func (p *Process) output() string {
	select {
	case <-p.outputEnded:
	case <-time.After(outputWait):
	}
	return p.printed.String()
}

// died ends the job for a helper that has gone in mid-call.
func (p *Process) died(call string) {
	said := p.output()
	if _, own, ours := strings.Cut(said, "pfstest helper: "); ours {
		p.Stop(judge.Harness, "the MPI helper failed in "+oneLine(own))
	}
	if said == "" {
		time.Sleep(outputWait)
		if p.World.Rank() != 0 {
			time.Sleep(outputWait)
		}
		said = p.launcherSaid.String()
	}
	p.Stop(judge.Died, fmt.Sprintf("the MPI job ended with rank %d in %s%s", p.World.Rank(), call, quoted(said)))
}

// Close finalizes MPI. It is no error if the job has gone, as it does when a spec kills a rank.
func (p *Process) Close() {
	_, _ = p.exchange(NewRequest("MPI_Finalize"))
	// All helpers have now done their I/O. MPI_Finalize gets only so long, since
	// MPICH 4.0 over TCP can stay in it for ever, which says nothing of any file.
	gone := p.outputEnded
	if p.launcherGone != nil { // it would be killed with this rank, before it has cleaned up
		gone = p.launcherGone
	}
	defer keepAlive()()
	select {
	case <-gone:
	case <-time.After(5 * time.Second):
	}
}

// transcript keeps the start of what a process prints.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(b []byte) (int, error) {
	const limit = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b[:min(len(b), limit-len(t.text))]...)
	return len(b), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
