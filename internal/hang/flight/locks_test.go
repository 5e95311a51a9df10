package flight

import (
	"math"
	"testing"
)

// fcntl accepts a range whose last byte is the largest offset, although offset+length then overflows.
func TestALockUpToTheLargestOffset(t *testing.T) {
	slot := new(Slot)
	Attach(slot)
	defer Attach(nil)
	Locked("f", 1, math.MaxInt64, true)
	lock := slot.Snapshot().Locks[0]
	for offset, want := range map[int64]bool{0: false, 1: true, 1 << 40: true} {
		if got := lock.Blocks(Operation{Kind: SharedLockWait, File: "f", Offset: offset, Length: 1}); got != want {
			t.Errorf("it blocks the byte at %d: got %v, want %v", offset, got, want)
		}
	}
	if Unlocked("f", 1, math.MaxInt64); len(slot.Snapshot().Locks) != 0 {
		t.Error("it is still listed after its unlock")
	}
}
