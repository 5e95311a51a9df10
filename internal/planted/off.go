//go:build !planted

package planted

// On says whether this build has planted bugs.
const On = false

// Bug is false, so the compiler drops the code that it guards.
func Bug(string) bool { return false }
