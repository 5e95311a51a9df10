//go:build !amd64 && !ppc64le

package observe

// Newer architectures have only the calls that take a signal mask.
var olderSleepCalls map[int]sleepCall
