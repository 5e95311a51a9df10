package shm

import (
	"bytes"
	"crypto/rand"
	"testing"
)

func TestARingCarriesMoreThanItHolds(t *testing.T) {
	ring, sent := new(Ring), make([]byte, 3*ringBytes+7)
	_, _ = rand.Read(sent)
	go func() {
		_, _ = ring.Write(sent[:5])
		_, _ = ring.Write(sent[5:])
	}()
	var received []byte
	for len(received) < len(sent) {
		received = append(received, ring.Take()...)
	}
	if !bytes.Equal(received, sent) || ring.Take() != nil {
		t.Error("the bytes changed on their way")
	}
}
