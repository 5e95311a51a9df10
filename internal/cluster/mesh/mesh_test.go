package mesh

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

func meshes(t *testing.T, n int) []*Mesh {
	secret, peers, all := link.NewSecret(), wire.Peers{}, make([]*Mesh, n)
	for i := range n {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		peers[i] = wire.Peer{Name: fmt.Sprint("n", i), Addresses: []netip.AddrPort{listener.Addr().(*net.TCPAddr).AddrPort()}}
		all[i] = New(secret, i, peers[i].Name, listener, func(wire.Locate) { go all[i].Learn(peers) })
	}
	return all
}

type onFrame func(wire.JobID, transport.Frame)

func (f onFrame) Deliver(job wire.JobID, frame transport.Frame) { f(job, frame) }
func (onFrame) Accept(wire.JobID, direct.Key, direct.Socket)    {}
func (onFrame) Limit(syscall.Errno)                             {}

func TestSendNeverBlocksAndKeepsOrder(t *testing.T) {
	const frames = 2000 // more than any socket holds
	all := meshes(t, 3)
	for i := range frames {
		all[0].Send(1, wire.JobID(i), bytes.Repeat([]byte{byte(i)}, transport.MaxFrame-i))
	}
	arrived := make(chan bool)
	next := 0
	all[1].Attach(onFrame(func(job wire.JobID, frame transport.Frame) {
		right := int(job) == next && bytes.Equal(frame, bytes.Repeat([]byte{byte(next)}, transport.MaxFrame-next))
		next++
		arrived <- right
	}))
	for i := range frames {
		if !<-arrived {
			t.Fatalf("frame %d is wrong", i)
		}
	}
	if bad, _ := all[0].BadLinks(); bad != nil || len(all[0].routes) != 1 {
		t.Errorf("bad %q, with %d connections for one peer", bad, len(all[0].routes))
	}
}

func TestAnOversizedFrameBreaksTheLink(t *testing.T) {
	all := meshes(t, 2)
	all[1].Attach(onFrame(func(wire.JobID, transport.Frame) { t.Error("it was delivered") }))
	all[0].Send(1, 1, make([]byte, transport.MaxFrame+1))
	var bad []string
	for deadline := time.Now().Add(time.Minute); bad == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		bad, _ = all[0].BadLinks()
	}
	if want := "the link from n0 to n1 at 127.0.0.1 broke"; len(bad) != 1 || !strings.HasPrefix(bad[0], want) {
		t.Errorf("got %q, want %q", bad, want)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add(append(envelope(3, []byte("abc")), "abc"...))
	f.Add(bytes.Repeat([]byte{0xff}, envelopeSize))
	f.Fuzz(func(t *testing.T, data []byte) {
		job, frame, err := readFrame(bytes.NewReader(data))
		if len(frame) > transport.MaxFrame || err == nil && !bytes.HasPrefix(data, append(envelope(job, frame), frame...)) {
			t.Fatalf("read job %d and %d bytes, which are not what was sent", job, len(frame))
		}
	})
}
