package model

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/report"
)

// attributes holds only what the program has set. The rest is the filesystem's to choose.
type attributes struct {
	mode, mtime int64 // 0 if not known
	// modified says that the time can no longer be mtime.
	modified bool
	xattrs   [program.MaxXattrs]xattr
}

// xattr is the data of a step, or with step 0 an attribute that is not there.
type xattr struct {
	step   int
	length int64
}

// Root may write to a read-only file, and others may not.
var errReadOnly = errors.New("the file or the descriptor is read-only")

func (a *attributes) readOnly() bool { return a.mode != 0 && a.mode&0o200 == 0 }

// touch follows a change of content, which may or may not have to mark the time.
func (a *attributes) touch(marks bool) {
	if a.modified = a.modified || marks; !a.modified {
		a.mtime = 0
	}
}

func (c *call) onAttribute(d description, f *file) (Allowed, error) {
	lazy := c.rules.Consistency != POSIX || c.rules.Allows(contract.LazyMtime) && c.Call == program.Mtime
	switch {
	case lazy && c.changedElsewhere(f), c.Call == program.Links && c.rules.cachesNames():
		return Allowed{}, errUnseen
	case c.changedLately(f) && c.rules.Wait(report.Attribute) > 0, c.Call == program.Links && c.namesChangedLately():
		return Allowed{}, ErrMayBeStale
	case f.kind == folder && (c.Call == program.Chmod || c.Call == program.Links || f.lingering && c.Call == program.Mtime), f.inFlight:
		return Allowed{}, errors.New("it is not checked on such a file")
	case f.readOnly() && !c.Call.Observes() && c.Call.Describe().Trait == "xattr":
		return Allowed{}, errReadOnly
	case !c.Call.Observes():
		c.note(d, f, 0, 0, f.size)
	}
	switch c.Call {
	case program.Links:
		return gives(c.links(d.inode)), nil
	case program.Chmod:
		f.mode = c.Value
	case program.SetMtime:
		f.mtime, f.modified = c.Value, false
	case program.Chown, program.SetFlags: // They must only leave the rest as it is.
	case program.Mode, program.Mtime:
		return f.stat(c.Call)
	default:
		return c.onXattr(f), nil
	}
	return gives(0), nil
}

func (f *file) stat(call program.Call) (Allowed, error) {
	mapped := slices.ContainsFunc(f.changes, func(ch change) bool { return ch.mapped() })
	switch {
	case call == program.Mode && f.mode != 0:
		return gives(f.mode), nil
	case call == program.Mode || f.mtime == 0 || mapped:
		return Allowed{}, errors.New("the program has not set that attribute")
	case f.modified:
		return Allowed{Values: []Range{{0, f.mtime - 1}, {f.mtime + 1, math.MaxInt64}}}, nil
	}
	return gives(f.mtime), nil
}

func (c *call) onXattr(f *file) Allowed {
	x, allowed := &f.xattrs[c.Value], gives(0)
	switch {
	case c.Call == program.ListXattr:
		for number, x := range f.xattrs {
			if x.step != 0 {
				allowed.Must = append(allowed.Must, program.Xattr(int64(number)))
			}
		}
	case x.step != 0 && c.Call == program.CreateXattr:
		return fails(unix.EEXIST)
	case x.step == 0 && c.Call != program.CreateXattr && c.Call != program.SetXattr:
		return fails(unix.ENODATA)
	case c.Call == program.RemoveXattr:
		*x = xattr{}
	case c.Call != program.GetXattr:
		*x = xattr{c.number, c.Length}
	case 0 < c.Length && c.Length < x.length: // A length of 0 asks for the size.
		return fails(unix.ERANGE)
	default:
		allowed = gives(x.length)
		allowed.Content = Content{}.add(Extent{0, min(x.length, c.Length), []program.Source{{Step: x.step}}})
	}
	return allowed
}
