package jobs

import (
	"net"
	"testing"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

func TestAServerEndsWithItsOwnNodeOnly(t *testing.T) {
	var nodes []*Node
	for range 2 {
		ours, _ := net.Pipe()
		nodes = append(nodes, &Node{Conn: wire.NewConn(ours)})
	}
	agents := New(nodes, transport.TCP, transport.Futex, func() {})
	defer agents.Close()
	kept, lost := agents.Serve(wire.Task{}, 0), agents.Serve(wire.Task{}, 1)
	nodes[1].Conn.Close()
	if _, err := lost.Call(t.Context(), wire.Task{}, ""); err == nil || err.Error() != "its agent has gone" {
		t.Errorf("a call on the lost node: got %v", err)
	}
	if agents.Serve(wire.Task{}, 1).Gone() == nil {
		t.Error("a server started on the lost node takes calls")
	}
	if err := kept.Gone(); err != nil {
		t.Errorf("the other node's server has ended: %v", err)
	}
}
