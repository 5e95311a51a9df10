package contract

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/report"
)

// Departure is a way in which a filesystem's documents say that it departs from POSIX. The names are stored in results.
type Departure string

// The departures.
const (
	CloseToOpen         Departure = "close-to-open"          // stale data and sizes until a close and an open, bytes lost in a page that two clients wrote, torn appends, and stale names and attributes
	NoCloseToOpen       Departure = "no-close-to-open"       // stale data and sizes after a close and an open too
	CachedNames         Departure = "cached-names"           // stale names, and the older file behind one
	CachedSize          Departure = "cached-size"            // a stale size, as STALE-01 measures it
	LazyMtime           Departure = "lazy-mtime"             // stale attributes
	WholeSecondTimes    Departure = "whole-second-times"     // times that do not change within a second
	RacyAppend          Departure = "racy-append"            // torn appends
	LocalRangeLocks     Departure = "local-byte-range-locks" // byte-range locks that do not exclude, and the updates that are lost for it
	LocalFlock          Departure = "local-flock"            // a flock that does not exclude
	ResentCalls         Departure = "resent-calls"           // a call on names that gives EEXIST or ENOENT across a server's outage, though it took effect
	LostWithServer      Departure = "lost-with-server"       // unflushed changes that a server's outage loses without an error
	LocksLostWithServer Departure = "locks-lost-with-server" // locks that a server's outage frees without an error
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
	// Stale lists the aspects that it lets a client see out of date, for any time that the contract does not bound.
	Stale []report.Aspect
}

var (
	staleData  = []report.Kind{report.OlderData, report.OtherData, report.ZerosForData, report.ShortFile, report.LongFile}
	staleNames = []unix.Errno{unix.ENOENT, unix.ESTALE}
)

var table = map[Departure]Effects{
	CloseToOpen: {
		Kinds: append([]report.Kind{report.NotAtomic, report.StaleName, report.StaleAttribute}, staleData...), Errnos: staleNames,
		Breaks: []string{"write-at-once", "shared-page"}, Stale: report.Aspects,
	},
	NoCloseToOpen:    {Kinds: staleData, Breaks: []string{"write-after-close"}, Stale: []report.Aspect{report.Data, report.Size}},
	CachedNames:      {Kinds: []report.Kind{report.StaleName, report.OlderData, report.LongFile}, Errnos: staleNames, Breaks: []string{"rename", "name-at-once"}, Stale: []report.Aspect{report.Name}},
	CachedSize:       {Breaks: []string{"size-at-once"}, Stale: []report.Aspect{report.Size}},
	LazyMtime:        {Kinds: []report.Kind{report.StaleAttribute}, Stale: []report.Aspect{report.Attribute}},
	WholeSecondTimes: {Kinds: []report.Kind{report.StaleAttribute}, OnOneClient: true},
	RacyAppend:       {Kinds: []report.Kind{report.NotAtomic}, Breaks: []string{"append"}},
	// Without the lock, a read-modify-write undoes a neighbour's write.
	LocalRangeLocks:     {Kinds: []report.Kind{report.LockNotHeld, report.NotAtomic, report.OlderData, report.ZerosForData}, Breaks: []string{"range-locks"}},
	LocalFlock:          {Kinds: []report.Kind{report.LockNotHeld}, Breaks: []string{"flock"}},
	ResentCalls:         {OnOneClient: true},
	LostWithServer:      {OnOneClient: true},
	LocksLostWithServer: {OnOneClient: true},
	IgnoredHints:        {Kinds: []report.Kind{report.WrongLayout}, OnOneClient: true},
}

// Effects returns the departure's row of the table.
func (d Departure) Effects() Effects { return table[d] }

// Departures lists those that a mount may have, by name.
func Departures() []Departure {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(d Departure) bool { return d == IgnoredHints })
}
