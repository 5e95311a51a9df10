//go:build planted

package planted

import "os"

// On says whether this build has planted bugs.
const On = true

// Bug reports whether the named bug is switched on.
func Bug(name string) bool { return os.Getenv(Variable) == name }
