package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/lustre"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Kind is a kind of target. The zero value leaves a file's place to the filesystem.
type Kind string

// The kinds.
const (
	OST  Kind = "OST"
	MDT  Kind = "MDT"
	Pool Kind = "pool"
)

// Target is a part of the filesystem's storage.
type Target struct {
	Kind  Kind
	Name  string
	Index int
	// Class is the same for targets that should be about as fast.
	Class string
	// Trouble is what it says is wrong with it. Bad is set if that keeps it from
	// being used, and Closed if an administrator is draining it, which is no fault.
	Trouble     string
	Bad, Closed bool
}

// Listing is the output of List.
type Listing struct {
	Driver  string
	Targets []Target
	// Gap says which targets could not be listed, and Problem why the driver does not work at all.
	Gap, Problem string
}

// List asks the filesystem for its targets. It takes the scratch folder.
var List = rank.Define("list-targets", func(_ *rank.Env, dir string) Listing {
	driver, err := drivers.For(dir)
	if err != nil {
		return Listing{Problem: err.Error()}
	}
	m := fstype.Mount{Dir: dir}
	if info, err := sysio.MountOf(dir); err == nil {
		m.Source = info.Source
	}
	if t := known.Find(driver.Name()); t.Describe != nil {
		t.Describe(&m)
	}
	listing := Listing{Driver: driver.Name(), Gap: strings.Join(m.Warnings, "; ")}
	for _, t := range m.Targets {
		closed := t.Trouble == lustre.ClosedToObjects
		listing.Targets = append(listing.Targets, Target{
			Kind: Kind(t.Kind), Name: lustre.TargetName(t.Kind, t.Index), Index: t.Index, Class: classOf(t, m.Pools),
			Trouble: t.Trouble, Bad: !t.Usable && !closed, Closed: closed,
		})
	}
	for pool := range strings.FieldsFuncSeq(m.Settings["storagePools"], func(r rune) bool { return r == ';' }) {
		listing.Targets = append(listing.Targets, Target{Kind: Pool, Name: pool, Class: pool})
	}
	return listing
})

// classOf goes by pools and size, as flash and disk differ in both. The MDT that
// holds the scratch folder has less to do than the others, so each is in a class of its own.
func classOf(t fstype.Target, pools map[string][]int) string {
	if Kind(t.Kind) == MDT {
		return fmt.Sprint(t.Index)
	}
	class := []string{fmt.Sprintf("%.1e", float64(t.TotalBytes))}
	for pool, members := range pools {
		if slices.Contains(members, t.Index) {
			class = append(class, pool)
		}
	}
	slices.Sort(class)
	return strings.Join(class, " ")
}

// mkdir makes a trial's folder. If that is to be on an MDT and is not, it says why.
func (t Target) mkdir(dir string) (elsewhere string, err error) {
	if t.Kind != MDT {
		return "", sysio.Mkdir(dir, 0o700)
	}
	err = lustre.MkdirOn(dir, t.Index, 0o700)
	if errno, _ := errors.AsType[unix.Errno](err); slices.Contains([]unix.Errno{unix.EPERM, unix.EREMOTE, unix.EINVAL, unix.ENOTTY, unix.EOPNOTSUPP}, errno) {
		elsewhere, err = sysio.Describe(err), sysio.Mkdir(dir, 0o700)
	}
	if index, unknown := lustre.MDTOf(dir); unknown == nil && index == t.Index {
		return "", err
	}
	return cmp.Or(elsewhere, "the folder went to another MDT"), err
}

// create makes an empty file. If that is not on the target, it says why.
func (t Target) create(dir, path string) (elsewhere string, err error) {
	driver, err := drivers.For(dir)
	if err != nil {
		return "", err
	}
	request := map[Kind]drivers.Request{OST: {StripeCount: 1, StartIndex: &t.Index}, Pool: {Pool: t.Name}}[t.Kind]
	outcomes, err := driver.Create(path, 0o600, request)
	for _, outcome := range outcomes {
		if errors.Is(outcome.Err, unix.EIO) {
			return "", outcome.Err
		}
		if outcome.Got != outcome.Asked {
			elsewhere = outcome.Reason
		}
	}
	return elsewhere, err
}
