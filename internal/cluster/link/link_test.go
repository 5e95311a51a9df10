package link

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func listenOnLoopback(t *testing.T) (*net.TCPListener, netip.AddrPort) {
	t.Helper()
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).AddrPort()
}

// node answers each caller that it accepts with its number.
func node(t *testing.T, secret Secret, self int) netip.AddrPort {
	listener, address := listenOnLoopback(t)
	go secret.Serve(listener, self, func(conn *net.TCPConn) {
		fmt.Fprint(conn, self)
		_ = conn.Close()
	}, nil)
	return address
}

func TestDialPassesOverWrongAddresses(t *testing.T) {
	secret := NewSecret()
	_, mute := listenOnLoopback(t)
	conn, err := secret.Dial(2, []netip.AddrPort{mute, node(t, NewSecret(), 2), node(t, secret, 1), node(t, secret, 2)})
	if err != nil {
		t.Fatal(err)
	}
	if said, _ := io.ReadAll(conn); string(said) != "2" {
		t.Errorf("reached %q, want node 2", said)
	}
}

func TestDialSaysWhatHappenedOnEachAddress(t *testing.T) {
	_, err := NewSecret().Dial(2, []netip.AddrPort{node(t, NewSecret(), 2), node(t, NewSecret(), 2)})
	if want := "127.0.0.1 (something else answers there) or 127.0.0.1 ("; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestCallerNeedsTheSecretAndNeverSendsIt(t *testing.T) {
	secret := NewSecret()
	address := node(t, secret, 1)
	dial := func() net.Conn {
		conn, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(address))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	var seen bytes.Buffer
	first := dial()
	proof, err := secret.call(struct {
		io.Reader
		io.Writer
	}{io.TeeReader(first, &seen), io.MultiWriter(first, &seen)}, 1)
	if err != nil || strings.Contains(fmt.Sprint(seen.String(), string(proof), secret), string(secret)) {
		t.Fatalf("the secret shows, or the call failed: %v", err)
	}
	replay := dial()
	_, _ = replay.Write(append(seen.Bytes()[:len(greeting)+nonceSize:len(greeting)+nonceSize], proof...))
	if got, _ := io.ReadAll(replay); len(got) != nonceSize+len(proof) {
		t.Errorf("a replayed proof got %d bytes, want only the challenge", len(got))
	}
}

func TestAReaderThatIsBehindIsNotSilence(t *testing.T) {
	listener, address := listenOnLoopback(t)
	conn, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(address))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(); _ = listener.Close() }()
	go func() { _, _ = conn.Write(make([]byte, 64<<20)) }()
	var silence Silence
	for range 30 {
		if silent := silence.Measure(conn); silent > time.Second {
			t.Fatalf("silent for %v", silent)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestChoice(t *testing.T) {
	all := []Address{{"eth0", netip.MustParseAddr("192.0.2.1")}, {"ib0", netip.MustParseAddr("198.51.100.1")}, {"ib1", netip.MustParseAddr("2001:db8::1")}}
	for choice, want := range map[Choice]string{
		"": "eth0 ib0 ib1 ", "IB0": "ib0 ", "ib*": "ib0 ib1 ", "192.0.2.9/24": "eth0 ", "2001:db8::/32, eth0": "eth0 ib1 ", "ib": "",
	} {
		got := ""
		for _, a := range choice.Among(all) {
			got += a.Interface + " "
		}
		if got != want || choice.Check() != nil {
			t.Errorf("%q allows %q (%v), want %q", choice, got, choice.Check(), want)
		}
	}
	for _, bad := range []Choice{"192.0.2.0/33", "192.0.2.1", "ib["} {
		if bad.Check() == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}
