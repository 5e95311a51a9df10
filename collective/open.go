package collective

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine/access"
	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/twophase"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/planted"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// Open opens a file on all ranks of c. It is collective. The flags are those of
// open(2), but for O_APPEND, and must be the same everywhere; each rank may reach
// the file through its own mount. With O_CREATE, rank 0 makes the file and gives it
// the layout that the hints ask for. With O_DIRECT, transfers whose offset and
// length are whole pages are direct, and the others are buffered.
func Open(c *comm.Comm, path string, flags int, given Hints) (*File, error) {
	g := (*group.Group)(c)
	f := &File{group: g, name: filepath.Base(path), flags: flags}
	defer f.label(g, "open")()

	if planted.Bug("hints-dropped") {
		given = nil
	}
	settings, failure := hints.Parse(given)
	if flags&unix.O_APPEND != 0 {
		failure = errors.New("a collective file cannot be opened with O_APPEND; use WriteShared")
	}
	if err := shareError(g, failure); err != nil {
		return nil, err
	}
	if err := checkAgreement(g, flags, settings); err != nil {
		return nil, err
	}
	f.access = newAccess(path, flags, settings)
	if err := f.open(); err != nil {
		_ = f.access.Close() // the first error says more
		if f.aggregation != nil {
			f.aggregation.Close()
		}
		return nil, err
	}
	return f, nil
}

// checkAgreement compares what must be the same on all ranks with rank 0's.
func checkAgreement(g *group.Group, flags int, settings hints.Settings) error {
	mine := settings.Shared()
	mine["the open flags"] = fmt.Sprintf("%#o", flags)
	first, err := agree.Broadcast(g, 0, mine)
	if err != nil {
		return err
	}
	if name, differ := hints.FirstDifference(first, mine); differ && !planted.Bug("hints-not-compared") {
		theirs, ours := cmp.Or(first[name], "nothing"), cmp.Or(mine[name], "nothing")
		err = fmt.Errorf("ranks disagree on %s: rank 0 gives %s, rank %d gives %s", name, theirs, g.Rank(), ours)
	}
	return shareError(g, err)
}

func newAccess(path string, flags int, settings hints.Settings) *access.File {
	if flags&unix.O_DIRECT != 0 {
		settings.DirectRead, settings.DirectWrite = true, true
	}
	if flags&unix.O_ACCMODE == unix.O_WRONLY && settings.SieveWrite == hints.Enable {
		flags = flags&^unix.O_ACCMODE | unix.O_RDWR // sieving reads the gaps
	}
	return &access.File{Path: path, Flags: flags &^ (unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_DIRECT), Hints: settings}
}

// creation is what rank 0 finds out for all.
type creation struct {
	Created  bool
	Layout   drivers.Layout
	Outcomes []Outcome // of the layout request, keyed by drivers.Field
	Cores    int
	// NeedsLocks says that the mount is coherent between clients only under byte-range locks, as NFS is.
	NeedsLocks bool
	// Sieves says that those locks exclude other clients. Such a client waits for its
	// server after each piece of a page, so sieving is far faster.
	Sieves bool
	Token  string // tells this opening of the file from others
}

func (f *File) open() (err error) {
	g := f.group
	var failure error
	if g.Rank() == 0 {
		failure = f.create()
	}
	if err := shareError(g, failure); err != nil {
		return err
	}
	if f.creation, err = agree.Broadcast(g, 0, f.creation); err != nil {
		return err
	}
	f.access.Exists = true
	nodes := make([]int, g.Size())
	for rank := range nodes {
		nodes[rank] = g.Node(rank)
	}
	p := plan.New(plan.Job{Nodes: nodes, Cores: f.creation.Cores, Layout: f.creation.Layout, Hints: f.access.Hints})
	f.aggregation = twophase.New(g, p, f.access)
	if !f.access.Hints.DeferOpen || slices.Contains(p.Aggregators, g.Rank()) {
		failure = f.openDescriptors()
	}
	if err := shareError(g, failure); err != nil {
		return err
	}
	if err := f.agreeOnLocking(); err != nil {
		return err
	}
	f.background, err = g.Dup()
	return err
}

func (f *File) create() error {
	path, settings := f.access.Path, f.access.Hints
	driver, err := drivers.For(filepath.Dir(path))
	if err != nil {
		return err
	}
	f.creation = creation{Cores: runtime.NumCPU(), Token: rand.Text()[:8]}
	if m, err := sysio.MountOf(filepath.Dir(path)); err == nil {
		mount := contract.Mount{Type: m.FSType, Options: strings.Split(m.VFSOptions, ",")}
		f.creation.NeedsLocks = known.Find(m.FSType).CoherentUnderLocks
		f.creation.Sieves = f.creation.NeedsLocks && contract.ClaimedBy(mount).Statement(contract.LocalRangeLocks, true) == ""
	}
	if f.flags&unix.O_CREAT != 0 {
		outcomes, err := driver.Create(path, fs.FileMode(settings.Perm), settings.Layout)
		if err != nil && (f.flags&unix.O_EXCL != 0 || !errors.Is(err, fs.ErrExist)) {
			return err
		}
		f.creation.Created, f.creation.Outcomes = err == nil, layoutOutcomes(outcomes)
	}
	fd, err := f.access.Descriptor()
	if err == nil && f.flags&unix.O_TRUNC != 0 && !f.creation.Created {
		err = fd.Truncate(0)
	}
	if err == nil {
		f.creation.Layout, err = driver.Layout(fd.Fd(), path)
	}
	return err
}

func (f *File) openDescriptors() error {
	if _, err := f.access.Descriptor(); err != nil {
		return err
	}
	if h := &f.access.Hints; h.DirectRead || h.DirectWrite {
		if f.noDirect = f.access.OpenDirect(); f.flags&unix.O_DIRECT != 0 {
			return f.noDirect
		}
		if f.noDirect != nil { // only a hint asked for it
			h.DirectRead, h.DirectWrite = false, false
		}
	}
	return nil
}

// agreeOnLocking makes all ranks lock their writes if any sieves or the mount needs
// it, or none sieve if any has no locks.
func (f *File) agreeOnLocking() error {
	var needed int64
	if f.access.Hints.SieveWrite == hints.Enable || f.creation.NeedsLocks {
		needed = 1
	}
	anyone, err := f.group.Allreduce(group.Max, needed)
	if err != nil || anyone[0] == 0 {
		return err
	}
	f.noLocks = shareError(f.group, f.access.CheckLocks())
	if f.access.Locking = f.noLocks == nil; !f.access.Locking {
		f.access.Hints.SieveWrite = hints.Disable
	}
	f.access.Refreshing = f.access.Locking && f.creation.NeedsLocks
	f.access.SievesUnasked = f.access.Locking && f.creation.Sieves && f.flags&unix.O_ACCMODE == unix.O_RDWR
	return nil
}
