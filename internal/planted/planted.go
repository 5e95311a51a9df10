// Package planted switches on bugs in pfstest's own layers, to show that the
// specs of those layers can fail. Only a build with the tag has any.
package planted

// Tag is the build tag, and Variable names the bug.
const (
	Tag      = "planted"
	Variable = "PFSTEST_INTERNAL_PLANTED"
)
