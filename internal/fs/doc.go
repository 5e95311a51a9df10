// Package fs holds the system calls on the mount, and what differs between
// filesystems. Any of these calls can block for ever, so only ranks make them.
package fs
