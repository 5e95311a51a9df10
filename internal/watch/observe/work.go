package observe

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/watch/recorder"
)

// This file finds signs of work that a stack does not show. A stack is the same in one long
// wait as in a million short ones. These digests of memory and counts of traffic stay the
// same through one wait, and change from one pass of a loop to the next.

const (
	maxStackBytes    = 8 << 20
	maxDigestedBytes = 64 << 20
)

// readMemory returns as much as could be read. It does not stop the process.
func readMemory(pid int, address uint64, length int) []byte {
	return readAt(procinfo.Path(pid, "mem"), address, length)
}

func readAt(path string, offset uint64, length int) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content := make([]byte, length)
	n, _ := f.ReadAt(content, int64(offset))
	return content[:n]
}

// memory is the map of one process.
type memory struct {
	pid     int
	regions []*procfs.ProcMap
}

func readMap(pid int) memory {
	return memory{pid, procinfo.Parse(pid, procfs.Proc.ProcMaps)}
}

// maps reports whether the process has mapped a file whose path has any of the prefixes.
func (m memory) maps(prefixes ...string) bool {
	return slices.ContainsFunc(m.regions, func(r *procfs.ProcMap) bool { return hasAnyPrefix(r.Pathname, prefixes...) })
}

func hasAnyPrefix(path string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// messages digests the shared memory through which the ranks of a node talk.
// It leaves out files and devices.
func (m memory) messages() uint32 {
	return m.digest(func(i int) bool {
		r := m.regions[i]
		return r.Perms.Shared && hasAnyPrefix(r.Pathname, "/dev/shm/", "/SYSV", "/memfd:", "/dev/zero") && !strings.Contains(r.Pathname, recorder.LogName)
	})
}

// globals digests the program's own variables, where Fortran keeps most of its state.
func (m memory) globals() uint32 {
	program := procinfo.Link(m.pid, "exe")
	return m.digest(func(i int) bool {
		r, previous := m.regions[i], m.regions[max(i-1, 0)]
		zeroFilled := r.Pathname == "" && previous.Pathname == program && previous.EndAddr == r.StartAddr
		return r.Pathname == program || zeroFilled
	})
}

// digest covers the chosen regions that can be written, but for pages that reading would have to fetch.
func (m memory) digest(chosen func(region int) bool) (digest uint32) {
	const entrySize, present, maxPages = 8, 1 << 63, 1 << 20
	pageSize, budget := uint64(os.Getpagesize()), maxDigestedBytes
	for i, r := range m.regions {
		if !r.Perms.Write || !chosen(i) {
			continue
		}
		start, pages := uint64(r.StartAddr), min(uint64(r.EndAddr-r.StartAddr)/pageSize, maxPages)
		entries := readAt(procinfo.Path(m.pid, "pagemap"), start/pageSize*entrySize, int(pages*entrySize))
		for page := uint64(0); len(entries) >= entrySize && budget > 0; page, entries = page+1, entries[entrySize:] {
			if binary.NativeEndian.Uint64(entries)&present != 0 {
				digest = crc32.Update(digest, crc32.IEEETable, readMemory(m.pid, start+page*pageSize, int(pageSize)))
				budget -= int(pageSize)
			}
		}
	}
	return digest
}

// mainStack returns the outer end of the first thread's stack, and its address.
func (m memory) mainStack() (content []byte, address uint64) {
	for _, r := range m.regions {
		if r.Pathname == "[stack]" {
			length := min(int(r.EndAddr-r.StartAddr), maxStackBytes)
			address = uint64(r.EndAddr) - uint64(length)
			return readMemory(m.pid, address, length), address
		}
	}
	return nil, 0
}

// stackAbove digests the frames of a first thread that is asleep.
func (m memory) stackAbove(stackPointer uint64) uint32 {
	content, address := m.mainStack()
	if stackPointer < address || stackPointer-address > uint64(len(content)) {
		return 0
	}
	return crc32.ChecksumIEEE(content[stackPointer-address:])
}

// callerFrames digests the frames above the call that will return to an address.
func (m memory) callerFrames(returnAddress uint64) uint32 {
	// The callee first saves its caller's registers, where a loop's counter often is.
	const savedRegisters = 6 * 8
	content, _ := m.mainStack()
	slot := bytes.LastIndex(content, binary.NativeEndian.AppendUint64(nil, returnAddress))
	if slot < savedRegisters {
		return 0
	}
	return crc32.ChecksumIEEE(content[slot-savedRegisters:])
}

// fabricTraffic counts what the node's InfiniBand ports have carried, if the process uses one. RDMA shows in
// nothing that belongs to the process. The unit is large, so that a filesystem's pings seldom change the count.
func (m memory) fabricTraffic() (total uint64) {
	const wordsInUnit = 1 << 24
	if !m.maps("/dev/infiniband/") {
		return 0
	}
	counters, _ := filepath.Glob("/sys/class/infiniband/*/ports/*/counters/port_*_data")
	for _, counter := range counters {
		text, _ := os.ReadFile(counter)
		words, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
		total += words
	}
	return total / wordsInUnit
}

// tcpBytes is what a process's connections have received. The kernel leaves
// send and recv out of a process's I/O counters.
func tcpBytes(pid int) (total uint64) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(handle) //nolint:errcheck // nothing was written
	for _, d := range procinfo.Descriptors(pid) {
		// Only sockets, since closing a copy of a file would flush it.
		if !strings.HasPrefix(d.Target, "socket:") {
			continue
		}
		if ours, err := unix.PidfdGetfd(handle, d.FD, 0); err == nil {
			if info, err := unix.GetsockoptTCPInfo(ours, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				total += info.Bytes_received
			}
			_ = unix.Close(ours)
		}
	}
	return total
}
