// Package group implements communicators. Package comm is its public API:
// a *comm.Comm converts to a *group.Group and back.
package group

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/planted"
)

// Group is an ordered set of ranks. All of them must call the same collectives
// in the same order, one at a time; use Dup for collectives that overlap.
type Group struct {
	job     *job
	id      uint64 // tags the tree's messages
	members []int  // their ranks in the whole job, indexed by their ranks here
	rank    int
	tree    tree
	seq     uint64
	label   string
	scratch []byte
	broken  error
	reused  reused
	direct  *direct.Set
	kept    *Window
}

// What is added to a group's id to tag its other messages.
const (
	dataTag = 1 + iota // the data of a collective, once the tree has been passed
	tagsPerGroup
)

// job is what the groups of one rank share.
type job struct {
	*transport.Endpoint
	broker   *direct.Endpoint // nil if there are no direct connections
	mu       sync.Mutex
	groups   map[*Group]bool
	mismatch *MismatchError
}

// World returns the group of all of a job's ranks. The broker is nil unless direct.Wanted.
func World(endpoint *transport.Endpoint, broker *direct.Endpoint) *Group {
	members := make([]int, len(endpoint.NodeOf))
	for i := range members {
		members[i] = i
	}
	return (&job{Endpoint: endpoint, broker: broker, groups: map[*Group]bool{}}).newGroup(0, members)
}

func (j *job) newGroup(id uint64, members []int) *Group {
	g := &Group{job: j, id: id, members: members, rank: slices.Index(members, j.Rank)}
	g.tree = placeInTree(members, j.NodeOf, g.rank)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.groups[g] = true
	return g
}

// Rank is the caller's number in the group.
func (g *Group) Rank() int { return g.rank }

// Size is the number of ranks.
func (g *Group) Size() int { return len(g.members) }

// Node is the number of the node that a rank runs on.
func (g *Group) Node(rank int) int { return g.job.NodeOf[g.members[rank]] }

// Nodes is the number of nodes that have ranks of the group.
func (g *Group) Nodes() int { return len(g.tree.leaders) }

// Count is how many collectives the caller has entered in this group.
func (g *Group) Count() uint64 { return g.seq }

// Label says what the collectives that follow are for, as "write-all data".
// Ranks whose labels differ get a MismatchError. It returns the label it replaces:
//
//	defer g.Label(g.Label("sync " + name))
func (g *Group) Label(label string) (previous string) {
	previous, g.label = g.label, label
	return previous
}

// Split puts ranks with the same color in one new group, ordered by key and then by rank.
func (g *Group) Split(color, key int) (*Group, error) {
	mine := appendInts(nil, []int64{int64(color), int64(key)})
	all, err := g.allgather("split", mine)
	if err != nil {
		return nil, err
	}
	var members []int
	keyOf := map[int]int64{}
	for rank, data := range all {
		if theirs, member := parseInts(data), g.members[rank]; theirs[0] == int64(color) {
			members, keyOf[member] = append(members, member), theirs[1]
		}
	}
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(keyOf[a], keyOf[b]) })
	return g.child(color, members), nil
}

// SplitByNode groups the ranks of each node, in order.
func (g *Group) SplitByNode() (*Group, error) {
	if planted.Bug("reversed-split") {
		return g.Split(g.Node(g.rank), -g.rank)
	}
	return g.Split(g.Node(g.rank), 0)
}

// Dup returns a group of the same ranks whose collectives are independent of g's.
func (g *Group) Dup() (*Group, error) {
	if _, err := g.sync(signature{call: "dup"}, nil, nil); err != nil {
		return nil, err
	}
	return g.child(0, g.members), nil
}

// child derives an id on which the members agree without another message.
func (g *Group) child(color int, members []int) *Group {
	hash := fnv.New64a()
	_, _ = hash.Write(appendInts(nil, []int64{int64(g.id), int64(g.seq), int64(color)}))
	return g.job.newGroup(hash.Sum64()/tagsPerGroup*tagsPerGroup, members)
}

// Free forgets a group that Split or Dup made. It is not collective.
func (g *Group) Free() {
	g.job.mu.Lock()
	defer g.job.mu.Unlock()
	delete(g.job.groups, g)
	if g.Keep(nil); g.direct != nil {
		g.direct.Close()
	}
}

// Direct returns the caller's direct connections, or nil if the job has none.
func (g *Group) Direct() *direct.Set {
	if g.direct == nil && g.job.broker != nil {
		g.direct = g.job.broker.NewSet(g.id, g.rank, g.Node)
	}
	return g.direct
}

// Leave ends the caller's part in every group of the job. A rank that then
// waits for it gets a MismatchError at once.
func (g *Group) Leave() {
	g.job.mu.Lock()
	defer g.job.mu.Unlock()
	for each := range g.job.groups {
		each.tellNeighbours(signature{call: returned}.appendTo(nil))
	}
	g.job.Close()
}

// Mismatch returns the first mismatch that the caller met in any group of the job.
func (g *Group) Mismatch() *MismatchError {
	g.job.mu.Lock()
	defer g.job.mu.Unlock()
	return g.job.mismatch
}

func appendInts(b []byte, values []int64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, uint64(v))
	}
	return b
}

func parseInts(b []byte) []int64 {
	values := make([]int64, len(b)/8)
	for i := range values {
		values[i] = int64(binary.LittleEndian.Uint64(b[8*i:]))
	}
	return values
}
