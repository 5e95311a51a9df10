// Package link makes the TCP connections between nodes: it chooses an address,
// has both ends prove the run's secret, and notices when nothing gets through.
package link

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/pfstest/pfstest/internal/words"
)

// Secret is known to the processes of one run. It never crosses a connection,
// and prints as stars.
type Secret string

// NewSecret returns 128 random bits, as letters and digits.
func NewSecret() Secret { return Secret(rand.Text()) }

func (Secret) String() string { return "****" }

// Coordinator is the coordinator's number, among the nodes'.
const Coordinator = -1

const (
	// greeting is the same in every build, so that an agent of another build can connect and be reported.
	greeting  = "pfstest\n"
	nonceSize = 16
	// proofTimeout is long because the other end may be short of a core.
	proofTimeout = 20 * time.Second
)

var errWrongPeer = errors.New("something else answers there")

// proof includes the callee's number, so that it fails if the address leads to another node of the same run.
func (s Secret) proof(side string, callee int, callerNonce, calleeNonce []byte) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write(binary.BigEndian.AppendUint32([]byte(side), uint32(callee)))
	mac.Write(callerNonce)
	mac.Write(calleeNonce)
	return mac.Sum(nil)
}

func nonce() []byte {
	b := make([]byte, nonceSize)
	_, _ = rand.Read(b) // never fails
	return b
}

// call is the caller's half. It proves itself last, so that of several
// connections made at once only the one that it keeps is accepted.
func (s Secret) call(conn io.ReadWriter, callee int) (ourProof []byte, err error) {
	ours := nonce()
	if _, err := conn.Write(append([]byte(greeting), ours...)); err != nil {
		return nil, err
	}
	reply := make([]byte, nonceSize+sha256.Size)
	if _, err := io.ReadFull(conn, reply); err != nil {
		return nil, errWrongPeer
	}
	theirs := reply[:nonceSize]
	if !hmac.Equal(reply[nonceSize:], s.proof("callee", callee, ours, theirs)) {
		return nil, errWrongPeer
	}
	return s.proof("caller", callee, ours, theirs), nil
}

// answer reads a fixed number of bytes, so nothing from an unknown caller reaches a decoder.
func (s Secret) answer(conn io.ReadWriter, self int) error {
	hello := make([]byte, len(greeting)+nonceSize)
	if _, err := io.ReadFull(conn, hello); err != nil || !bytes.HasPrefix(hello, []byte(greeting)) {
		return errWrongPeer
	}
	theirs, ours := hello[len(greeting):], nonce()
	if _, err := conn.Write(append(ours, s.proof("callee", self, theirs, ours)...)); err != nil {
		return err
	}
	proof := make([]byte, sha256.Size)
	if _, err := io.ReadFull(conn, proof); err != nil || !hmac.Equal(proof, s.proof("caller", self, theirs, ours)) {
		return errWrongPeer
	}
	return nil
}

// handshake runs one end's half, and closes the connection if that fails or takes too long.
func handshake(ctx context.Context, conn io.Closer, half func() error) error {
	ctx, cancel := WithTimeout(ctx, proofTimeout, errors.New("connected, then no answer in "+words.Seconds(proofTimeout)))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := half()
	if !stopWatching() {
		return context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

// Serve hands each caller that proves the secret to its own goroutine, until the listener is closed.
// Refused, which may be nil, is told each time that a caller cannot be taken.
func (s Secret) Serve(listener *net.TCPListener, self int, handle func(*net.TCPConn), refused func(error)) {
	for {
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			if refused != nil {
				refused(err)
			}
			time.Sleep(tick)
			continue
		}
		go func() {
			if handshake(context.Background(), conn, func() error { return s.answer(conn, self) }) == nil {
				handle(conn)
			}
		}()
	}
}
