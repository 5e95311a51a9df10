package guarantee

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// A row is something that programs rely on, and the evidence for it.
type row struct {
	id, text string
	// specs must all pass across clients. Rows named in builtOn must be safe too.
	specs   string
	builtOn []string
	// calls are those in which an error or a hang breaks the row. With none listed, any does.
	calls string
	// aboutData says that junk in any spec breaks the row, and aboutNames that a stale name in its own does.
	aboutData, aboutNames bool
	// kinds are the other findings about data that concern it. With none listed, all do.
	kinds []report.Kind
	// seenAfter lets any other spec disprove the row by finding wrong data after such synchronisation.
	seenAfter []judge.Sync
	// capability is what the probe must have found. The departures that break the row are in package contract.
	capability string
	// stale lists the aspects whose staleness breaks it for a while. With reopens, only staleness that outlasts an open does.
	// Unsynced says that it is about changes that were not synced, and canWait that a program with this use can wait before it looks.
	stale                      []report.Aspect
	reopens, unsynced, canWait bool
	// needsCoherence says that a contract which allows stale data neither promises nor denies it. refreshes says so only of one with a bound.
	needsCoherence, refreshes bool
	// library is the one that the row names. underEngine says that its engine runs the row's specs.
	library     string
	underEngine bool
	// remedy is for when the mount's documents name none.
	remedy string
}

const (
	sharedPageSpecs = "CONS-03 STRIPE-14"
	// In racingSpecs clients change one page, or the end of one file, at the same time or under a lock.
	racingSpecs = sharedPageSpecs + " CONS-05 CONS-16 EXPLORE-03 COLL-27 HINT-04 CONS-08"
)

const transfers = "pread pwrite read write writev"

var (
	missing          = []report.Kind{report.OlderData, report.OtherData, report.ZerosForData, report.ShortFile}
	sizes, olderFile = []report.Kind{report.ShortFile, report.LongFile}, []report.Kind{report.OlderData, report.OtherData}

	afterClose = []judge.Sync{judge.AfterCloseAndOpen}
	// MPI promises data to a rank that has synced or opened the file after the writer's sync or close.
	afterSyncs = []judge.Sync{judge.AfterSyncAndOpen, judge.AfterCloseAndOpen, judge.AfterSyncAndDrop}
	// What is not there after a sync or a close was not there at once either.
	afterAnything = append([]judge.Sync{judge.AfterWrite, judge.AfterSync}, afterSyncs...)
)

var properties = []row{
	{
		id: "write-at-once", text: "another client sees a write at once", specs: "CONS-01", calls: transfers, aboutData: true, kinds: missing, seenAfter: afterAnything,
		stale: []report.Aspect{report.Data, report.Size}, unsynced: true,
	},
	{
		id: "write-after-close", text: "it sees a write after close and open", specs: "CONS-30",
		calls: transfers + " open close", aboutData: true, aboutNames: true, seenAfter: afterClose, stale: []report.Aspect{report.Data, report.Size, report.Name}, reopens: true,
	},
	{
		id: "new-file", text: "it sees a new file after its close", specs: "CONS-31",
		calls: transfers + " open close stat", aboutData: true, aboutNames: true, stale: []report.Aspect{report.Data, report.Size, report.Name}, reopens: true,
	},
	{id: "size-at-once", text: "it sees a new size at once", specs: "CONS-02", calls: "fstat lseek", kinds: sizes, seenAfter: afterAnything, stale: []report.Aspect{report.Size}, unsynced: true},
	{id: "shared-page", text: "neighbours may share a page, with no lock", specs: sharedPageSpecs, calls: transfers, aboutData: true, needsCoherence: true},
	{id: "shared-file", text: "several may write one file at once", specs: "CONS-04", calls: transfers + " close", aboutData: true, needsCoherence: true},
	{id: "append", text: "appends are neither lost nor torn", specs: "CONS-05", calls: "write writev", needsCoherence: true},
	{
		id: "range-locks", text: "byte-range locks exclude, and refresh data", specs: "LOCK-02 LOCK-04",
		calls: "F_SETLK F_SETLKW", capability: "byte-range-locks", refreshes: true,
	},
	{id: "flock", text: "flock excludes", specs: "LOCK-07", calls: "flock", capability: "flock"},
	{id: "rename", text: "a rename is seen at once, and whole", specs: "META-04 META-09", calls: "rename", aboutNames: true, kinds: olderFile, stale: []report.Aspect{report.Name}},
	{
		id: "name-at-once", text: "a new or removed name is seen at once", specs: "META-03 META-06 META-07 META-12",
		calls: "open stat unlink", aboutNames: true, kinds: olderFile, stale: []report.Aspect{report.Name},
	},
	{
		id: "exclusive-create", text: "of those that make one name, one wins", specs: "META-01 META-02 META-12",
		calls: "open mkdir", aboutNames: true, kinds: []report.Kind{report.ZerosForData}, needsCoherence: true,
	},
	{id: "unlinked-file", text: "an open file outlasts its name", specs: "META-05", needsCoherence: true},
	{id: "direct-io", text: "direct I/O agrees with buffered", specs: "CONS-09 HINT-08", calls: transfers, aboutData: true, capability: "direct-io", needsCoherence: true},
	{id: "mapped-io", text: "mapped writes are seen after msync", specs: "FLUSH-07", calls: "mmap mapped msync", aboutData: true, capability: "mmap", needsCoherence: true},
}

var uses = []row{
	{
		id: "mpi-io", text: "MPI-IO", library: "MPI", underEngine: true, specs: "COLL-01 COLL-09 COLL-11 COLL-22 HINT-03 HINT-04 FLUSH-01 FLUSH-02",
		builtOn: []string{"range-locks", "write-after-close"}, aboutData: true, seenAfter: afterSyncs,
	},
	{id: "hdf5", text: "parallel HDF5", library: "HDF5", underEngine: true, specs: "COLL-02 COLL-03 COLL-04 COLL-05 COLL-06 COLL-21 COLL-26 FLUSH-03", builtOn: []string{"mpi-io"}, aboutData: true},
	{
		id: "hdf5-locking", text: "HDF5's file locking", library: "HDF5", specs: "LOCK-08", calls: "flock", builtOn: []string{"flock"},
		remedy: "set HDF5_USE_FILE_LOCKING=FALSE, and keep writers apart yourself",
	},
	{id: "hdf5-swmr", text: "HDF5's SWMR", library: "HDF5", specs: "CONS-14 CONS-15", builtOn: []string{"write-at-once"}, aboutData: true},
	{id: "pnetcdf", text: "PnetCDF", library: "PnetCDF", specs: "COLL-10 COLL-18 COLL-21", builtOn: []string{"mpi-io"}, aboutData: true},
	{id: "checkpoint", text: "checkpoints by rename", specs: "FLUSH-08", builtOn: []string{"rename", "write-after-close"}, aboutData: true, canWait: true},
}

// Specs lists the specs that some rows rest on, or with none given the whole table.
func Specs(rows ...string) (ids []string) {
	for _, r := range slices.Backward(slices.Concat(properties, uses)) {
		if rows == nil || slices.Contains(rows, r.id) {
			if ids = append(ids, strings.Fields(r.specs)...); rows != nil {
				rows = append(slices.Clip(rows), r.builtOn...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// Basis is a row's own specs, and the rows that it is built on.
func Basis(id string) (specs, builtOn []string) {
	for _, r := range slices.Concat(properties, uses) {
		if r.id == id {
			return strings.Fields(r.specs), r.builtOn
		}
	}
	return nil, nil
}

// Text says what holds if a row is safe.
func Text(id string) string {
	for _, g := range Unchecked() {
		if g.ID == id {
			return g.Text
		}
	}
	return ""
}

// Unchecked is the table of a run that has checked nothing.
func Unchecked() (table []report.Guarantee) {
	for _, r := range slices.Concat(properties, uses) {
		table = append(table, report.Guarantee{ID: r.id, Text: r.text, Safety: report.NotChecked})
	}
	return table
}

// IDs lists the rows.
func IDs() (ids []string) {
	for _, g := range Unchecked() {
		ids = append(ids, g.ID)
	}
	return ids
}
