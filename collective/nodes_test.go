package collective_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
)

// In each of four rounds, the first ranks have much for each aggregator, and the last a few bytes.
var (
	unevenHints  = collective.Hints{"collective_buffering": "true", "cb_buffer_size": "512k"}
	unevenPieces = []int64{400, 300, 200, 96, 4}
	unevenNodes  = []int{0, 1, 0, 1, 1}
)

const unevenRow, unevenRows = 1000, 4000

func unevenShare(rank, call int) (view collective.View, data []byte) {
	var start int64
	for _, piece := range unevenPieces[:rank] {
		start += piece
	}
	view = collective.Strided(start, unevenPieces[rank], unevenRow, unevenRows)
	for _, offset := range offsetsOf(view) {
		data = append(data, byteAt(offset, call))
	}
	return view, data
}

func TestLongAndShortSharesCrossNodes(t *testing.T) {
	const end = unevenRow*unevenRows - 700_123
	for _, kind := range []transport.Kind{transport.SharedMemory, transport.TCP} {
		path := filepath.Join(t.TempDir(), "data")
		err := onFile(transport.Config{NodeOf: unevenNodes, Kind: kind}, path, create, unevenHints, func(c *comm.Comm, f *collective.File) error {
			view, data := unevenShare(c.Rank(), 0)
			_, written := f.WriteAll(view, data)
			cut, back, want := f.Truncate(end), make([]byte, len(data)), 0
			for _, offset := range offsetsOf(view) {
				if offset < end {
					want++
				}
			}
			clear(data[want:])
			if n, err := f.ReadAll(view, back); n != want || !bytes.Equal(back, data) {
				return errors.Join(err, fmt.Errorf("read %d bytes of %d, or wrong ones", n, want))
			}
			return errors.Join(written, cut)
		})
		got, _ := os.ReadFile(path)
		if err != nil || len(got) != end {
			t.Fatalf("%s: a file of %d bytes, and %v", kind, len(got), err)
		}
		for offset, b := range got {
			if b != byteAt(int64(offset), 0) {
				t.Fatalf("%s: wrong byte at %d", kind, offset)
			}
		}
	}
}

func TestDataOnItsWayAtAnErrorDoesNotReachTheNextCall(t *testing.T) {
	mount := faulttest.With(t, faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write, faultfs.Read}, From: 100, To: 101}, Do: faultfs.Fail(unix.EIO)})
	err := onFile(transport.Config{NodeOf: unevenNodes}, filepath.Join(mount.Dir(), "data"), create, unevenHints, func(c *comm.Comm, f *collective.File) error {
		view, data := unevenShare(c.Rank(), 1)
		_, failed := f.WriteAll(view, data)
		_, data = unevenShare(c.Rank(), 2)
		_, written := f.WriteAll(view.Shift(1<<20), data)
		back := make([]byte, len(data))
		_, _ = f.ReadAll(view, back) // fails, unless the kernel has the first page
		if _, err := f.ReadAll(view.Shift(1<<20), back); err != nil || !errors.Is(failed, unix.EIO) || !bytes.Equal(back, data) {
			return errors.Join(err, fmt.Errorf("wrong data after %w", failed))
		}
		return written
	})
	if err != nil {
		t.Fatal(err)
	}
}

// dealt is a file whose pieces belong to one rank each, or to none.
type dealt struct {
	content []byte
	pieces  [][]collective.Piece // by rank
}

// deal favours some ranks, so that their batches end at different rounds.
func deal(random *rand.Rand, ranks int, size, longest int64) dealt {
	d := dealt{make([]byte, size), make([][]collective.Piece, ranks)}
	for at := int64(0); at < size; {
		p := collective.Piece{Offset: at, Length: min(1+random.Int64N(longest), size-at)}
		if rank := random.IntN(1 + random.IntN(ranks+1)); rank < ranks || at+p.Length == size {
			d.pieces[rank%ranks] = append(d.pieces[rank%ranks], p)
			for i := range p.Length {
				d.content[at+i] = byte(random.Uint32()) | 1
			}
		}
		at += p.Length
	}
	return d
}

// below returns a rank's bytes, with zeros for those past an offset, and how many lie before it.
func (d dealt) below(rank int, end int64) (data []byte, n int) {
	for _, p := range d.pieces[rank] {
		kept := min(max(end-p.Offset, 0), p.Length)
		data, n = append(append(data, d.content[p.Offset:][:kept]...), make([]byte, p.Length-kept)...), n+int(kept)
	}
	return data, n
}

// trip writes a rank's pieces, cuts the file, and reads them back. It runs overlap while each call is under way.
func (d dealt) trip(c *comm.Comm, path string, hints collective.Hints, end int64, overlap func() error) error {
	f, err := collective.Open(c, path, create|os.O_TRUNC, hints)
	if err != nil {
		return err
	}
	view := collective.Indexed(d.pieces[c.Rank()]...)
	if c.Rank() == 1 { // its data is not known to be packed
		view = view.InMemory(collective.Concat(collective.Contiguous(0, view.Size()/2), collective.Contiguous(view.Size()/2, view.Size()-view.Size()/2)))
	}
	call := func(blocking func(collective.View, []byte) (int, error), start func(collective.View, []byte) *collective.Request, buf []byte) (int, error) {
		if overlap == nil {
			return blocking(view, buf)
		}
		request, err := start(view, buf), overlap()
		n, waited := request.Wait()
		return n, errors.Join(err, waited)
	}
	data, _ := d.below(c.Rank(), int64(len(d.content)))
	_, err = call(f.WriteAll, f.StartWriteAll, data)
	if got, _ := os.ReadFile(path); err == nil && !bytes.Equal(got, d.content) {
		err = errors.New("the file is wrong")
	}
	err = errors.Join(err, f.Truncate(end))
	want, count := d.below(c.Rank(), end)
	clear(data)
	if n, read := call(f.ReadAll, f.StartReadAll, data); n != count || !bytes.Equal(data, want) {
		err = errors.Join(err, read, fmt.Errorf("read %d bytes of %d, or wrong ones", n, count))
	}
	return errors.Join(err, f.Close())
}

func TestAnyDealOfALargeFileCrossesNodes(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		job, nodes := oneNode(rapid.IntRange(2, 7).Draw(t, "ranks")), rapid.IntRange(2, 4).Draw(t, "nodes")
		for rank := range job.NodeOf {
			job.NodeOf[rank] = rank % nodes
		}
		job.Wait = rapid.SampledFrom([]transport.WaitMethod{transport.Futex, transport.Futex, transport.Futex, transport.Poll}).Draw(t, "wait")
		hints := collective.Hints{
			"collective_buffering": "true", "cb_nodes": fmt.Sprint(number(t, "aggregators", 1, 7)),
			// The largest is more than a socket holds.
			"cb_buffer_size": rapid.SampledFrom([]string{"8k", "64k", "1m"}).Draw(t, "buffer"),
		}
		const size = 1 << 20
		longest := rapid.SampledFrom([]int64{100, 5000, 300_000}).Draw(t, "longest piece")
		d := deal(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), len(job.NodeOf), size, longest)
		end, overlaps := size-number(t, "cut", 0, size), number(t, "overlaps", 0, 3) == 3
		err := group.RunInProcess(job, func(g *group.Group) error {
			var overlap func() error
			if overlaps {
				overlap = func() error { return d.trip((*comm.Comm)(g), filepath.Join(dir, "other"), hints, end, nil) }
			}
			return d.trip((*comm.Comm)(g), filepath.Join(dir, "data"), hints, end, overlap)
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestAgentsCarryNoBulkDataAndConnectionsDoNotGrowWithRanks(t *testing.T) {
	const nodes, size = 3, 8 << 20
	dir := t.TempDir()
	for _, perNode := range []int{1, 6} {
		job := oneNode(nodes * perNode)
		for rank := range job.NodeOf {
			job.NodeOf[rank] = rank / perNode
		}
		var traffic group.Traffic
		d := deal(rand.New(rand.NewPCG(1, 0)), len(job.NodeOf), size, 64<<10)
		err := group.RunCounting(job, &traffic, func(g *group.Group) (err error) {
			for _, name := range []string{"first", "second"} {
				err = errors.Join(err, d.trip((*comm.Comm)(g), filepath.Join(dir, name), collective.Hints{"collective_buffering": "true"}, size, nil))
			}
			return err
		})
		if connections, relayed := traffic.Connections.Load(), traffic.FrameBytes.Load(); err != nil || connections != nodes*(nodes-1) || relayed > size/10 {
			t.Errorf("%d ranks a node: %d connections, %d bytes through agents, and %v", perNode, connections, relayed, err)
		}
	}
}
