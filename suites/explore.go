package suites

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/pfstest/pfstest/internal/explore/posix/generate"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/specs/task"
	. "github.com/pfstest/pfstest/spec"
)

const (
	// historyWork and exploringWork are estimated times, on a network filesystem.
	historyWork, exploringWork = 100 * time.Millisecond, time.Second
	posixCalls                 = "POSIX and Linux's manual pages, for each call"
)

var exploringTime = Takes(30*time.Second, 0)

func exploring(consistency model.Consistency, work time.Duration, workloads ...generate.Workload) func(*task.Explorer) {
	return func(x *task.Explorer) { x.Found(x.Explore(consistency, work, workloads...)...) }
}

// keepsPlainWrites comes first in a spec that may tolerate missing data, so that a mount which loses every write still fails it.
func keepsPlainWrites(r *Rank) { startFrom(r, "plain", between(0, 3*smallPage), r.FreshPattern()) }

// strongestModel tries every model on all ranks, since only rank 0 learns what was found.
func strongestModel(x *task.Explorer) {
	var holds string
	var violated []string
	for _, consistency := range []model.Consistency{model.POSIX, model.SyncBarrierSync, model.CloseToOpen} {
		switch found := x.Explore(consistency, historyWork/2, generate.Cells); {
		case found != nil && !x.Tolerable(found[0].Finding):
			x.Found(found...)
		case found != nil:
			violated = append(violated, "; "+string(consistency)+" violated")
		case holds == "":
			holds = string(consistency) + " holds"
		}
	}
	if holds == "" {
		holds = "no model holds"
	}
	if x.World.Rank() == 0 {
		x.Note("in this history, %s%s", holds, strings.Join(violated, ""))
	}
}

var _ = Describe("generated programs", func() {
	Spec("EXPLORE-01", "generated sequences of I/O calls give only results that the mount's claims allow",
		Must(posixCalls), exploringTime,
		Means("Some mix of calls loses or corrupts data. pfstest explore looks for longer, and tells the causes apart."),
		exploring(task.Claimed, exploringWork, generate.Short, generate.Mixed, generate.Turns, generate.Large))

	Spec("EXPLORE-02", "generated calls on names, locks and attributes give only results that are allowed",
		Must(posixCalls), exploringTime,
		Means("A file that was renamed, linked, removed or locked is not what a program expects."),
		exploring(task.Claimed, exploringWork/2, generate.Names, generate.Locks, generate.Attributes))

	Spec("EXPLORE-03", "generated races give only results that some order of their calls explains",
		Must(posixAtomicity), NeedsRanks(2), exploringTime,
		Means("Calls that ranks make at the same time disturb each other. A failure may show on some runs only."),
		exploring(task.Claimed, exploringWork, generate.DataRaces, generate.NameRaces, generate.LockRaces))
})
