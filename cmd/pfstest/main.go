// Command pfstest checks that a mounted filesystem is fit for parallel I/O.
package main

import (
	"github.com/pfstest/pfstest/internal/cli"
	_ "github.com/pfstest/pfstest/suites"
)

func main() { cli.Main() }
