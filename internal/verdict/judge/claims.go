package judge

import (
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/report"
)

// Departure is a way in which a filesystem's documents say that it departs from
// POSIX. The values are those of fsprobe's models and traits.
type Departure string

const (
	// CloseToOpen is the one departure that is a whole model, and not a trait.
	CloseToOpen Departure = "close-to-open"
	// IgnoredHints is the one that an engine claims, and not the mount.
	IgnoredHints Departure = "ignored-hints"
)

var (
	staleData  = []report.Kind{report.OlderData, report.OtherData, report.ZerosForData, report.ShortFile, report.LongFile}
	staleNames = []unix.Errno{unix.ENOENT, unix.ESTALE}
)

// explained lists what each departure can cause, and so all that it can excuse.
var explained = map[Departure]Tolerance{
	CloseToOpen: {append([]report.Kind{report.NotAtomic, report.StaleName, report.StaleAttribute}, staleData...), staleNames},
	// Without the lock, a read-modify-write undoes a neighbour's write.
	"local-byte-range-locks": {Kinds: []report.Kind{report.LockNotHeld, report.NotAtomic, report.OlderData, report.ZerosForData}},
	"local-flock":            {Kinds: []report.Kind{report.LockNotHeld}},
	"lazy-mtime":             {Kinds: []report.Kind{report.StaleAttribute}},
	"whole-second-times":     {Kinds: []report.Kind{report.StaleAttribute}},
	"cached-names":           {[]report.Kind{report.StaleName, report.OlderData, report.LongFile}, staleNames},
	"no-close-to-open":       {Kinds: staleData},
	IgnoredHints:             {Kinds: []report.Kind{report.WrongLayout}},
	"racy-append":            {Kinds: []report.Kind{report.NotAtomic}},
}

// Claims are what the mount says of itself, and what the user holds it to. The zero value excuses nothing.
type Claims struct {
	// Documented holds the mount's own statement of each departure, with its source.
	Documented map[Departure]string
	// Expect is the value of --expect: "posix", "close-to-open", or "" to go by Documented.
	Expect string
	// SeveralClients says that the run's ranks use more than one client.
	SeveralClients bool
}

// Statement says on whose word the mount may depart from POSIX in this way during the run, or returns "".
func (c Claims) Statement(departure Departure) string {
	return c.statement(departure, c.SeveralClients)
}

func (c Claims) statement(departure Departure, betweenClients bool) string {
	switch {
	case c.Expect == "posix":
		return ""
	case departure == CloseToOpen && c.Expect == string(CloseToOpen):
		return "--expect holds the mount to close-to-open consistency only"
	case betweenClients || departure == "whole-second-times" || departure == IgnoredHints:
		return c.Documented[departure]
	}
	return ""
}

// excuse returns the statement of the first departure that explains the finding, or "".
func (c Claims) excuse(f Finding, departures []Departure) string {
	for _, departure := range departures {
		explains := f.Kind == report.Unclassified || explained[departure].covers(f)
		if departure == CloseToOpen && f.settled() && !f.overwritten() {
			explains = false
		}
		// A cached name may lead to another file than the one that this client changed.
		betweenClients := c.SeveralClients && (f.Clients != SameClient || departure == "cached-names")
		if statement := c.statement(departure, betweenClients); explains && statement != "" {
			return statement
		}
	}
	return ""
}
