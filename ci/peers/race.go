package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/bench/task"
)

const mebibyte = 1 << 20

// figures are what launches came to.
type figures struct {
	speeds [2][]float64 // in MiB/s: each launch's fastest write, and its fastest read
	costs  []cost       // of each launch
}

// A race is one pattern in one folder.
type race struct {
	programs
	task.Pattern
	folder string
	ranks  int
	size   int64
	sync   bool
	// aggregate makes all take the two-phase path, as they must where ranks may not share a stripe.
	aggregate bool
}

func (r race) file() string { return filepath.Join(r.folder, task.FileName) }

// total is the size of the file.
func (r race) total() int64 { return r.View(0, r.ranks, r.size).Size() * int64(r.ranks) }

// measure launches a contestant once.
func (r race) measure(ctx context.Context, c contestant, trials int) (f figures, err error) {
	spent, err := costOf(func() (err error) {
		if c.library == ours {
			f.speeds, err = r.measureOurs(ctx, trials)
		} else {
			f.speeds, err = r.measurePeer(ctx, c, trials)
		}
		return err
	})
	if err != nil {
		return f, err
	}
	// A virtual machine's host takes free memory away, and a trial that is given such pages runs at an eighth of the speed.
	f = figures{[2][]float64{{slices.Max(f.speeds[0])}, {slices.Max(f.speeds[1])}}, []cost{spent}}
	if c.library != ours {
		err = r.checkFile()
	}
	return f, err
}

// measureOurs leaves it to pfstest bench to check the file, against the content that peer.c writes too.
func (r race) measureOurs(ctx context.Context, trials int) (speeds [2][]float64, err error) {
	line := []string{
		r.in("pfstest"), "bench", r.folder, "--json", "--pattern", r.Kind, fmt.Sprint("--ranks=", r.ranks), fmt.Sprint("--size=", r.size),
		fmt.Sprint("--trials=", trials), fmt.Sprint("--sync=", r.sync),
	}
	if r.Piece > 0 {
		line = append(line, fmt.Sprint("--piece=", r.Piece))
	}
	if r.aggregate {
		line = append(line, "--hint", "collective_buffering=true")
	}
	out, err := r.launch(ctx, line)
	var report task.Report
	if err = cmp.Or(err, json.Unmarshal(out, &report)); err != nil {
		return speeds, err
	}
	return [2][]float64{report.Results[0].Write.MiB, report.Results[0].Read.MiB}, nil
}

func (r race) measurePeer(ctx context.Context, c contestant, trials int) (speeds [2][]float64, err error) {
	mode, sync, types, views, ranks, more := "mpi", "0", r.in("types"), describe(r.Pattern, r.ranks, r.size), r.ranks, strings.Fields(c.hints)
	if c.library == limit {
		mode = "limit"
	}
	if c.library == limit && r.nodes > 1 {
		ranks, views = r.nodes, describe(task.Pattern{Kind: task.Contiguous}, r.nodes, r.total()/int64(r.nodes))
		for _, bytes := range r.leastTraffic() {
			more = append(more, strconv.FormatInt(bytes, 10))
		}
	}
	if r.sync {
		sync = "1"
	}
	if err := os.WriteFile(types, []byte(views), 0o600); err != nil {
		return speeds, err
	}
	seconds, err := r.timesOf(ctx, slices.Concat(r.peerCommand(c, ranks), []string{mode, r.file(), types, strconv.Itoa(trials), sync}, more))
	if err == nil && len(seconds) != 2*trials {
		err = fmt.Errorf("%d times for %d trials", len(seconds), trials)
	}
	for i, took := range seconds {
		speeds[i%2] = append(speeds[i%2], float64(r.total())/mebibyte/took)
	}
	return speeds, err
}

// checkFile compares a peer's file with the content that all contestants write.
func (r race) checkFile() error {
	info, err := os.Stat(r.file())
	if err == nil && info.Size() != r.total() {
		err = fmt.Errorf("it has %d bytes, not %d", info.Size(), r.total())
	}
	if err = cmp.Or(err, task.Verify(r.file(), 0, r.total())); err != nil {
		return fmt.Errorf("its file is wrong: %w", err)
	}
	return nil
}

// bestSettings tries every setting on less data, and keeps each peer's best for
// writing and its best for reading. A setting that fails or corrupts is out.
func (r race) bestSettings(ctx context.Context) (chosen []contestant, err error) {
	r.size = max(r.Smallest(), r.size/8, min(r.size, 2*mebibyte))
	defer func() { err = errors.Join(err, ctx.Err()) }()
	for _, peer := range []library{romio, ompio} {
		var best [2]contestant
		var top [2]float64
		for _, c := range r.candidates() {
			if c.library != peer || ctx.Err() != nil {
				continue
			}
			s, err := r.measure(ctx, c, 2)
			if err != nil {
				log.Printf("%v, %d ranks: %v is out: %v", r.Pattern, r.ranks, c, err)
				continue
			}
			for way := range s.speeds {
				if fastest := s.speeds[way][0]; fastest > top[way] {
					best[way], top[way] = c, fastest
				}
			}
		}
		if top[0] == 0 {
			return nil, fmt.Errorf("%s finished with none of its settings", peer)
		}
		chosen = append(chosen, slices.Compact(best[:])...)
	}
	return chosen, nil
}

// medians is the result of a race, by library.
type medians map[library]libraryMedians

type libraryMedians struct {
	speeds [2]float64 // of writing and reading, each with the best setting for it
	cost              // with the best setting for writing
}

// run lets the contestants take turns, so that a passing load falls on all alike.
func (r race) run(ctx context.Context, peers []contestant, turns, trials int) (medians, error) {
	all := map[contestant]figures{}
	for range turns {
		for _, c := range append([]contestant{{library: limit}, {library: ours}}, peers...) {
			if earlier := all[c].speeds[0]; len(earlier) > 0 && slices.Max(earlier) < task.Median(all[contestant{library: limit}].speeds[0])/8 {
				continue // so far behind that more turns would only cost minutes
			}
			s, err := r.measure(ctx, c, trials)
			if err != nil {
				return nil, fmt.Errorf("%v: %w", c, err)
			}
			f := all[c]
			all[c] = figures{[2][]float64{append(f.speeds[0], s.speeds[0]...), append(f.speeds[1], s.speeds[1]...)}, append(f.costs, s.costs...)}
		}
	}
	result := medians{}
	for c, f := range all {
		best, write := result[c.library], task.Median(f.speeds[0])
		if write > best.speeds[0] {
			best.speeds[0], best.cost = write, medianCost(f.costs)
		}
		best.speeds[1] = max(best.speeds[1], task.Median(f.speeds[1]))
		result[c.library] = best
	}
	return result, nil
}
