package report

import "slices"

// Merge makes one result of the runs of a matrix, each named by its Cell.
func Merge(cells []*Run) *Run {
	whole := &Run{Format: Format, Complete: true, Settings: map[string]string{}}
	for _, cell := range cells {
		for _, spec := range cell.Specs {
			spec.Cell = cell.Cell
			whole.Specs = append(whole.Specs, spec)
		}
		for _, problem := range cell.Problems {
			problem.Cell = cell.Cell
			whole.Problems = append(whole.Problems, problem)
		}
		rest := *cell
		rest.Specs, rest.Problems = nil, nil
		whole.Cells = append(whole.Cells, &rest)
		if whole.Started.IsZero() || !cell.Started.IsZero() && cell.Started.Before(whole.Started) {
			whole.Started = cell.Started
		}
		whole.Seconds += cell.Seconds
		whole.Complete = whole.Complete && cell.Complete
		whole.Clients = max(whole.Clients, cell.Clients)
	}
	whole.ExitCode = whole.Judge()
	return whole
}

// Split undoes Merge. For a run that is not a matrix, it returns just that run.
func (r *Run) Split() []*Run {
	if len(r.Cells) == 0 {
		return []*Run{r}
	}
	cells, byName := make([]*Run, len(r.Cells)), map[string]*Run{}
	for i, cell := range r.Cells {
		whole := *cell
		cells[i], byName[cell.Cell] = &whole, &whole
	}
	for _, spec := range r.Specs {
		if cell := byName[spec.Cell]; cell != nil {
			cell.Specs = append(cell.Specs, spec)
		}
	}
	for _, problem := range r.Problems {
		if cell := byName[problem.Cell]; cell != nil {
			cell.Problems = append(cell.Problems, problem)
		}
	}
	return cells
}

// judgeCells is the worst exit code of any cell. A cell that checked nothing
// keeps the matrix from passing, whatever the others found.
func (r *Run) judgeCells() int {
	worstLast, worst := []int{ExitOK, ExitNothingChecked, ExitFailed, ExitHung}, 0
	for _, cell := range r.Split() {
		worst = max(worst, slices.Index(worstLast, cell.Judge()))
	}
	return worstLast[worst]
}
