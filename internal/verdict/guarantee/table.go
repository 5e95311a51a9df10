package guarantee

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// A row is something that programs rely on, and the evidence for it.
type row struct {
	id, text string
	// specs must all pass across clients. Rows named in builtOn must be safe too.
	specs   string
	builtOn []string
	// seenAfter, if set, lets any other spec disprove the row by finding wrong data after that much synchronisation.
	seenAfter judge.Sync
	// capability is what the probe must have found. The departures that break the row are in package contract.
	capability string
	// remedy is for when the mount's documents name none.
	remedy string
}

const (
	sharedPageSpecs = "CONS-03 STRIPE-14"
	// In racingSpecs clients change one page, or the end of one file, at the same time.
	racingSpecs = sharedPageSpecs + " CONS-05 CONS-16 EXPLORE-03"
)

var properties = []row{
	{id: "write-at-once", text: "another client sees a write at once", specs: "CONS-01", seenAfter: judge.AfterWrite},
	{id: "write-after-close", text: "it sees a write after close and open", specs: "CONS-30", seenAfter: judge.AfterCloseAndOpen},
	{id: "size-at-once", text: "it sees a new size at once", specs: "CONS-02"},
	{id: "shared-page", text: "neighbours may share a page, with no lock", specs: sharedPageSpecs},
	{id: "append", text: "appends do not overwrite each other", specs: "CONS-05"},
	{
		id: "range-locks", text: "byte-range locks exclude, and refresh data", specs: "LOCK-02 LOCK-04",
		capability: "byte-range-locks",
	},
	{id: "flock", text: "flock excludes", specs: "LOCK-07", capability: "flock"},
	{id: "rename", text: "a rename is seen at once, and whole", specs: "META-04 META-09"},
	{id: "direct-io", text: "direct I/O agrees with buffered", specs: "CONS-09 HINT-08", capability: "direct-io"},
	{id: "mapped-io", text: "mapped writes are seen after msync", specs: "FLUSH-07", capability: "mmap"},
}

var uses = []row{
	{
		id: "mpi-io", text: "MPI-IO", specs: "COLL-01 COLL-09 COLL-11 COLL-22 HINT-03 HINT-04 FLUSH-01 FLUSH-02", builtOn: []string{"range-locks"},
	},
	{id: "hdf5", text: "parallel HDF5", specs: "COLL-02 COLL-03 COLL-04 COLL-05 COLL-06 COLL-21 COLL-26 FLUSH-03", builtOn: []string{"mpi-io"}},
	{
		id: "hdf5-locking", text: "HDF5's file locking", specs: "LOCK-08", builtOn: []string{"flock"},
		remedy: "set HDF5_USE_FILE_LOCKING=FALSE, and keep writers apart yourself",
	},
	{id: "hdf5-swmr", text: "HDF5's SWMR", specs: "CONS-14 CONS-15", builtOn: []string{"write-at-once"}},
	{id: "pnetcdf", text: "PnetCDF", specs: "COLL-10 COLL-18 COLL-21", builtOn: []string{"mpi-io"}},
	{id: "checkpoint", text: "checkpoints by rename", specs: "FLUSH-08", builtOn: []string{"rename", "write-after-close"}},
}

// Specs lists the specs that the table rests on.
func Specs() (ids []string) {
	for _, r := range slices.Concat(properties, uses) {
		for id := range strings.FieldsSeq(r.specs) {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
