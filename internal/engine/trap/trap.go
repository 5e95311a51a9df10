// Package trap is the C code that makes one call of a library on a file fail. The MPI-IO helper has it, and so do reproducers.
package trap

import _ "embed" // the source

// Source is that code.
//
//go:embed c/trap.c
var Source string
