// Package contract says what a mount may do. The judge, the model, the guarantees
// and health all read this one table, and nothing else knows a filesystem's promises.
package contract

import (
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/report"
)

// Departure is a way in which a filesystem's documents say that it departs from POSIX. The names are stored in results.
type Departure string

// The departures.
const (
	// CloseToOpen is the one that is a whole model.
	CloseToOpen      Departure = "close-to-open"
	NoCloseToOpen    Departure = "no-close-to-open"
	CachedNames      Departure = "cached-names"
	CachedSize       Departure = "cached-size"
	LazyMtime        Departure = "lazy-mtime"
	WholeSecondTimes Departure = "whole-second-times"
	RacyAppend       Departure = "racy-append"
	LocalRangeLocks  Departure = "local-byte-range-locks"
	LocalFlock       Departure = "local-flock"
	// IgnoredHints is the one that an engine claims, and not the mount.
	IgnoredHints Departure = "ignored-hints"
)

// Effects are what a departure can cause, and so all that it can excuse.
type Effects struct {
	Kinds  []report.Kind
	Errnos []unix.Errno
	// OnOneClient says that it does not take two clients to show.
	OnOneClient bool
	// Breaks lists the guarantees that it takes away, by their ids.
	Breaks []string
}

var (
	staleData  = []report.Kind{report.OlderData, report.OtherData, report.ZerosForData, report.ShortFile, report.LongFile}
	staleNames = []unix.Errno{unix.ENOENT, unix.ESTALE}
)

var table = map[Departure]Effects{
	CloseToOpen: {
		Kinds: append([]report.Kind{report.NotAtomic, report.StaleName, report.StaleAttribute}, staleData...), Errnos: staleNames,
		Breaks: []string{"write-at-once", "shared-page"},
	},
	NoCloseToOpen:    {Kinds: staleData, Breaks: []string{"write-after-close"}},
	CachedNames:      {Kinds: []report.Kind{report.StaleName, report.OlderData, report.LongFile}, Errnos: staleNames, Breaks: []string{"rename"}},
	CachedSize:       {Breaks: []string{"size-at-once"}},
	LazyMtime:        {Kinds: []report.Kind{report.StaleAttribute}},
	WholeSecondTimes: {Kinds: []report.Kind{report.StaleAttribute}, OnOneClient: true},
	RacyAppend:       {Kinds: []report.Kind{report.NotAtomic}, Breaks: []string{"append"}},
	// Without the lock, a read-modify-write undoes a neighbour's write.
	LocalRangeLocks: {Kinds: []report.Kind{report.LockNotHeld, report.NotAtomic, report.OlderData, report.ZerosForData}, Breaks: []string{"range-locks"}},
	LocalFlock:      {Kinds: []report.Kind{report.LockNotHeld}, Breaks: []string{"flock"}},
	IgnoredHints:    {Kinds: []report.Kind{report.WrongLayout}, OnOneClient: true},
}

// Effects returns the departure's row of the table.
func (d Departure) Effects() Effects { return table[d] }

// Contract is what one mount must give during a run. The zero value is POSIX.
type Contract struct {
	// Documented holds the mount's own statement of each departure, with its source.
	Documented map[Departure]string
	// Expect is the value of --expect: "posix", "close-to-open", or "" to go by Documented.
	Expect string
	// SeveralClients says that the run's ranks use more than one client.
	SeveralClients bool
}

// Allows reports whether the mount may depart from POSIX in this way during the run.
func (c Contract) Allows(d Departure) bool { return c.Statement(d, c.SeveralClients) != "" }

// Statement says on whose word the mount may depart in this way, between clients or within one. It is "" if it may not.
func (c Contract) Statement(d Departure, betweenClients bool) string {
	switch {
	case c.Expect == "posix":
		return ""
	case d == CloseToOpen && c.Expect == string(CloseToOpen):
		return "--expect holds the mount to close-to-open consistency only"
	case betweenClients || table[d].OnOneClient:
		return c.Documented[d]
	}
	return ""
}
