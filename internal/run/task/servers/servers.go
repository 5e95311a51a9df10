// Package servers is the task that asks a filesystem's servers what they know of a hang.
package servers

import (
	"cmp"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Limit is the longest that the task takes.
const Limit = fstype.AskLimit

type (
	// Stuck is the place of a call that does not return.
	Stuck = fstype.Stuck
	// Range is a part of a file.
	Range = fstype.Range
	// Report is what the servers say.
	Report = fstype.ServerReport
)

// Query names the filesystem's driver, as Driver returned it, and the stuck call.
type Query struct {
	Driver string
	Stuck
}

// Ask stops its job instead of returning, since a call that it abandoned may keep the rank from exiting.
var Ask = rank.Define("ask-servers", func(env *rank.Env, q Query) Report {
	env.Stop(known.Find(q.Driver).AskServers(q.Stuck))
	return Report{}
})

// Driver returns the driver that can ask the servers, or "". It goes by the probe or, if
// that is what hung, by --driver and the folder's mount type. It does not touch the mount.
func Driver(probed *fsprobe.Result, flag, dir string) string {
	if probed != nil {
		return known.Find(probed.Driver).Driver
	}
	return cmp.Or(known.Find(flag).Driver, known.Find(sysio.MountTypeByName(dir)).Driver)
}
