package faultfs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/role"
)

const serverRole role.Role = "faultfs"

// This lets any program that imports the package act as a server.
func init() {
	if role.Current() == serverRole {
		os.Exit(childMain())
	}
}

// request is one line on the child's stdin. The first has Mount set.
type request struct {
	Mount  *layout
	Set    bool
	Faults []Fault
}

type reply struct {
	Error string
	Fired int
}

// childMain serves until stdin ends, so the mounts go however the parent ends.
func childMain() int {
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	syscall.Umask(0) // the kernel has applied the caller's
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var srv server
	for {
		var req request
		if in.Decode(&req) != nil {
			break
		}
		var err error
		var rep reply
		switch {
		case req.Mount != nil:
			srv, err = serveHere(*req.Mount, Options{Faults: req.Faults})
		case req.Set:
			err = srv.setFaults(req.Faults)
		default:
			rep.Fired, err = srv.fired()
		}
		if err != nil {
			rep.Error = err.Error()
		}
		_ = out.Encode(rep) // if the parent is gone, so is stdin
	}
	if srv == nil || srv.stop() != nil {
		return 1
	}
	return 0
}

// childServer is the parent's end.
type childServer struct {
	where layout
	cmd   *exec.Cmd

	mu       sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

func serveInChild(where layout, opts Options) (server, error) {
	cmd := serverRole.Command()
	cmd.Stderr = os.Stderr
	// Its own group keeps Ctrl-C from it. SIGCONT lets a server that was
	// stopped see that its parent has died.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &childServer{where: where, cmd: cmd, requests: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
	if _, err := s.ask(request{Mount: &where, Faults: opts.Faults}); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

func (s *childServer) ask(req request) (fired int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rep reply
	if err := errors.Join(s.requests.Encode(req), s.replies.Decode(&rep)); err != nil {
		return 0, fmt.Errorf("the server process has ended: %w", err)
	}
	if rep.Error != "" {
		return 0, errors.New(rep.Error)
	}
	return rep.Fired, nil
}

func (s *childServer) setFaults(faults []Fault) error {
	_, err := s.ask(request{Set: true, Faults: faults})
	return err
}

func (s *childServer) fired() (int, error) { return s.ask(request{}) }

func (s *childServer) pid() int { return s.cmd.Process.Pid }

// stop kills the server, even a stopped one. That closes its end of each
// connection, and the kernel fails every call that was waiting.
func (s *childServer) stop() error {
	_ = s.cmd.Process.Kill() // it may be dead already
	_ = s.cmd.Wait()         // and its status is that of the kill
	return s.where.unmount()
}
