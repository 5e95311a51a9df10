package join

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/agent"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/mesh"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// orphanedAfter is how long an agent outlives a coordinator whose node has gone silent.
const orphanedAfter = 20 * time.Second

// agentMain runs an agent that a launcher started. Its arguments are
// its host id and the coordinator's addresses.
func agentMain(args []string) {
	if err := serve(args); err != nil {
		hostname, _ := os.Hostname()
		fmt.Fprintf(os.Stderr, "pfstest on %s: %v\n", hostname, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(args []string) error {
	_ = os.Chdir("/")
	// A rank that outlives SIGKILL must not hold what the launcher left open.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if len(args) < 2 {
		return errors.New("the launcher dropped the agent's arguments")
	}
	options, err := readOptions(args[1:])
	if err != nil {
		return err
	}
	secret, err := options.takeSecret()
	if err != nil {
		return err
	}
	socket, err := secret.DialOffer(options.endpoints)
	if err != nil {
		return fmt.Errorf("cannot connect to the coordinator at %w; behind a firewall, name its open ports with --ports", err)
	}
	go closeWhenSilent(socket)
	listener, port, err := options.ports.Listen()
	if err != nil {
		return err
	}
	h, err := newHello(args[0], socket.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), port)
	if err != nil {
		return err
	}
	conn := wire.NewConn(socket)
	conn.Send(h)
	message, _ := conn.Receive()
	if w, needed := message.(welcome); needed {
		m := mesh.New(secret, w.Self, w.Name, listener, func(question wire.Locate) { conn.Send(question) })
		if answerLinkChecks(conn, m) {
			agent.Serve(conn, m, w.Self, w.Nodes)
		}
	}
	return nil
}

// closeWhenSilent relies on the agent's beats, since an idle connection is never found silent.
func closeWhenSilent(socket *net.TCPConn) {
	var silence link.Silence
	for silence.Measure(socket) < orphanedAfter {
		time.Sleep(time.Second)
	}
	_ = socket.Close()
}

func newHello(hostID string, used netip.Addr, port uint16) (h hello, err error) {
	if _, notNumber := strconv.Atoi(hostID); notNumber != nil {
		hostID = os.Getenv(hostID)
	}
	var name unix.Utsname
	_ = unix.Uname(&name)
	h = hello{HostID: hostID, Hostname: unix.ByteSliceToString(name.Nodename[:]), Kernel: unix.ByteSliceToString(name.Release[:]), Port: port}
	if h.Build, err = build(); err != nil {
		return h, err
	}
	if h.Identity, err = procinfo.NodeIdentity(); err != nil {
		return h, err
	}
	h.Addresses, err = link.Addresses()
	if i := slices.IndexFunc(h.Addresses, func(a link.Address) bool { return a.IP == used }); i > 0 {
		h.Addresses[0], h.Addresses[i] = h.Addresses[i], h.Addresses[0]
	}
	return h, err
}

// dialler is what answerLinkChecks needs of a mesh.
type dialler interface {
	Learn(wire.Peers)
	Reach(node int) (netip.Addr, error)
}

// answerLinkChecks connects to the nodes that the coordinator lists, and reports whether the run goes on afterwards.
func answerLinkChecks(conn *wire.Conn, m dialler) bool {
	for {
		message, _ := conn.Receive()
		trial, ok := message.(linkCheck)
		if !ok {
			return message == proceed{}
		}
		m.Learn(trial.Peers)
		conn.Send(tryLinks(m, slices.Sorted(maps.Keys(trial.Peers))))
	}
}

func tryLinks(m dialler, peers []int) linkReport {
	addresses, failures := make([]netip.Addr, len(peers)), make([]error, len(peers))
	var trying sync.WaitGroup
	for i, peer := range peers {
		trying.Go(func() { addresses[i], failures[i] = m.Reach(peer) })
	}
	trying.Wait()
	result := linkReport{By: map[int]netip.Addr{}}
	for i, peer := range peers {
		if failures[i] != nil {
			result.Failures = append(result.Failures, failures[i].Error())
		} else {
			result.By[peer] = addresses[i]
		}
	}
	return result
}

// An agent with arguments was started by a launcher, and has to call in first.
func init() {
	role.Define(string(role.Agent), func() {
		if len(os.Args) > 2 {
			agentMain(os.Args[2:])
		}
		agent.Main()
	})
}
