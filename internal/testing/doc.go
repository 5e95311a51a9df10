// Package testing holds what tests pfstest itself: filesystems with planted
// faults, real filesystems to break, and the proofs that each spec can fail.
//
// It touches only mounts that it made. Of the product, only the demo command imports it.
package testing
