package shm

import "testing"

func TestAViewOfALargeValueAllocatesNothing(t *testing.T) {
	mem := make([]byte, 2*RingSize)
	if allocations := testing.AllocsPerRun(3, func() { At[[1]Ring](mem, 8)[0].written.Store(1) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
