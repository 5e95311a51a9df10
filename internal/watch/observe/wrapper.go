package observe

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/watch/recorder"
)

const (
	// RankCommand is the subcommand that a launcher starts in place of each rank.
	RankCommand = "watch-rank"
	// wrapperName is its name in /proc, by which a watchdog on the same node leaves it alone.
	wrapperName = "pfstest-rank"
)

// ContactVariable tells a rank's wrapper where the watchdog is. Open MPI passes
// on only the variables that begin with OMPI_.
const ContactVariable = "OMPI_PFSTEST_WATCH"

// What the watchdog and the wrappers say to each other, besides Poll and Inspection.
type (
	// Hello is a wrapper's first message.
	Hello struct {
		ID   native.Identity
		Node string
		PID  int
		// Command tells the jobs of a test suite apart.
		Command []string
	}
	// Welcome answers Hello.
	Welcome struct {
		Interval time.Duration
		Node     string
		// Trace is nil unless the rank is to be recorded.
		Trace *recorder.Order
	}
	// Evidence answers Inspection.
	Evidence struct{ Processes []diagnose.Process }
	// Finish tells a wrapper to kill its rank.
	Finish struct{}
	// Goodbye is a wrapper's last message, with the pids that outlived SIGKILL.
	Goodbye struct{ Left []int }
)

func init() {
	for _, message := range []any{Hello{}, Welcome{}, Poll{}, Inspection{}, Evidence{}, Finish{}, Goodbye{}, Time{}, TracePart{}} {
		gob.Register(message)
	}
}

// Rank runs one rank's program, reports on it to the watchdog, and returns its exit code.
func Rank(command []string) (int, error) {
	_ = os.WriteFile("/proc/self/comm", []byte(wrapperName), 0)
	conn, err := callWatchdog(os.Getenv(ContactVariable))
	if err != nil {
		return 0, err
	}
	id := identify(os.Environ())
	conn.Send(Hello{id, NodeName(), os.Getpid(), command})
	answer, err := conn.Receive()
	welcome, welcomed := answer.(Welcome)
	if !welcomed {
		return 0, fmt.Errorf("pfstest watch did not answer; is it the same build? %w", err)
	}

	// The rank stays in our process group, so it gets the launcher's signals
	// itself. We must only outlive them.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	cmd := role.Program(context.Background(), command...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var traced *rankTrace
	if welcome.Trace != nil {
		if traced, err = startTrace(conn, welcome, id.Size); err != nil {
			return 0, fmt.Errorf("--trace, on %s: %w", NodeName(), err)
		}
		cmd.Env = append(cmd.Environ(), traced.Environment()...)
	}
	t, err := StartTree(cmd)
	if err != nil {
		return 0, err
	}
	o := New(t, t.All, func(int) native.Identity { return id })
	go o.Follow(t.Exited, welcome.Interval, func(p Poll) { conn.Send(p) })
	released := make(chan struct{})
	go func() {
		defer close(released)
		serve(conn, o)
	}()

	code := 128 + int(syscall.SIGKILL)
	select {
	case <-t.Exited:
		code = t.ExitCode()
	case <-released:
	}
	left := t.End(0)
	if traced != nil {
		traced.send(conn)
	}
	conn.Send(Goodbye{Left: left})
	procinfo.Within(KillTimeout, func() bool { conn.Flush(); <-released; return true })
	return code, nil
}

// serve answers the watchdog until it says to finish, or is gone.
func serve(conn *wire.Conn, o *Observer) {
	for {
		message, _ := conn.Receive()
		ask, asked := message.(Inspection)
		if !asked {
			return
		}
		go func() { conn.Send(Evidence{o.Inspect(ask)}) }()
	}
}

func callWatchdog(contact string) (*wire.Conn, error) {
	if contact == "" {
		return nil, errors.New(RankCommand + " runs only under pfstest watch, with a launcher that passes on $" + ContactVariable +
			". If a script calls it, give pfstest watch --interface")
	}
	parts := strings.Split(contact, ",")
	conn, err := link.Secret(parts[0]).DialOffer(parts[1:])
	if err != nil {
		return nil, fmt.Errorf("%s cannot reach pfstest watch at %w; choose the network with --interface", NodeName(), err)
	}
	return wire.NewConn(conn), nil
}
