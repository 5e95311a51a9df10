package drivers

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/lustre"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

var lustreDriver = &driver{
	name: Lustre, createFlags: lustre.DelayCreate,
	supports: lustreSupports, read: readLustre, set: setLustre, review: reviewLustre,
}

func lustreSupports(_ string, field Field) bool {
	return field != FieldReplicas && field != FieldExtentSize
}

func readLustre(fd int, path string) (l Layout, _ error) {
	raw, err := lustre.Get(fd, path)
	if errors.Is(err, unix.ENODATA) {
		return l, nil
	}
	if raw.Mirrors > 1 {
		l.Replicas = raw.Mirrors
	}
	for _, r := range raw.Components {
		c := Component{
			Start: r.Start, End: r.End, Mirror: r.Mirror(), OnMDT: r.Pattern&lustre.OnMDT != 0,
			Stale: r.Flags&lustre.Stale != 0, Extension: r.Flags&lustre.Extension != 0,
		}
		if !c.Extension {
			c.Striping = Striping{r.StripeSize, r.StripeCount, r.OSTs, r.Pool, r.Pattern&lustre.Overstriping != 0}
			if c.Mirror == raw.Components[0].Mirror() {
				l.Striping = c.Striping
			}
		}
		if raw.Kind == lustre.KindComposite {
			l.Components = append(l.Components, c)
		}
	}
	return l, err
}

func setLustre(f *sysio.File, want Request, outcomes []*Outcome) {
	request, err := lustreRequest(want)
	if err == nil {
		err = sysio.WithoutPath(lustre.Set(f, request))
	}
	if err != nil {
		refuse(err, explainRefusal(want, err), outcomes...)
		// The file has no layout until an ordinary open for writing gives it the default.
		if again, err := sysio.Open(f.Path(), unix.O_WRONLY, 0); err == nil {
			_ = again.Close() // nothing was written
		}
	}
}

func explainRefusal(want Request, refusal error) string {
	reason := fmt.Sprintf("the whole layout request was refused (%v)", refusal)
	switch {
	case !errors.Is(refusal, unix.EINVAL):
	case want.StripeSize%lustre.StripeUnit != 0:
		reason += ": a stripe size must be a multiple of 64KiB"
	case want.StartIndex != nil:
		reason += ": the start index must be that of an OST, and of one in the pool if one is named"
	}
	return reason
}

func lustreRequest(want Request) (lustre.Layout, error) {
	whole := Striping{StripeSize: want.StripeSize, StripeCount: want.StripeCount, Pool: want.Pool, Overstriped: want.Overstripe}
	if len(want.Components) == 0 {
		p, err := lustrePlain(whole)
		if want.StartIndex != nil {
			if p.StartIndex = *want.StartIndex; p.StartIndex < lustre.AnyOST || p.StartIndex > lustre.MaxOSTIndex {
				err = fmt.Errorf("no OST can have the index %d", p.StartIndex)
			}
		}
		return lustre.PlainLayout(p), err
	}
	if slices.ContainsFunc(want.outcomes(), func(o Outcome) bool {
		return o.Field != FieldComponents && lustreSupports("", o.Field)
	}) {
		return lustre.Layout{}, errors.New("components cannot be combined with a striping for the whole file")
	}
	l := lustre.Layout{Kind: lustre.KindComposite}
	for _, c := range want.contiguous() {
		p, err := lustrePlain(c.Striping)
		if err != nil {
			return l, err
		}
		if c.OnMDT {
			p.Pattern, p.StripeSize, p.StripeCount = lustre.OnMDT, c.End, 0
		}
		l.Components = append(l.Components, lustre.Component{Start: c.Start, End: c.End, Plain: p})
	}
	return l, nil
}

// lustrePlain refuses what would wrap around in the request's narrow fields.
func lustrePlain(s Striping) (lustre.Plain, error) {
	p := lustre.Plain{
		Pattern: lustre.RAID0, StripeSize: s.StripeSize, StripeCount: min(s.StripeCount, lustre.MaxStripeCount),
		StartIndex: lustre.AnyOST, Pool: s.Pool,
	}
	if s.Overstriped {
		p.Pattern |= lustre.Overstriping
	}
	switch {
	case s.StripeSize < 0 || s.StripeSize > lustre.MaxStripeSize:
		return p, errors.New("a stripe size must be above 0 and below 4GiB")
	case s.StripeCount < AllOSTs:
		return p, errors.New("a stripe count must be above 0, or -1 for all OSTs")
	case len(s.Pool) > lustre.MaxPoolName:
		return p, fmt.Errorf("a pool's name has at most %d bytes", lustre.MaxPoolName)
	}
	return p, nil
}
