package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/cluster/role"
)

// oursArgument makes this program the counterpart of peer.c, with the arguments "RANKS barrier COUNT".
const oursArgument = "-ours"

func barriers(ctx context.Context, a programs, turns int) error {
	fmt.Println("\n| Barrier, µs | pfstest | MPICH | Open MPI |\n|---|--:|--:|--:|")
	libraries := []library{ours, romio, ompio}
	for _, ranks := range []int{2, 16} {
		times := map[library][]float64{}
		for range turns {
			for _, l := range libraries {
				line := []string{role.Image, oursArgument, strconv.Itoa(ranks)}
				if l != ours {
					line = a.peerCommand(contestant{library: l}, ranks)
				}
				seconds, err := a.timesOf(ctx, append(line, "barrier", strconv.Itoa(400000/ranks/ranks)))
				if err != nil {
					return fmt.Errorf("barrier of %s: %w", l, err)
				}
				times[l] = append(times[l], seconds...)
			}
		}
		fmt.Printf("| %d ranks", ranks)
		for _, l := range libraries {
			fmt.Printf(" | %.2f", 1e6*task.Median(times[l]))
		}
		fmt.Println(" |")
	}
	return nil
}

func timeOurBarriers(args []string) error {
	ranks, ranksErr := strconv.Atoi(args[0])
	count, err := strconv.Atoi(args[2])
	if err = errors.Join(ranksErr, err); err != nil {
		return err
	}
	return comm.Run(ranks, func(c *comm.Comm) error {
		err := errors.Join(c.Barrier(), c.Barrier())
		start := time.Now()
		for i := 0; i < count && err == nil; i++ {
			err = c.Barrier()
		}
		if c.Rank() == 0 {
			fmt.Println(time.Since(start).Seconds() / float64(count))
		}
		return err
	})
}
