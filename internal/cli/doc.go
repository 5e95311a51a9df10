// Package cli is the command line, for pfstest's own executable and for a
// site's. Its folders hold the flags, and the commands that need no mount.
//
// It runs in the coordinator. It may import any folder but fs.
package cli
