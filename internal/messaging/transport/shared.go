package transport

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// shmCarrier reaches the node's other ranks, and its router, through their inboxes.
type shmCarrier struct {
	nodeInboxes
	file   *os.File
	mem    []byte
	local  []int
	self   int
	waiter *waiter
}

func joinInboxes(config Config, rank int, file *os.File) (*shmCarrier, error) {
	local := config.RanksOn(config.NodeOf[rank])
	mem, err := mapRange(file, 0, inboxesSize(len(local)))
	if err != nil {
		return nil, err
	}
	return &shmCarrier{openInboxes(mem, len(local)), file, mem, local, inboxOf(local, rank), newWaiter(config, len(local))}, nil
}

func mapRange(file *os.File, offset int64, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func (c *shmCarrier) put(h header, payload []byte) (bool, error) {
	return c.nodeInboxes.put(c.self, inboxOf(c.local, int(h.to)), h, payload), nil
}

func (c *shmCarrier) drain(take func(header, []byte, []byte)) error {
	c.nodeInboxes.drain(c.self, take)
	return nil
}

func (c *shmCarrier) mark() uint32     { return c.inboxes[c.self].events.count.Load() }
func (c *shmCarrier) wait(mark uint32) { c.waiter.wait(&c.inboxes[c.self].events, mark) }

func (c *shmCarrier) close() {
	c.nodeInboxes.close(c.self)
	_ = unix.Munmap(c.mem)
	_ = c.file.Close()
}

// Region names memory that every rank of one node can map.
type Region struct {
	Offset int64
	Size   int
}

var errNoSharing = errors.New("the tcp transport shares no memory")

// SharesMemoryWith reports whether both ranks can map each other's Regions.
func (e *Endpoint) SharesMemoryWith(rank int) bool {
	return e.Kind != TCP && e.NodeOf[rank] == e.NodeOf[e.Rank]
}

// Reserve cuts a zeroed Region from the node's segment.
func (e *Endpoint) Reserve(size int) (Region, error) {
	c, ok := e.carrier.(*shmCarrier)
	if !ok {
		return Region{}, errNoSharing
	}
	const align = 2 << 20 // a multiple of every page size, and a huge page on most
	span := (int64(size) + align - 1) &^ (align - 1)
	region := Region{(int64(len(c.mem))+align-1)&^(align-1) + c.windowsEnd.Add(span) - span, size}
	// Unlike ftruncate, this never shrinks the segment when ranks race.
	for {
		err := unix.Fallocate(int(c.file.Fd()), 0, region.Offset+int64(size)-1, 1)
		if err == nil {
			return region, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return Region{}, fmt.Errorf("reserving %d bytes of shared memory: %w", size, err)
		}
	}
}

// Map maps a Region that this rank, or one that it shares memory with, reserved.
func (e *Endpoint) Map(region Region) ([]byte, error) {
	c, ok := e.carrier.(*shmCarrier)
	if !ok {
		return nil, errNoSharing
	}
	return mapRange(c.file, region.Offset, region.Size)
}
