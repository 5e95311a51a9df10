// Package ocfs2 is what OCFS2 documents about its locks.
package ocfs2

import (
	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// Type describes OCFS2.
var Type = fstype.Type{Names: []string{"ocfs2"}, Claims: claims}

func claims(m *fstype.Mount) {
	m.ModelSource = "ocfs2(7), Data coherency"
	// Only the default cluster stack, o2cb, has a heartbeat on the disk.
	if m.Has("heartbeat=local") || m.Has("heartbeat=global") {
		m.Deviates(contract.LocalRangeLocks, "with the o2cb cluster stack, byte-range locks hold on one client only", "ocfs2(7), Unix file locking",
			"use the pcmk cluster stack")
	}
	if m.Has("localflocks") {
		m.Deviates(contract.LocalFlock, "with localflocks, flock holds on one client only", "mount.ocfs2(8)", "mount without localflocks")
	}
}
