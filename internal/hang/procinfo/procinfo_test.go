package procinfo

import "testing"

func TestOthersTrafficAloneIsNotMovement(t *testing.T) {
	asleep, inDisk := Thread{TID: 1, State: "S"}, Thread{TID: 1, State: "D"}
	for name, c := range map[string]struct {
		after Activity
		moved bool
	}{
		"nothing":                     {Activity{thread: inDisk}, false},
		"the node writes":             {Activity{thread: inDisk, pagesWritten: 9}, false},
		"a timer, as the node writes": {Activity{thread: inDisk, pagesWritten: 9, wakeups: 1}, false},
		"woken, with no writing":      {Activity{thread: inDisk, wakeups: 9}, false},
		"the disk serves others":      {Activity{thread: asleep, deviceSectors: 9}, false},
		"another thread":              {Activity{thread: Thread{TID: 2}, ownBytes: 9}, false},
		"woken as pages go out":       {Activity{thread: inDisk, pagesWritten: 9, wakeups: 9}, true},
		"waiting on a working disk":   {Activity{thread: inDisk, deviceSectors: 9}, true},
		"dirtying pages":              {Activity{thread: asleep, ownBytes: 9}, true},
	} {
		if got := c.after.MovedSince(Activity{thread: asleep}); got != c.moved {
			t.Errorf("%s: moved is %v", name, got)
		}
	}
}
