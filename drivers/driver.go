// Package drivers asks a filesystem for a file layout in the way that it takes
// one, and reads back what it gave. There are three drivers: "lustre", "gpfs",
// and "posix" for every other filesystem.
package drivers

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// The drivers' names, and Auto, which leaves the choice to For.
const (
	Auto   = "auto"
	POSIX  = "posix"
	Lustre = "lustre"
	GPFS   = "gpfs"
)

// Variable is the environment variable that insists on a driver by name.
const Variable = "PFSTEST_DRIVER"

// Driver is what differs between filesystems.
type Driver interface {
	// Name is POSIX, Lustre or GPFS.
	Name() string
	// Create makes an empty file, asks for the layout, reads it back and
	// closes the file. There is one Outcome for each field of want that is
	// set. A request that is refused is no error: the file then has the
	// default layout. If the path exists, nothing is changed, the error is
	// fs.ErrExist, and the outcomes say so too.
	Create(path string, perm fs.FileMode, want Request) ([]Outcome, error)
	// Layout reads the current layout of an open file, or the default of an
	// open folder. The path is the name that it was opened by.
	Layout(fd int, path string) (Layout, error)
}

// Names lists the names that ParseName accepts.
func Names() []string {
	names := []string{Auto, POSIX}
	for _, t := range known.Types {
		if t.Driver != "" {
			names = append(names, t.Driver)
		}
	}
	return names
}

// ParseName returns the driver name that text means, in any letter case.
func ParseName(text string) (string, error) {
	name, names := cmp.Or(strings.ToLower(strings.TrimSpace(text)), Auto), Names()
	if last := len(names) - 1; !slices.Contains(names, name) {
		return "", fmt.Errorf("unknown driver %q: the drivers are %s and %s", text, strings.Join(names[:last], ", "), names[last])
	}
	return name, nil
}

// For returns the driver for the filesystem that a folder is on, or the one
// that Variable names. Naming one whose calls the mount does not answer is an error.
func For(dir string) (Driver, error) {
	name, err := ParseName(os.Getenv(Variable))
	if err != nil {
		return nil, err
	}
	if name == POSIX {
		return posixDriver, nil
	}
	t, err := detect(dir)
	if err != nil {
		return nil, err
	}
	if name != Auto && name != t.Driver {
		t = known.Find(name)
		if err := t.Check(dir); err != nil {
			return nil, fmt.Errorf("the mount does not answer the %s driver: %w", name, err)
		}
	}
	switch t.Driver {
	case Lustre:
		return lustreDriver, nil
	case GPFS:
		return gpfsDriver, nil
	}
	return posixDriver, nil
}

func detect(dir string) (fstype.Type, error) {
	// mountinfo comes first because statfs asks the servers.
	if m, err := sysio.MountOf(dir); err == nil && known.Find(m.FSType).Driver != "" {
		return known.Find(m.FSType), nil
	}
	st, err := sysio.Statfs(dir)
	if i := slices.IndexFunc(known.Types, func(t fstype.Type) bool { return t.Magic == st.Type }); err == nil && i >= 0 {
		return known.Types[i], nil
	}
	return fstype.Type{}, err
}

// ReadLayout is Layout by name. It opens and closes the file, which releases
// any fcntl locks that the process holds on it.
func ReadLayout(d Driver, path string) (Layout, error) {
	f, err := sysio.Open(path, unix.O_RDONLY, 0)
	if err != nil {
		return Layout{}, err
	}
	l, err := d.Layout(f.Fd(), path)
	return l, errors.Join(err, f.Close())
}

// driver implements Driver. Its fields are the steps that differ between filesystems.
type driver struct {
	name string
	// createFlags are added to those of open(2) if a layout is then asked for.
	createFlags int
	supports    func(dir string, field Field) bool
	// read returns all of a layout but its BlockSize.
	read func(fd int, path string) (Layout, error)
	// set asks for the layout of a new file, and marks the outcomes that are refused.
	set func(f *sysio.File, want Request, outcomes []*Outcome)
	// review, if it is not nil, corrects outcomes that comparing with the layout has made Applied or Ignored.
	review func(dir string, want Request, got Layout, outcomes []*Outcome)
}

func (d *driver) Name() string { return d.name }

func (d *driver) Layout(fd int, path string) (Layout, error) {
	// On Lustre the fstat also refreshes a layout that another client has changed.
	var st unix.Stat_t
	if err := sysio.Do("fstat", path, func() error { return unix.Fstat(fd, &st) }); err != nil {
		return Layout{}, err
	}
	l, err := d.read(fd, path)
	l.BlockSize = int64(st.Blksize) //nolint:unconvert // 32 bits on arm64
	return l, err
}

func (d *driver) Create(path string, perm fs.FileMode, want Request) ([]Outcome, error) {
	if d.name == Lustre { // As lfs does, take "filesystem.pool" for "pool": Lustre would keep the name and ignore it.
		want.Pool = want.Pool[strings.LastIndex(want.Pool, ".")+1:]
	}
	outcomes, flags := want.outcomes(), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL
	var supported []*Outcome
	for i := range outcomes {
		if o := &outcomes[i]; d.supports(filepath.Dir(path), o.Field) {
			supported, flags = append(supported, o), flags|d.createFlags
		} else {
			o.Status, o.Reason = Unsupported, fmt.Sprintf("the %s driver cannot set a file's %s on this filesystem", d.name, o.Field)
		}
	}
	f, err := sysio.Open(path, flags, uint32(perm.Perm()))
	if errors.Is(err, fs.ErrExist) {
		if len(supported) > 0 {
			refuse(unix.EEXIST, "the file exists, and a layout is fixed when a file is made", supported...)
			got, _ := ReadLayout(d, path) // the refusal stands without it
			compare(supported, got)
		}
		return outcomes, err
	}
	if err != nil {
		return nil, err
	}
	if len(supported) > 0 {
		err = d.setAndReadBack(f, want, supported)
	}
	return outcomes, errors.Join(err, f.Close())
}

func (d *driver) setAndReadBack(f *sysio.File, want Request, outcomes []*Outcome) error {
	d.set(f, want, outcomes)
	got, err := d.Layout(f.Fd(), f.Path())
	if accepted := compare(outcomes, got); err == nil && d.review != nil {
		d.review(filepath.Dir(f.Path()), want, got, accepted)
	}
	return err
}

func refuse(err error, reason string, outcomes ...*Outcome) {
	for _, o := range outcomes {
		o.Status, o.Err, o.Reason = Refused, err, reason
	}
}

// compare notes what reads back. It returns the outcomes that were not refused, each as Applied or Ignored.
func compare(outcomes []*Outcome, got Layout) (accepted []*Outcome) {
	for _, o := range outcomes {
		if o.Got = got.value(o.Field); o.Status == Refused {
			continue
		}
		if o.Status, accepted = Applied, append(accepted, o); o.Got != o.Asked {
			o.Status, o.Reason = Ignored, unexplained(got)
		}
	}
	return accepted
}

func unexplained(got Layout) string { return "the request succeeded, but the file has " + got.String() }
