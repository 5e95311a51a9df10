package generate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Tally adds up what the programs that ran have covered.
type Tally struct {
	Steps, Races int64
	// GivenUp counts the programs that took too long.
	// Filled counts those that ran into a full volume.
	GivenUp, Filled int
	calls           map[program.Call]bool
	seen            *counts
	sequences       int

	written, largest, longest, farthest, names, pause int64
	links, locks, files, callers, depth               int64
}

// Add counts a program that ran right to its end. One that went wrong was checked only up to its finding.
func (t *Tally) Add(p program.Program, clientOf []int) {
	if t.seen == nil {
		t.calls, t.seen = map[program.Call]bool{}, new(counts)
	}
	times := int64(max(p.Copies, 1) * max(p.Rounds, 1))
	t.Steps += times * int64(len(p.Steps))
	t.files, t.callers = max(t.files, int64(p.Copies)), max(t.callers, int64(len(program.Callers(p.Steps))))
	var trail [2]mark
	flags, race := map[int]program.Flags{}, 0
	for _, s := range p.Steps {
		if t.calls[s.Call] = true; s.Call == program.Open {
			flags[s.FD] = s.Flags &^ (program.Create | program.ReadOnly | program.WriteOnly)
		}
		next := mark{move{s.Call, flags[s.FD]}, s.Rank}
		if raise(t.seen.sequence(clientOf, trail, next)) {
			t.sequences++
		}
		if trail = [2]mark{trail[1], next}; s.Race > race {
			race, t.Races = s.Race, t.Races+times
		}
		switch _, end := s.Span(); {
		case s.Call == program.Fill:
		case s.Call.Class() == program.Locks:
			t.locks = max(t.locks, s.Pieces())
		case s.Call == program.LinkMany:
			t.links = max(t.links, s.Value)
		case s.Call == program.Mkdir:
			t.depth = max(t.depth, int64(strings.Count(s.Name, "/")+1))
		case s.Call.Class() == program.Writes:
			t.written += times * s.Bytes()
			t.largest, t.longest, t.farthest = max(t.largest, s.Length), max(t.longest, s.Bytes()), max(t.farthest, end)
		case s.Call == program.Populate:
			t.names = max(t.names, s.Value)
		case s.Call == program.Pause:
			t.pause = max(t.pause, s.Value)
		}
	}
}

// Facts says what was covered, and what was not and why.
func (t *Tally) Facts(g *Generator, slowest history.Event) []report.Fact {
	size := func(n int64) string { return units.BytesSize(float64(n)) }
	var r report.Spec
	r.Add("checked", "%d steps and %d races in the programs that ran right, under %s consistency", t.Steps, t.Races, g.Consistency)
	r.Add("covered", "%d of %d calls, in %d different sequences of three", len(t.calls), len(program.Calls()), t.sequences)
	r.Add("reached", "%s written: %s in one call, %s in one stream, up to offset %s", size(t.written), size(t.largest), size(t.longest), size(t.farthest))
	counts := []string{fmt.Sprint(t.callers, " processes or threads in one program")}
	for _, c := range []struct {
		n    int64
		what string
	}{{t.names, "names in a folder"}, {t.links, "links"}, {t.locks, "locks"}, {t.files, "open files"}, {t.depth, "folders deep"}} {
		if c.n > 1 {
			counts = append(counts, fmt.Sprint(c.n, " ", c.what))
		}
	}
	r.Add("reached", "%s, and a pause of %v", strings.Join(counts, ", "), time.Duration(t.pause)*time.Millisecond)
	if slowest.IsCall() {
		r.Add("slowest", "one %s took %v", slowest.Call, slowest.Took().Round(10*time.Microsecond))
	}
	if t.Filled > 0 {
		r.Add("filled", "the volume or the quota, in %s", words.Count(t.Filled, "program"))
	}
	if t.GivenUp > 0 {
		r.Add("given up", "%d of the programs, which took too long on this mount: a longer --for gives them more time", t.GivenUp)
	}
	left := map[string][]string{}
	for _, call := range program.Calls() {
		if why := g.whyNever(call); why != "" {
			left[why] = append(left[why], string(call))
		} else if !t.calls[call] {
			left["no program that ran right had it"] = append(left["no program that ran right had it"], string(call))
		}
	}
	for capability, what := range map[string]string{"direct-io": "O_DIRECT", "sparse-files": "far offsets"} {
		if why, lacks := g.Lacks[capability]; lacks {
			left[why] = append(left[why], what)
		}
	}
	if g.Consistency != model.POSIX || slices.ContainsFunc([]contract.Departure{contract.CachedNames, contract.LocalRangeLocks, contract.LocalFlock}, g.Allows) {
		left["the mount does not promise it"] = []string{"sharing between clients beyond the mount's claims"}
	}
	if g.Pause() > 0 && g.MostWaits() == 0 {
		left["--for is too short to wait out the contract's bound"] = []string{"looking at what another client has changed"}
	} else if g.Pause() > 0 {
		r.Add("waited", "%v before each look at what another client had changed, as the contract allows staleness", g.Pause())
	}
	for _, why := range slices.Sorted(maps.Keys(left)) {
		r.Add("not tried", "%s", fmt.Sprintf("%s: %s", strings.Join(left[why], ", "), why))
	}
	return r.Facts
}

// whyNever says why no program has a call, if there is a reason.
func (g *Generator) whyNever(call program.Call) string {
	switch {
	case call == program.Fill && g.MayFill == 0:
		return "it needs --may-fill"
	case call == program.Fill && g.unfilled > 0:
		return fmt.Sprintf("the volume took %s and was not full, and --max-bytes allows no more", units.BytesSize(float64(g.unfilled)))
	case call == program.LinkFD:
		return cmp.Or(g.Unusable(call), g.Unusable(program.Tmpfile))
	case call.EndsChild():
		return g.Unusable(program.Fork)
	}
	return g.Unusable(call)
}
