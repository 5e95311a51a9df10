package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/known"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
)

// visibleWithin allows for a client that caches a folder's listing.
const visibleWithin = 4 * time.Second

// View is how one node sees the scratch folder through one mount.
type View struct {
	// Client is the same for views that share one cache, and for no others.
	Client  string
	Device  uint64
	Problem Problem
}

// Visit looks for the scratch folder from a node, through each of the paths.
var Visit = rank.Define("visit", func(_ *rank.Env, paths []string) []View {
	views := make([]View, len(paths))
	for i, path := range paths {
		var err error
		views[i].Client, views[i].Device, err = Identify(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("does not see the same filesystem at %q: the run's scratch folder is not there", filepath.Dir(path))
		}
		views[i].Problem = problem(err)
	}
	return views
})

// Identify returns a View's Client and Device.
func Identify(path string) (client string, device uint64, err error) {
	st, err := sysio.Stat(path)
	for deadline := time.Now().Add(visibleWithin); errors.Is(err, fs.ErrNotExist) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		flight.Tick()
		st, err = sysio.Stat(path)
	}
	if err != nil {
		return "", 0, err
	}
	// Bind mounts and mount namespaces share a superblock, and so a device number.
	// So do two Lustre mounts on one node, but those are separate clients.
	client = fmt.Sprint(bootID(), " ", st.Dev)
	if info, err := sysio.MountOf(path); err == nil && known.Find(info.FSType).ClientPerMount {
		client += " " + info.Mountpoint
	}
	return client, st.Dev, nil
}
