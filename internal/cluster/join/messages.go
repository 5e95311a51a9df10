// Package join connects the agents that a launcher starts to the coordinator. It
// checks each node's identity, build and links, so that a fault in the set-up
// gives an error message and not a hang.
package join

import (
	"encoding/gob"
	"encoding/hex"
	"hash/crc32"
	"io"
	"net/netip"
	"os"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
)

func init() {
	gob.RegisterName("call-in", hello{})
	gob.Register(welcome{})
	gob.Register(linkCheck{})
	gob.Register(proceed{})
	gob.Register(linkReport{})
}

// hello is an agent's first message. Other builds must be able to read it, so no field may change its type.
type hello struct {
	Build    string
	HostID   string // the index or name of its host in the list, if the launcher gives one
	Hostname string
	Kernel   string
	Identity string
	// Addresses begins with the one that reached the coordinator.
	Addresses []link.Address
	Port      uint16
}

// welcome answers hello, with the agent's place among the linked nodes. An agent that is not needed is disconnected instead.
type welcome struct {
	Self, Nodes int
	Name        string
}

// linkCheck lists nodes to connect to.
type linkCheck struct{ Peers wire.Peers }

// proceed ends the link checks.
type proceed struct{}

// linkReport answers linkCheck.
type linkReport struct {
	By       map[int]netip.Addr
	Failures []string
}

// build identifies this executable by its bytes, which also finds a damaged copy. A CRC is
// enough for that, and a cryptographic hash would be most of what an agent does as it starts.
func build() (string, error) {
	self, err := os.Open(role.Image)
	if err != nil {
		return "", err
	}
	defer func() { _ = self.Close() }()
	hash := crc32.NewIEEE()
	_, err = io.Copy(hash, self)
	return hex.EncodeToString(hash.Sum(nil)), err
}
