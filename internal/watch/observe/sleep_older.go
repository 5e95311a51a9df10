//go:build amd64 || ppc64le

package observe

import "golang.org/x/sys/unix"

var olderSleepCalls = map[int]sleepCall{
	unix.SYS_POLL: {forDescriptors, 0, 3}, unix.SYS_SELECT: {forDescriptors, 5, 0}, unix.SYS_EPOLL_WAIT: {forEvents, 0, 4}, unix.SYS_PAUSE: {sleep: forSignal},
}
