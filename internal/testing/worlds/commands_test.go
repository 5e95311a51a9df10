package worlds

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
)

// A command is one way of using pfstest. A new one joins the test by a row here.
type command struct {
	name string
	// line is for a shell. $peer and $stall hold the flags of those names, and $nodes those for several nodes.
	line string
	// work is a glob on the name of the folder, or with "file:" of the file, in which it does its real work.
	work string
	// checks is what it is meant to notice, beside a call that fails or hangs.
	checks trouble
}

const (
	someSpecs = "--ranks 2 --focus '^(COLL-01|CONS-(01|30)|LOCK-0[247]|META-12)$' --no-reproducers $peer $stall $nodes"
	oneSpec   = "--ranks 2 --focus '^COLL-01$' $peer $stall $nodes"
	// program is a user's own. It writes a file, and reads it back.
	program = `sh -c 'seq 1000 >"$0/own" && seq 1000 | cmp - "$0/own"'`
)

var commands = []command{
	{"run", "run $dir " + someSpecs, "CO*-*", data | names | locks},
	{"run --repeat", "run $dir --repeat 2 " + oneSpec, "COLL-*", data},
	{"run --engine mpi", "run $dir --engine mpi --mpicc mpicc.mpich --no-reproducers " + oneSpec, "COLL-*", data | library},
	{"run --engine hdf5", "run $dir --engine hdf5 --h5cc h5pcc.mpich --focus '^COLL-02$' --ranks 2 --no-reproducers $peer $stall $nodes", "COLL-*", data | library},
	{"durability", "durability write $dir --ranks 2 $stall $nodes && $pfstest durability verify $dir --ranks 2 $stall $nodes", "pfstest-durability-*", data},
	{"explore", "explore $dir --for $time --until-failure --seed 1 $peer $stall $nodes", "explore-*", data | names | locks},
	{"explore --replay", "explore $dir --replay $findings/lock_does_not_exclude.json --replay $findings/stale_after_reopen.json $peer $stall $nodes", "explore-*", data | locks},
	{"explore --engine mpi", "explore $dir --engine mpi --mpicc mpicc.mpich --replay $saved.json --ranks 2 $peer $stall $nodes", "mpi-*", data | library},
	{"explore --engine hdf5", "explore $dir --engine hdf5 --h5cc h5pcc.mpich --replay $saved-hdf5.json --ranks 2 $peer $stall $nodes", "datasets-*", data | library},
	{"health", "health $dir --timeout $timeout $peer $nodes", "[0-9]*-", data | locks},
	{"bench", "bench $dir --ranks 2 --size 256KiB --trials 1 --pattern contiguous --out $PFSTEST_OUT $stall $nodes", "file:bench*", data},
	{"watch", "watch $stall --failover-wait 0 -- " + program + " $dir", "file:own", data},
	{"triage", "triage $dir --mpicc mpicc.mpich --h5cc none " + oneSpec, "COLL-*", data | library},
	{"triage --", "triage $dir --repeat 1 $peer $stall -- " + program + " {dir}", "run-*", data},
	{"accept", "accept $dir --for 20s " + oneSpec, "COLL-*", data},
	{"matrix", "matrix $matrix", "COLL-*", data},
}

// slow reports a command that builds a helper, makes many runs, or takes all the time that it is given.
func (c command) slow() bool {
	return strings.HasPrefix(c.name, "triage") || strings.Contains(c.name, "--engine") || c.name == "accept"
}

// The other commands judge no mount: they describe one, read stored results, or bring their own.
var answerless = strings.Fields("needs list explain probe clean plan report diff baseline bisect demo version watch-rank help completion")

func TestEveryCommandHasARow(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^  ([a-z][a-z-]+)  `).FindAllStringSubmatch(e2e.Run(t, "--help").Expect(0).Output, -1)
	if len(listed) < len(answerless) {
		t.Fatalf("--help lists only %v", listed)
	}
	for _, match := range listed {
		if name := match[1]; !slices.Contains(answerless, name) && !slices.ContainsFunc(commands, func(c command) bool { return c.name == name }) {
			t.Errorf("pfstest %s has no row", name)
		}
	}
}
