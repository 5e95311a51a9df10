package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Model is a file in the course of a program. A step that it refuses changes nothing.
type Model struct {
	plan   Plan
	traits map[string]bool
	final  bool
	// created is the first Open, and session the latest.
	created, session *Step

	datasets map[int]*stored
	// gone holds the names that datasets have had.
	gone        []string
	attributes  map[attributeKey]attribute
	populations map[int64]Step
	// written counts the elements so far, so that no two writes are alike.
	written int64

	// The rest is PnetCDF's. rearranged says that leaving define mode may have moved or filled data since the last Sync.
	records                     int64
	defining, fills, rearranged bool
}

type attributeKey struct {
	dataset int
	number  int64
}

type attribute struct{ first, count int64 }

// objectWork is how many elements take about as long as one object or chunk.
const objectWork = 256

// NewModel returns the model of a program with no steps yet.
func NewModel(library Library) *Model {
	return &Model{plan: Plan{Library: library}, traits: map[string]bool{}, datasets: map[int]*stored{}, attributes: map[attributeKey]attribute{}, populations: map[int64]Step{}}
}

// Ranks is how many have the file open.
func (m *Model) Ranks() int {
	if m.session == nil {
		return 0
	}
	return m.session.Ranks
}

// Datasets lists those that exist.
func (m *Model) Datasets() (all []*Definition) {
	for _, number := range slices.Sorted(maps.Keys(m.datasets)) {
		all = append(all, m.datasets[number].Definition)
	}
	return all
}

// Serial reports that the file is open without MPI.
func (m *Model) Serial() bool   { return m.session != nil && m.session.Options.Has(Serial) }
func (m *Model) inNetCDF() bool { return m.plan.Library == PnetCDF }

var errNeedsSync = errors.New("ranks may touch the same data only with a sync between them")

func (m *Model) apply(s Step) error {
	if err := s.checkOptions(m.plan.Library); err != nil {
		return err
	}
	d := m.datasets[s.Dataset]
	only := map[Op]Library{SetExtent: HDF5, Delete: HDF5, Release: HDF5, FillRecord: PnetCDF}[s.Op]
	switch {
	case only != "" && only != m.plan.Library:
		return fmt.Errorf("only %s has %s", only, s.Op)
	case s.Op != Open && m.session == nil:
		return errors.New("the file is not open")
	case !slices.Contains([]Op{Open, Read, Inspect, Release}, s.Op) && m.session.Options.Has(ReadOnly):
		return errors.New("the file is open only for reading")
	case d == nil && (only != "" || s.Op == Rename || s.Op == Attribute && s.Dataset != 0):
		return fmt.Errorf("there is no dataset %d", s.Dataset)
	case (s.Options.Has(Serial) || s.Op != Open && m.Serial()) && s.Options.Has(parallelOnly...):
		return errors.New("it has an option that needs the MPI driver")
	}
	if err := m.perform(s, d); err != nil {
		return err
	}
	m.plan.Steps = append(m.plan.Steps, s)
	for option := range s.Options {
		m.traitIf(string(option), option != Shuffle) // It is the plainest filter, and "filtered" covers it.
	}
	for key := range s.Hints {
		m.trait(strings.TrimPrefix(key, "romio_"))
	}
	m.traitIf(string(s.Op), !slices.Contains([]Op{Open, Create, Sync, SetExtent}, s.Op))
	return nil
}

func (m *Model) perform(s Step, d *stored) error {
	switch s.Op {
	case Open:
		return m.open(s)
	case Create:
		return m.create(s)
	case Read, Write:
		return m.transfer(s)
	case SetExtent:
		return m.setExtent(s, d)
	case FillRecord:
		return m.fillRecord(s, d)
	case Attribute:
		return m.attribute(s, d)
	case Populate:
		return m.populate(s)
	case Rename:
		return m.rename(s, d)
	case Delete:
		return m.delete(s, d)
	case Release:
		if !d.open {
			return errors.New("the dataset is not open")
		}
		m.release(d)
	case Inspect:
		m.defining = false
		m.inspect()
	case Flush, Sync:
		if m.emit(Call{Step: s}); s.Op == Sync {
			m.synced()
		}
		m.defining = false
	default:
		return fmt.Errorf("%q is no step", s.Op)
	}
	return nil
}

func (m *Model) emit(c Call) {
	c.Session, c.Creates, c.Final = m.session, m.session == m.created, m.final
	m.plan.Calls = append(m.plan.Calls, c)
}

func (m *Model) open(s Step) error {
	first := m.created == nil
	switch {
	case s.Ranks < 1 || s.Ranks > MaxRanks || s.Options.Has(Serial) && s.Ranks > 1:
		return fmt.Errorf("a file is opened by 1 to %d ranks, or serially by one", MaxRanks)
	case first && s.Options.Has(ReadOnly, AfterKill), !first && s.Options.Has(creationOnly...):
		return errors.New("it has an option that does not go with creating a file, or only with that")
	case s.Options.Has(Far) && m.inNetCDF() && !s.Options.Has(CDF):
		return errors.New("CDF-1 has no offsets past 2 GiB")
	case s.Options.Has(Userblock) && s.Options[Alignment] == 24:
		return errors.New("the userblock must be a multiple of the alignment")
	case s.Options.Has(AfterKill) && (m.session.Options.Has(ReadOnly) || m.created.Options[Format] > 1 || m.created.Options.Has(Far, Paged, Persist)):
		return errors.New("no writer is killed in a large file, or in one that HDF5 then marks as open")
	}
	m.traitIf("reopen", !first)
	if !first {
		m.close(s.Options.Has(AfterKill))
	}
	m.begin(s)
	return nil
}

func (m *Model) begin(s Step) {
	if m.session, m.plan.Ranks = &s, max(m.plan.Ranks, s.Ranks); m.created == nil {
		m.created, m.defining = m.session, true
	}
	m.emit(Call{Step: s})
}

func (m *Model) close(killed bool) {
	if killed {
		m.emit(Call{Step: Step{Op: Flush, Options: Options{AfterKill: 1}}})
	}
	for _, d := range m.Datasets() {
		m.release(m.datasets[d.Number])
	}
	m.emit(Call{Step: Step{Op: Close}})
	m.synced()
	m.defining = false
}

// use opens a dataset, unless it is nil or open.
func (m *Model) use(d *stored) *Definition {
	if d == nil {
		return nil
	}
	if !d.open {
		d.open = true
		m.emit(Call{Step: Step{Op: OpenDataset}, Of: d.Definition})
	}
	return d.Definition
}

func (m *Model) release(d *stored) {
	if d.open {
		d.open = false
		m.emit(Call{Step: Step{Op: Release}, Of: d.Definition})
	}
}

func (m *Model) synced() {
	for _, d := range m.datasets {
		d.access = nil
	}
	m.rearranged = false
}

func (m *Model) unsynced() bool {
	return m.Ranks() > 1 && slices.ContainsFunc(slices.Collect(maps.Values(m.datasets)), func(d *stored) bool { return d.access != nil })
}

// define enters PnetCDF's define mode, which ranks leave by moving each other's data.
func (m *Model) define(s Step) error {
	if !m.inNetCDF() {
		return nil
	} else if m.unsynced() {
		return errNeedsSync
	}
	m.traitIf("redef", !m.defining && len(m.plan.Steps) > 1)
	m.fills = m.fills || s.Options.Has(Fill, FillMode)
	m.rearranged = m.rearranged || m.Ranks() > 1 && (m.fills || !m.defining)
	m.defining = !s.Options.Has(EndDefine, HeaderFree, DataAlign, DataFree, RecordAlign)
	return nil
}

func (m *Model) inspect() {
	for _, d := range m.Datasets() {
		s := m.datasets[d.Number]
		m.emit(Call{Step: Step{Op: CheckShape, Dims: m.reach(s, Read)}, Of: m.use(s)})
	}
	for _, name := range m.gone {
		m.emit(Call{Step: Step{Op: CheckAbsent}, Was: name})
	}
	for _, key := range slices.SortedFunc(maps.Keys(m.attributes), func(a, b attributeKey) int { return (a.dataset-b.dataset)<<20 + int(a.number-b.number) }) {
		a := m.attributes[key]
		m.emit(Call{Step: Step{Op: CheckAttribute, Number: key.number, Count: a.count}, Of: m.use(m.datasets[key.dataset]), First: a.first})
	}
	for _, number := range slices.Sorted(maps.Keys(m.populations)) {
		s := m.populations[number]
		s.Op, m.plan.Work = CheckPopulation, m.plan.Work+objectWork*s.Count
		m.emit(Call{Step: s})
	}
}
