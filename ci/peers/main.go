// Command peers measures the collective layer beside MPICH's ROMIO and Open MPI's
// OMPIO, and prints the tables of docs/figures.md.
//
//	go run ./ci/peers /var/tmp /dev/shm
//	BED_RATE=10gbit ci/nodes bare 4 go run ./ci/peers -ranks 16 -mib 16 /var/tmp
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/words"
)

type options struct {
	ranks, crowd, turns, trials int
	mebibytes                   int64
	sync, aggregate             bool
	patterns                    []task.Pattern
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 5 && os.Args[1] == oursArgument {
		if err := timeOurBarriers(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var o options
	flag.IntVar(&o.ranks, "ranks", 2, "ranks in all; past the number of cores, the peers are made to yield")
	flag.IntVar(&o.crowd, "crowd", 6, "ranks for one more table, in the first folder, with an eighth of the data; 0 for none")
	flag.Int64Var(&o.mebibytes, "mib", 64, "MiB for each rank, up to 2047")
	flag.IntVar(&o.turns, "turns", 3, "launches of each contestant")
	flag.IntVar(&o.trials, "trials", 5, "files written and read in a launch, of which the fastest counts")
	flag.BoolVar(&o.sync, "sync", false, "time a sync with each write")
	flag.BoolVar(&o.aggregate, "aggregate", false, "leave out the settings with which each rank does its own I/O")
	kinds := flag.String("patterns", strings.Join(task.Kinds(), ","), "patterns to run")
	flag.Parse()
	var err error
	if o.patterns, err = task.Patterns(strings.Split(*kinds, ","), 0); err != nil {
		log.Fatal(err)
	}
	if min(o.ranks, o.turns, o.trials, int(o.mebibytes)) < 1 || o.mebibytes > 2047 {
		log.Fatal("-ranks, -turns and -trials must be at least 1, and -mib from 1 to 2047")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, o, flag.Args())
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, folders []string) (err error) {
	nodes, _ := filepath.Glob("/run/nodes/n*") // of ci/nodes
	a := programs{patience: time.Minute, nodes: max(1, len(nodes))}
	if o.ranks%a.nodes != 0 {
		return fmt.Errorf("-ranks must be a multiple of the %d nodes", a.nodes)
	}
	if a.nodes > 1 && o.mebibytes*int64(o.ranks/a.nodes) > 2047 {
		return errors.New("a node's ranks may have 2047 MiB together")
	}
	if a.dir, err = os.MkdirTemp("", "pfstest-peers"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(a.dir)) }()
	if err := a.build(); err != nil {
		return err
	}
	for _, node := range nodes { // or pfstest alone would escape a default of BBR
		if _, err := a.launch(ctx, []string{"on", filepath.Base(node), "sysctl", "net.ipv4.tcp_congestion_control=reno"}); err != nil {
			return err
		}
	}
	chosen := map[task.Pattern][]contestant{}
	for _, folder := range folders {
		if err := table(ctx, a, o, folder, chosen); err != nil {
			return err
		}
	}
	if a.nodes > 1 {
		return nil
	}
	if err := barriers(ctx, a, o.turns); err != nil || o.crowd == 0 || len(folders) == 0 {
		return err
	}
	o.ranks, o.mebibytes, o.turns = o.crowd, max(1, o.mebibytes/8), 1
	return table(ctx, a, o, folders[0], map[task.Pattern][]contestant{})
}

// table races every pattern in a folder. It chooses the peers' settings for a
// pattern unless an earlier folder has.
func table(ctx context.Context, a programs, o options, folder string, chosen map[task.Pattern][]contestant) (err error) {
	r := race{programs: a, ranks: o.ranks, size: o.mebibytes * mebibyte, sync: o.sync, aggregate: o.aggregate}
	if r.folder, err = os.MkdirTemp(folder, "pfstest-peers"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.folder)) }()
	fmt.Printf("\n%s, %d ranks of %d MiB on %s, sync timed: %t, MiB/s\n\n", folder, o.ranks, o.mebibytes, words.Count(a.nodes, "node"), o.sync)
	fmt.Println("| Pattern | Write: pfstest | ROMIO | OMPIO | Limit | Ratio | Share | Read: pfstest | ROMIO | OMPIO | Limit | Ratio | Share |")
	fmt.Println("|---" + strings.Repeat("|--:", 12) + "|")
	var logs [4]float64
	var scattered float64
	costs := "\n| One launch | Processor s: pfstest | ROMIO | OMPIO | Limit | Network MiB: pfstest | ROMIO | OMPIO | Limit |\n|---" + strings.Repeat("|--:", 8) + "|\n"
	for _, r.Pattern = range o.patterns {
		if chosen[r.Pattern] == nil {
			if chosen[r.Pattern], err = r.bestSettings(ctx); err != nil {
				return fmt.Errorf("%v: %w", r.Pattern, err)
			}
			log.Printf("%v, %d ranks: the best settings are %q", r.Pattern, r.ranks, chosen[r.Pattern])
		}
		s, err := r.run(ctx, chosen[r.Pattern], o.turns, o.trials)
		if err != nil {
			return fmt.Errorf("%v: %w", r.Pattern, err)
		}
		ratios := printRow(r.Pattern, s)
		costs += fmt.Sprintf("| %v | %.1f | %.1f | %.1f | %.1f | %.0f | %.0f | %.0f | %.0f |\n", r.Pattern,
			s[ours].processor, s[romio].processor, s[ompio].processor, s[limit].processor,
			s[ours].network/mebibyte, s[romio].network/mebibyte, s[ompio].network/mebibyte, s[limit].network/mebibyte)
		if r.Kind != task.Contiguous {
			scattered++
			for i, ratio := range ratios {
				logs[i] += math.Log(ratio)
			}
		}
	}
	if scattered > 0 {
		mean := func(i int) float64 { return math.Exp(logs[i] / scattered) }
		fmt.Printf("| geometric mean, without contiguous | | | | | %.2f | %.2f | | | | | %.2f | %.2f |\n", mean(0), mean(1), mean(2), mean(3))
	}
	if a.nodes > 1 {
		fmt.Print(costs)
	}
	return nil
}

// printRow returns our speed over the faster peer's and over the limit, for writing and then for reading.
func printRow(p task.Pattern, s medians) (ratios []float64) {
	row := fmt.Sprint("| ", p)
	for way, speed := range s[ours].speeds {
		ratio, share := speed/max(s[romio].speeds[way], s[ompio].speeds[way]), speed/s[limit].speeds[way]
		row += fmt.Sprintf(" | %.0f | %.0f | %.0f | %.0f | %.2f | %.2f", speed, s[romio].speeds[way], s[ompio].speeds[way], s[limit].speeds[way], ratio, share)
		ratios = append(ratios, ratio, share)
	}
	fmt.Println(row, "|")
	return ratios
}
