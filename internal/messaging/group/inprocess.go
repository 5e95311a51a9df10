package group

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// RunInProcess runs each rank of a job as a goroutine, over the real
// transport. Nodes are simulated: their routers hand frames to each other.
func RunInProcess(config transport.Config, body func(*Group) error) error {
	return RunCounting(config, new(Traffic), body)
}

// Traffic counts what the agents of simulated nodes would have done.
type Traffic struct{ Frames, FrameBytes, Connections atomic.Int64 }

// RunCounting is RunInProcess for a caller that wants to know the traffic.
func RunCounting(config transport.Config, traffic *Traffic, body func(*Group) error) error {
	config.Goroutines = true
	routers := make([]*transport.Router, slices.Max(config.NodeOf)+1)
	for node := range routers {
		router, err := transport.NewRouter(config, node, func(to int, frame transport.Frame) {
			traffic.Frames.Add(1)
			traffic.FrameBytes.Add(int64(len(frame)))
			_ = routers[to].Deliver(frame)
		})
		if err != nil {
			return err
		}
		defer router.Close()
		routers[node] = router
	}
	brokers, err := pairedBrokers(config, len(routers), traffic)
	for _, broker := range brokers {
		defer broker.Close()
	}
	if err != nil {
		return err
	}
	worlds := make([]*Group, len(config.NodeOf))
	for rank, node := range config.NodeOf {
		file, err := routers[node].RankFile(rank)
		if err != nil {
			return err
		}
		endpoint, err := transport.Join(config, rank, file)
		if err != nil {
			return err
		}
		var toBroker *direct.Endpoint
		if brokers != nil {
			if file, err = brokers[node].RankFile(); err != nil {
				return err
			}
			toBroker = direct.Join(config, file)
			defer toBroker.Close()
		}
		worlds[rank] = World(endpoint, toBroker)
	}
	failures := make([]error, len(worlds))
	var ranks sync.WaitGroup
	for rank, world := range worlds {
		ranks.Go(func() {
			defer world.Leave()
			if err := body(world); err != nil {
				failures[rank] = fmt.Errorf("rank %d: %w", rank, err)
			}
		})
	}
	ranks.Wait()
	for _, world := range worlds {
		for each := range world.job.groups {
			each.Free()
		}
	}
	return errors.Join(failures...)
}

// pairedBrokers connect simulated nodes by socket pairs.
func pairedBrokers(config transport.Config, nodes int, traffic *Traffic) (brokers []*direct.Broker, err error) {
	for node := 0; node < nodes && direct.Wanted(config); node++ {
		broker, err := direct.NewBroker(node, func(key direct.Key) direct.Socket {
			fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
			if err != nil {
				panic(err)
			}
			traffic.Connections.Add(1)
			brokers[key.ServerNode].Accept(key, pairedSocket(fds[0]))
			return pairedSocket(fds[1])
		})
		if err != nil {
			return brokers, err
		}
		brokers = append(brokers, broker)
	}
	return brokers, nil
}

type pairedSocket int

func (s pairedSocket) Fd() int                 { return int(s) }
func (s pairedSocket) Close()                  { _ = unix.Close(int(s)) }
func (pairedSocket) Break(errno syscall.Errno) { panic(fmt.Sprint("a socket pair broke: ", errno)) }
