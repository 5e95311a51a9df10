package script

import (
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

// Player is an engine whose helper runs scripts. It must have been prepared.
type Player interface {
	Abilities() dataset.Abilities
	Script(*dataset.Plan) *Script
	Helper() helper.Program
	// Reproducer gives the header that a C file includes, and the command that builds it, with %s for its name.
	Reproducer() (header, command string)
}

// Session is such an engine in one rank.
type Session struct {
	*helper.Process
	Player Player
}

// Scripts lets a spec find it within an engine's own session.
func (s *Session) Scripts() *Session { return s }
