package comm

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

const (
	rankVariable = "PFSTEST_INTERNAL_COMM_RANK"
	transportFD  = 3
)

// Run runs body in each of several processes on this machine, and returns once
// all have ended. If one fails or dies, the rest are killed.
//
// The processes are this program, started again with the same arguments. In
// them Run does not return, so call it once, near the start of main.
func Run(ranks int, body func(*Comm) error) error {
	config, err := oneNode(ranks)
	if err != nil {
		return err
	}
	if rank, err := strconv.Atoi(os.Getenv(rankVariable)); err == nil {
		if err := beRank(config, rank, body); err != nil {
			fmt.Fprintf(os.Stderr, "rank %d: %v\n", rank, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	router, err := transport.NewRouter(config, 0, nil)
	if err != nil {
		return err
	}
	defer router.Close()

	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() {
			if err := runProcess(ctx, router, rank); err != nil {
				fail(fmt.Errorf("rank %d: %w", rank, err))
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// RunInProcess is Run with goroutines for ranks, which suits tests. They share
// one process's fcntl locks, so those do not keep them apart.
func RunInProcess(ranks int, body func(*Comm) error) error {
	config, err := oneNode(ranks)
	if err != nil {
		return err
	}
	return group.RunInProcess(config, func(g *group.Group) error { return body((*Comm)(g)) })
}

func oneNode(ranks int) (transport.Config, error) {
	if ranks < 1 || ranks > transport.MaxRanksPerNode {
		return transport.Config{}, fmt.Errorf("cannot run %d ranks: the range is 1 to %d", ranks, transport.MaxRanksPerNode)
	}
	return transport.Config{NodeOf: make([]int, ranks), Kind: transport.SharedMemory, Wait: transport.Futex}, nil
}

func runProcess(ctx context.Context, router *transport.Router, rank int) error {
	file, err := router.RankFile(rank)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// The death signal follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := role.Self(ctx, os.Args[1:]...)
	cmd.Env = append(os.Environ(), rankVariable+"="+strconv.Itoa(rank))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{file}
	return cmd.Run()
}

func beRank(config transport.Config, rank int, body func(*Comm) error) error {
	_ = os.Unsetenv(rankVariable) // the rank's own children are not ranks
	syscall.CloseOnExec(transportFD)
	endpoint, err := transport.Join(config, rank, os.NewFile(transportFD, "transport"))
	if err != nil {
		return err
	}
	world := group.World(endpoint, nil)
	if err := body((*Comm)(world)); err != nil {
		return err // without Leave, so that the others are killed before they report the same error
	}
	world.Leave()
	return nil
}
