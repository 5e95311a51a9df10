package drivers

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/lustre"
	"github.com/pfstest/pfstest/internal/words"
)

// lustreJudge tells the changes that Lustre's allocator may make to a request
// from those that it may not.
type lustreJudge struct {
	dir  string
	want Request
	got  Layout

	surveyed, tried bool
	usable, closed  []int
	pools           map[string][]int
}

// survey asks every OST, so it is left until a difference needs explaining.
func (j *lustreJudge) survey() {
	if !j.surveyed {
		j.surveyed = true
		osts, _ := lustre.Targets(j.dir, lustre.OST) // with none known, no shortage explains anything
		j.usable, j.pools = lustre.Usable(osts), lustre.Pools(osts)
	}
}

// available returns the OSTs that a file in the pool can get, in order.
func (j *lustreJudge) available(pool string) []int {
	j.survey()
	members := j.pools[pool]
	return slices.DeleteFunc(slices.Clone(j.usable), func(ost int) bool {
		return slices.Contains(j.closed, ost) || len(members) > 0 && !slices.Contains(members, ost)
	})
}

// foundClosed looks once for OSTs that are closed without saying so. That makes
// files, so it is left until nothing else explains a difference.
func (j *lustreJudge) foundClosed() bool {
	if j.tried {
		return false
	}
	j.survey()
	j.tried, j.closed = true, lustre.Closed(j.dir, j.usable)
	return len(j.closed) > 0
}

func reviewLustre(dir string, want Request, got Layout, outcomes []*Outcome) {
	judge := lustreJudge{dir: dir, want: want, got: got}
	for _, o := range outcomes {
		judge.review(o)
	}
}

func (j *lustreJudge) review(o *Outcome) {
	var status Status
	var reason string
	switch {
	case o.Field == FieldComponents:
		status, reason = j.components()
	case o.Field == FieldPool && o.Status == Applied:
		if status, reason = j.pool(); status == Refused {
			o.Err = unix.ENOENT
		}
	case o.Status == Applied:
	case o.Field == FieldStripeCount:
		status, reason = j.count(j.want.StripeCount, j.got.Striping)
	case o.Field == FieldStartIndex:
		status, reason = j.startIndex(*j.want.StartIndex)
	case o.Field == FieldOverstripe && j.got.StripeCount >= j.want.StripeCount:
		status, reason = Adjusted, "no OST needed a second stripe"
	}
	if status != "" {
		o.Status, o.Reason = status, reason
	}
}

// The methods below return an empty status if they have no explanation.

func (j *lustreJudge) count(asked int, got Striping) (Status, string) {
	if got.StripeCount < asked && got.StripeCount >= lustre.LeastMaxStripeCount {
		return Adjusted, fmt.Sprintf("a file has at most %d stripes, or as many as the MDT's attribute holds", lustre.MaxStripeCount)
	}
	available := min(len(j.available(got.Pool)), lustre.MaxStripeCount)
	most := min(asked, available)
	if asked == AllOSTs {
		most = available
	}
	switch {
	case available == 0 || j.want.Overstripe && asked != AllOSTs || asked != AllOSTs && got.StripeCount > asked:
	case got.StripeCount >= most && asked == AllOSTs:
		return Adjusted, "-1 means every OST that takes new objects"
	case got.StripeCount >= most:
		return Adjusted, fmt.Sprintf("only %d OSTs take new objects%s", available, inPool(got.Pool))
	case got.StripeCount >= lustre.FewestStripes(most):
		return Adjusted, fmt.Sprintf("Lustre settles for three quarters of %d stripes when OSTs are busy or closed", most)
	case j.foundClosed():
		return j.count(asked, got)
	case asked == AllOSTs && got.StripeCount > 1:
		return Adjusted, fmt.Sprintf("of %d OSTs; a site can cap -1 with max_stripecount, which clients cannot read", available)
	}
	return "", ""
}

func inPool(pool string) string {
	if pool == "" {
		return ""
	}
	return " in pool " + pool
}

func (j *lustreJudge) startIndex(asked int) (Status, string) {
	if len(j.got.OSTs) == 0 {
		return "", ""
	}
	if asked == lustre.AnyOST {
		return Adjusted, "-1 leaves the choice to Lustre"
	}
	j.foundClosed()
	if available := j.available(""); len(available) > 0 && !slices.Contains(available, asked) {
		return Adjusted, fmt.Sprintf("OST %d takes no new objects", asked)
	}
	return "", ""
}

// pool goes by the OSTs, because the name reads back whether or not it means anything.
func (j *lustreJudge) pool() (Status, string) {
	j.survey()
	members := j.pools[j.want.Pool]
	switch {
	case j.pools == nil:
		return Applied, "the name reads back, but this client does not show which OSTs the pool has"
	case len(members) == 0:
		return Refused, fmt.Sprintf("there is no pool %s with OSTs: Lustre keeps the name and uses any", j.want.Pool)
	case slices.ContainsFunc(j.got.OSTs, func(ost int) bool { return !slices.Contains(members, ost) }):
		return Ignored, fmt.Sprintf("the name reads back, but the file is on OSTs %v and the pool has %v", j.got.OSTs, members)
	}
	return Applied, ""
}

func (j *lustreJudge) components() (Status, string) {
	asked, got := j.want.Components, j.got.Components
	if len(asked) > 0 && asked[0].OnMDT && len(got) == len(asked)-1 {
		if status, _ := j.sameComponents(asked[1:], got); status != Ignored {
			return Adjusted, "the site allows no data on the MDT"
		}
	}
	return j.sameComponents(asked, got)
}

func (j *lustreJudge) sameComponents(asked, got []Component) (Status, string) {
	ignored := unexplained(j.got)
	if len(got) != len(asked) {
		return Ignored, ignored
	}
	status, reason := Applied, ""
	for i, a := range asked {
		switch g := got[i]; {
		case a.OnMDT && g.OnMDT && g.End < a.End:
			status, reason = Adjusted, "the MDT holds at most "+words.Size(g.End)+" of a file"
		case a.OnMDT != g.OnMDT || a.End != g.End || a.Pool != "" && a.Pool != g.Pool:
			return Ignored, ignored
		case a.OnMDT:
		case a.StripeSize != 0 && a.StripeSize != g.StripeSize:
			return Ignored, ignored
		case a.StripeCount == 0 || a.StripeCount == g.StripeCount:
		case g.End != EOF && g.StripeCount < a.StripeCount && int64(g.StripeCount)*g.StripeSize >= g.End-g.Start:
			status, reason = Adjusted, "a component gets no more stripes than fit in it"
		default:
			if status, reason = j.count(a.StripeCount, g.Striping); status == "" {
				return Ignored, ignored
			}
		}
	}
	return status, reason
}
