// Package history is calls and their order, and what a filesystem may answer. Its packages
// are pure: programs, the model that checks them, data patterns, and the journal of a spec's calls.
package history

import (
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Between is what came between a change and a read of it. The model and the journal each fill it in from their own clock.
type Between struct {
	// Concurrent says that nothing ordered the two.
	Concurrent bool
	// Flushed says that the writer synced or closed before the read, and FlushedBeforeOpen before the reader's open.
	Flushed, FlushedBeforeOpen bool
	// Closed says that the writer no longer had the file open, and Dropped that the reader then dropped its cache.
	Closed, Dropped bool
}

// Sync names that much synchronisation.
func (b Between) Sync() judge.Sync {
	switch {
	case b.Concurrent:
		return judge.DuringWrite
	case !b.Flushed:
		return judge.AfterWrite
	case !b.FlushedBeforeOpen:
		return judge.AfterSync
	case b.Dropped:
		return judge.AfterSyncAndDrop
	case b.Closed:
		return judge.AfterCloseAndOpen
	}
	return judge.AfterSyncAndOpen
}
