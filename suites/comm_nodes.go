package suites

import (
	"os"
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	. "github.com/pfstest/pfstest/spec"
)

// ranksByNode asks each rank's kernel, not the run's own idea of where ranks are.
func ranksByNode(r *Rank) (nodes [][]int, mine int) {
	identity := must(procinfo.NodeIdentity())
	identities := must(r.Comm().Allgather([]byte(identity)))
	numbers := map[string]int{}
	for rank, theirs := range identities {
		node, known := numbers[string(theirs)]
		if !known {
			node, numbers[string(theirs)], nodes = len(nodes), len(nodes), append(nodes, nil)
		}
		nodes[node] = append(nodes[node], rank)
	}
	return nodes, numbers[identity]
}

// swapWith has the caller and each of its partners send to each other at once.
func swapWith(r *Rank, partners []int, length int64) {
	send := make([][]byte, r.Size())
	for _, to := range partners {
		send[to] = message(r, r.ID(), to, length)
	}
	received := must(r.Comm().Alltoallv(send))
	for _, from := range partners {
		expectMessage(r, received[from], from, r.ID(), length)
	}
}

// crowdOntoOneCore moves every thread of this rank to the first core that it may use.
func crowdOntoOneCore(r *Rank) {
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		r.Skip("cannot crowd the ranks onto one core: %v", err)
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetaffinity(id, &one) // the thread may have ended
	}
}

var _ = Describe("the ranks themselves", func() {
	Spec("COMM-03", "split by node gives each node's ranks, in order",
		Must(`MPI 4.1, "Communicator Constructors", MPI_COMM_SPLIT_TYPE`),
		Means("Ranks are wrong about who shares their node, so aggregators and shared memory go to the wrong ones."),
		func(r *Rank) {
			nodes, mine := ranksByNode(r)
			local := must(r.Comm().SplitByNode())
			Expect(local.Size()).To(Equal(len(nodes[mine])), "local size")
			Expect(local.Rank()).To(Equal(slices.Index(nodes[mine], r.ID())), "local rank")
			ids := must(local.Allgather([]byte(strconv.Itoa(r.ID()))))
			for i, id := range ids {
				Expect(string(id)).To(Equal(strconv.Itoa(nodes[mine][i])), "the rank that is local rank %d", i)
			}
			r.Note("local size %d", local.Size())
		})

	Spec("COMM-04", "every pair of nodes exchanges data",
		Must(`MPI 4.1, "All-to-All Scatter/Gather"`),
		Means("The network between two nodes loses or damages data. An MPI job would hang there too, on any filesystem."),
		func(r *Rank) {
			nodes, mine := ranksByNode(r)
			if len(nodes) < 2 {
				r.Skip("needs 2 nodes, and the run has 1")
			}
			var partners []int
			for node, ranks := range nodes {
				if node != mine && r.ID() == nodes[mine][0] {
					partners = append(partners, ranks[0])
				}
			}
			// Longer than a jumbo frame: a link with the wrong MTU carries only short packets.
			swapWith(r, partners, 64*KiB+1)
		})

	Spec("COMM-05", "back-to-back barriers and broadcasts finish with more ranks than cores",
		Must(`MPI 4.1, "Progress"`), NeedsRanks(2),
		Means("Ranks lose messages or wake-ups when they share cores, so a hang in another spec may not be the filesystem's."),
		func(r *Rank) {
			crowdOntoOneCore(r)
			for round := range max(20, 2400/r.Size()) {
				r.Barrier()
				root, want := round%r.Size(), strconv.Itoa(round)
				got := must(r.Comm().Bcast(root, []byte(want+" from "+strconv.Itoa(r.ID()))))
				Expect(string(got)).To(Equal(want + " from " + strconv.Itoa(root)))
			}
		})

	Spec("COMM-06", "two ranks that send each other more than any buffer holds both finish",
		Must(`MPI 4.1, "All-to-All Scatter/Gather"`), NeedsRanks(2),
		Means("Ranks that send at the same time block each other, so large collective writes may hang on any filesystem."),
		func(r *Rank) {
			// The next rank is most likely on this node, and the last on another.
			for _, other := range slices.Compact([]int{1, r.Size() - 1}) {
				r.Step("ranks 0 and %d", other)
				swapWith(r, map[int][]int{0: {other}, other: {0}}[r.ID()], 32*MiB+1)
			}
		})
})
