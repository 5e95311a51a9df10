package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The values in datasets and buffers.
const (
	Period    = 113 // data is cut from the sequence 1, 2 ... Period, 1, 2 ...
	FillValue = 120
	Untouched = 127 // is in a buffer before a read
	Undefined = -1  // stands for any value
)

func sequence(i int64) int8 { return int8(1 + i%Period) }

// Plan is a program spelt out as single calls, each with what it must give.
type Plan struct {
	Program
	Library Library
	Calls   []Call
	// Ranks is the most that have the file open. Traits names what the program uses beyond one rank's contiguous dataset.
	Ranks  int
	Traits []string
	// Work counts the elements that it moves, and weighs its chunks and objects alike. Disk bounds the file's data, in bytes.
	Work, Disk int64
}

// Call is a step, or a call that a step implies.
type Call struct {
	Step
	// Session is the Open that is in force. Creates says that this was the first.
	Session *Step
	Creates bool
	// Final says that it belongs to the check of the closed file.
	Final bool
	// Of is the dataset that it concerns, or nil for the file. Was is the name that a Rename takes away.
	Of  *Definition
	Was string
	// Datasets are those of a Read or a Write, and Moves its buffers.
	Datasets []*Definition
	Moves    []Move
	// First is where in the sequence an attribute's values begin, and Replaces the length that it had.
	First, Replaces int64
}

// Definition is a dataset as it is at some step.
type Definition struct {
	Number           int
	Name             string
	Type             Type
	Dims, Max, Chunk []int64
	Options          Options
}

// Record reports a dataset whose first dimension is unlimited.
func (d *Definition) Record() bool { return len(d.Max) > 0 && d.Max[0] == Unlimited }

// Chunks is 1 for a dataset that has none.
func (d *Definition) Chunks() int64 {
	chunks := int64(1)
	for i, length := range d.Chunk {
		chunks *= (d.Dims[i] + length - 1) / length
	}
	return chunks
}

// Move is one rank's buffer for one dataset.
type Move struct {
	Part
	Of *Definition
	// Slot tells it from the rank's other buffers of the call. It has Length elements of the type Memory, of which some are Selected.
	Slot             int
	Memory           Type
	Length, Selected int64
	// First is where in the sequence a write's buffer begins. Want is what a read's must hold.
	First int64
	Want  []int8
	// From gives, for each element of a read's buffer, that of the dataset, or -1.
	From []int32
}

// Small reports that no call of the program has much to move or to work out.
func (p *Plan) Small() bool { return p.Work < 1<<16 }

// Plan runs the model over a program.
func (p Program) Plan(library Library) (*Plan, error) {
	if len(p.Steps) < 1 || len(p.Steps) > MaxSteps {
		return nil, fmt.Errorf("a program needs 1 to %d steps", MaxSteps)
	}
	m := NewModel(library)
	for i, s := range p.Steps {
		if err := m.apply(s); err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return m.Finish(), nil
}

// Repaired is the plan of a program without the steps that are not allowed, or nil if none is.
func (p Program) Repaired(library Library) *Plan {
	m := NewModel(library)
	for _, s := range p.Steps {
		m.Add(s)
	}
	return m.Finish()
}

// Add appends a step, cut down to what exists and after a Sync if it needs one. It reports false if the step cannot be.
func (m *Model) Add(s Step) bool {
	if s = m.clip(s.clone()); len(m.plan.Steps) >= MaxSteps-1 {
		return false
	}
	err := m.apply(s)
	if errors.Is(err, errNeedsSync) && m.apply(Step{Op: Sync}) == nil {
		err = m.apply(s)
	}
	return err == nil
}

func (m *Model) clip(s Step) Step {
	var parts []Part
	for _, p := range s.Parts {
		if d := m.datasets[p.Dataset]; d != nil && p.Rank < m.Ranks() && p.clip(m.reach(d, s.Op)) {
			parts = append(parts, p)
		}
	}
	if s.Parts = parts; s.Op == Open && m.created == nil {
		delete(s.Options, AfterKill)
		delete(s.Options, ReadOnly)
	}
	maps.DeleteFunc(s.Options, func(option Option, _ int64) bool {
		serial := s.Options.Has(Serial) || s.Op != Open && m.Serial()
		return s.Op == Open && m.created != nil && slices.Contains(creationOnly, option) || serial && slices.Contains(parallelOnly, option)
	})
	return s
}

// Finish closes and checks the file. The model is of no more use.
func (m *Model) Finish() *Plan {
	if m.session == nil {
		return nil
	}
	steps := m.plan.Steps
	if m.plan.Ranks > 1 {
		m.trait("ranks")
	}
	m.plan.Traits = slices.Sorted(maps.Keys(m.traits))
	m.close(false)
	m.final = true
	m.begin(Step{Op: Open, Ranks: 1, Options: map[Library]Options{HDF5: {Serial: 1, ReadOnly: 1}, PnetCDF: {ReadOnly: 1}}[m.plan.Library]})
	m.inspect()
	for _, d := range m.Datasets() {
		_ = m.transfer(Step{Op: Read, Parts: []Part{{Dataset: d.Number}}}) // a variable with no records cannot be read
	}
	m.close(false)
	m.plan.Steps = steps
	return &m.plan
}

func (m *Model) trait(name string) {
	m.traits[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = true
}

func (m *Model) traitIf(name string, has bool) {
	if has {
		m.trait(name)
	}
}
