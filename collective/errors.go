package collective

import (
	"errors"
	"fmt"

	"github.com/pfstest/pfstest/internal/engine/agree"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/planted"
)

// A RankError is how a collective call fails: every rank gets the error of the
// lowest rank that had one. errors.Is finds its errno, if it has one, on all ranks.
type RankError struct {
	Rank int
	Err  error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }
func (e *RankError) Unwrap() error { return e.Err }

// shareError is a barrier that turns one rank's failure into everybody's.
func shareError(g *group.Group, failure error) error {
	if planted.Bug("error-stays-local") {
		return errors.Join(g.Barrier(), failure)
	}
	if planted.Bug("error-dropped") {
		return g.Barrier()
	}
	rank, err := agree.FirstError(g, failure)
	if rank < 0 {
		return err
	}
	return &RankError{rank, err}
}
