package page

import (
	"github.com/pfstest/pfstest/internal/verdict/guarantee"
	"github.com/pfstest/pfstest/report"
)

// panels are the views of a whole cell. Each gives the value that its script in
// assets/panels draws, or nil if the cell has none.
var panels = map[string]func(cell *report.Run) any{
	"guarantees": func(cell *report.Run) any { return guarantee.Of(cell) },
	"blame":      func(cell *report.Run) any { return cell.Blame },
	"health":     func(cell *report.Run) any { return cell.Health },
	"bandwidth":  bandwidthOf,
}
