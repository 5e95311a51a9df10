package scratch

import (
	"crypto/rand"
	"errors"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/rank"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// Room says whether a folder can take more data.
type Room struct {
	// Limit is ENOSPC, EDQUOT or EROFS if a new file met one of them, or else 0.
	Limit     unix.Errno
	FreeBytes int64
}

// CheckRoom writes a small file and removes it, because statfs knows nothing of most quotas.
var CheckRoom = rank.Define("check-room", func(_ *rank.Env, dir string) Room {
	room := Room{FreeBytes: math.MaxInt64}
	if st, err := sysio.Statfs(dir); err == nil {
		room.FreeBytes = int64(st.Bavail) * st.Frsize
	}
	err := TrySmallFile(dir, false)
	for _, errno := range []unix.Errno{unix.ENOSPC, unix.EDQUOT, unix.EROFS} {
		if errors.Is(err, errno) {
			room.Limit = errno
		}
	}
	return room
})

// TrySmallFile writes a small file in a folder and removes it.
func TrySmallFile(dir string, synced bool) error {
	path, data := filepath.Join(dir, "probe-"+NewName()), make([]byte, 256<<10)
	_, _ = rand.Read(data) // Zeros would take no room where files are compressed.
	return errors.Join(writeNew(path, data, 0o600, synced), sysio.Unlink(path))
}
