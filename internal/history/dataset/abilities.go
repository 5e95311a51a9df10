package dataset

import (
	"fmt"
	"slices"
)

// Abilities are what one build of a library can do.
type Abilities struct {
	Library Library
	Version []int
	// Lacks lists the options that the build, its settings or the mount rule out.
	Lacks []Option
}

// Has reports whether programs may use an option.
func (a Abilities) Has(s Setting) bool {
	return s.In(a.Library) && slices.Compare(a.Version, s.Since) >= 0 && !slices.Contains(a.Lacks, s.Option)
}

// Allow says why a plan cannot be run.
func (a Abilities) Allow(p *Plan) error {
	for _, s := range p.Steps {
		for _, option := range s.Options.Names() {
			if !a.Has(option.Setting()) {
				return fmt.Errorf("it needs %s, which this build of %s or this mount lacks", option, a.Library)
			}
		}
	}
	return nil
}
