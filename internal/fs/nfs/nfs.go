// Package nfs is what the Linux NFS client documents about its consistency.
package nfs

import (
	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// Type describes NFS.
var Type = fstype.Type{Names: []string{"nfs", "nfs4"}, Claims: claims, CoherentUnderLocks: true}

func claims(m *fstype.Mount) {
	m.CloseToOpen, m.ModelSource = true, "nfs(5), Data and metadata coherence"
	m.Deviates(contract.RacyAppend, "appends from several clients can overwrite each other", "open(2), O_APPEND", "hold a byte-range lock while appending")
	if !m.Has("noac") {
		m.Deviates(contract.LazyMtime, "clients cache a file's attributes", "nfs(5), Attribute caching", "mount with noac")
		m.Deviates(contract.CachedSize, "clients cache a file's size", "nfs(5), Attribute caching", "mount with noac")
	}
	if m.Has("nocto") {
		m.Deviates(contract.NoCloseToOpen, "with nocto, an open does not refresh a file", "nfs(5), cto and nocto", "mount without nocto")
	}
	if !m.Has("lookupcache=none") {
		m.Deviates(contract.CachedNames, "clients cache names, and that a name is missing", "nfs(5), Directory entry caching", "mount with lookupcache=none")
	}
	allLocal := m.Has("nolock") || m.Has("local_lock=all")
	if allLocal || m.Has("local_lock=posix") {
		m.Deviates(contract.LocalRangeLocks, "byte-range locks hold on one client only", "nfs(5), nolock and local_lock", "mount without nolock or local_lock")
	}
	if allLocal || m.Has("local_lock=flock") {
		m.Deviates(contract.LocalFlock, "flock holds on one client only", "nfs(5), nolock and local_lock", "mount without nolock or local_lock")
	}
}
